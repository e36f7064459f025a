"""A workload's values, without those that come from implausible counters."""

from collections.abc import Sequence

from tui.engine.counters.amd.sheet import WorkloadSheet
from tui.engine.counters.figures import Doubt


class Trusted:
    def __init__(self, sheet: WorkloadSheet) -> None:
        self.sheet = sheet

    @property
    def doubts(self) -> Sequence[Doubt]:
        return self.sheet.doubts

    def value(self, formula: str) -> float | None:
        return self.sheet.trusted_value(formula)
