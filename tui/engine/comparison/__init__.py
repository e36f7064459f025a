"""Comparing two states of some kernels: the baseline, and the current one."""
