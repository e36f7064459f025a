"""Instruction sets: their binaries, their listings, and decoding an instruction to an Operation."""
