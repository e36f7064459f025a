"""The pace of Python's garbage collector."""

import atexit
import gc


def collect_rarely() -> None:
    """Analysis makes millions of small objects, and the default pace doubles its time."""
    gc.set_threshold(100_000, 20, 100)
    atexit.register(gc.freeze)  # so that exiting does not look through them all again


def collect_early() -> None:
    """Do now the collection that is a fifth of the way to being due."""
    counts, limits = gc.get_count(), gc.get_threshold()
    if 5 * counts[0] > limits[0]:
        gc.collect(max((age for age in (1, 2) if counts[age] > limits[age]), default=0))
