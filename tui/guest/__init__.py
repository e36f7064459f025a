"""Code that runs in the user's own Python, beside their Triton.

That Python has none of gpulens's dependencies, so these modules import only the standard library,
Triton and each other, by relative names. `start.py` makes them a package there.
"""
