"""Ceilings: measuring, reading and storing them, placing kernels, and the Gables model."""
