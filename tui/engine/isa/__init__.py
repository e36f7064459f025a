"""Instruction sets: their binaries, their listings, and decoding an instruction to an Operation.

Higher layers read an Operation's fields and ask `interface.InstructionSet` for the rest.
`sets.instruction_set` picks one for a kernel.
"""
