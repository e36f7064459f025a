"""Every call of a compiler, disassembler or profiler, and the flags that they are given.

It is handed the installed GPU, and never looks for one.
"""
