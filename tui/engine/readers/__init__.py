"""A module for each kind of input, each giving a Report."""
