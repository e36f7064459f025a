"""Triton's GPU IR: its operations, their lines, and how each tensor is dealt out to threads."""
