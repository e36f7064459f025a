"""What a `setup.py` asks of the compiler, read from its syntax tree. None of it is ever run."""
