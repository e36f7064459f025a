"""A module per tab or dialog."""
