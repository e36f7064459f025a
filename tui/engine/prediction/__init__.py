"""Sectors and wavefronts a request, from the machine code alone."""
