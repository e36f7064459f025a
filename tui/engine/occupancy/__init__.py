"""The occupancy calculator: how many blocks fit on one SM, and what would fit more."""
