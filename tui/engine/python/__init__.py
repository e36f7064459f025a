"""Reading Python source without running it: Triton's kernels, their launches, and Inductor's code."""
