"""The host's processors: which of them may be used, and a team of threads to use them."""
