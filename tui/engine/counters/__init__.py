"""Measured counters: the catalogues of metrics of both vendors, their values, and verdicts."""
