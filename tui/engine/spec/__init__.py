"""A run spec: its keys, its files, its expressions, and the launch and buffers that they describe.

Nothing here compiles or runs anything.
"""
