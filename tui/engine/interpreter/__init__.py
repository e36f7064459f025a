"""Runs the integer and predicate instructions of a few sample warps on the CPU, to the bit.

Only `sass/` reads opcodes. `needs.py` picks it by the program's instruction set.
"""
