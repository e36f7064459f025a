"""Sectors and wavefronts per request, predicted from the addresses that sample warps form."""
