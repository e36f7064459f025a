import gc
import weakref

from tui.engine.base.garbage import collect_early


class Cycle:
    def __init__(self):
        self.own = self


def test_cycles_are_collected_early_only_once_many_have_gathered():
    limits = gc.get_threshold()
    gc.collect()
    gc.set_threshold(100_000)
    try:
        first = weakref.ref(Cycle())
        collect_early()
        assert first() is not None
        for _ in range(30_000):
            Cycle()
        collect_early()
        assert first() is None
    finally:
        gc.set_threshold(*limits)
