"""One measured figure against its target."""

from dataclasses import dataclass
from math import inf

MOST_GROWTH = 11  # for ten times the input: a tenth over, as single runs vary by that


@dataclass(frozen=True)
class Result:
    name: str
    value: float
    unit: str
    baseline: float
    baseline_name: str
    most_times: float | None = None  # of the baseline
    most: float | None = None
    least_times: float = 0

    @property
    def is_met(self) -> bool:
        most = self.most or (self.most_times or inf) * self.baseline
        return self.least_times * self.baseline <= self.value <= most

    def __str__(self) -> str:
        limits = [f"at least {self.least_times:g}x"] if self.least_times else []
        limits += [f"at most {self.most:g} {self.unit}"] if self.most else []
        limits += [f"at most {self.most_times:g}x"] if self.most_times else []
        return (
            f"{'met   ' if self.is_met else 'MISSED'} {self.name}: {self.value:.4g} {self.unit}, "
            f"{self.value / self.baseline:.2f}x {self.baseline_name} "
            f"({self.baseline:.4g} {self.unit}); {', '.join(limits) or 'no target'}"
        )
