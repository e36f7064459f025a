"""Machine code: parsing, control flow, def-use, liveness and per-lane values."""
