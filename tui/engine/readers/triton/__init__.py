"""Triton's kernels: in Python source, in Inductor's code, in a capture, and in Triton's cache."""
