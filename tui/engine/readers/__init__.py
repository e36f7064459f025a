"""A module for each file format, each giving a Report. `formats.py` says which takes a file."""
