"""Measured counters: their values by launch, the catalogue of metrics, and what they add up to."""
