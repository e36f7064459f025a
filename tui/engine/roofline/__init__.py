"""Measuring, reading and storing rooflines, and the Gables model."""
