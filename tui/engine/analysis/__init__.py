"""Turns inputs into findings: opening files together, joining profiles to code, running the rules,
and saying what was left unchecked.
"""
