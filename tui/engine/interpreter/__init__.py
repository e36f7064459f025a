"""Runs the integer and predicate instructions of a few sample warps on the CPU, to the bit."""
