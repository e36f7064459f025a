"""The private implementation of gpulens. Scripts import `gpulens` instead."""

__version__ = "0.2.0"
