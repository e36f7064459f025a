"""A module per input format, each giving the model."""
