"""How many blocks of a kernel fit on one SM, and what would fit more."""
