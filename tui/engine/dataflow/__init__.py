"""Control flow, liveness, def-use, per-lane values and addresses of one kernel.

`Program` is the way in, and works out each analysis when it is first asked for.
"""
