"""Launching, checking and tuning a kernel from a spec."""
