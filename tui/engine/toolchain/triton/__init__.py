"""Running the user's Python, to compile, capture and interpret Triton's kernels."""
