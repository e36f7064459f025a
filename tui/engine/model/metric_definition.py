"""A metric as either vendor's catalogue defines it."""

from typing import NamedTuple


class MetricDefinition(NamedTuple):
    key: str  # unique in its table, and the same on every architecture
    name: str
    unit: str
    formula: str  # over counters, and the catalogue's terms
    meaning: str
    peak: str = ""  # a formula
    better: str = ""  # "more", "less" or neither
    is_counted: bool = True  # whether this architecture has the counters
