"""The rules for a Triton kernel, which read its TTGIR beside its machine code.

They take the place of those for C++, and a rule of both has one name.
"""
