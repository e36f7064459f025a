"""CUDA C++ as text: names, definitions, declarations, literals and comments.

All that is known of source without compiling it is asked here.
"""
