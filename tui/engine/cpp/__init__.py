"""CUDA C++ as text: names, definitions, declarations, literals and comments.

All that is known of source without compiling it is asked here. `literals` blanks comments and
strings, `preprocessor` follows directives, and `syntax` parses what is left with tree-sitter.
Each step keeps every character in its place. What does not parse is unknown, never guessed.
"""
