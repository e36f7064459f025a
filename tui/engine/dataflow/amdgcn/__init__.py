"""The arithmetic and the compiler idioms of AMDGCN."""
