"""Reading Python source without running it: Triton's kernels and launches, and Inductor's code."""
