"""Cases whose kernel is Triton's: its cubin on a GPU, and else Triton's own interpreter."""
