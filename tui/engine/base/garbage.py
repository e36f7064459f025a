"""The pace of Python's garbage collector."""

import atexit
import gc


def collect_rarely() -> None:
    """Analysis makes millions of small objects, and the default pace doubles its time."""
    gc.set_threshold(100_000, 20, 100)
    atexit.register(gc.freeze)  # so that exiting does not look through them all again
