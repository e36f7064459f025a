"""One measured figure against its target."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Result:
    name: str
    value: float
    unit: str
    baseline: float
    baseline_name: str
    most_times: float | None = None  # of the baseline
    most: float | None = None

    @property
    def is_met(self) -> bool:
        return self.value <= (self.most or (self.most_times or 0) * self.baseline)

    def __str__(self) -> str:
        target = f"{self.most:g} {self.unit}" if self.most else f"{self.most_times:g}x"
        return (
            f"{'met   ' if self.is_met else 'MISSED'} {self.name}: {self.value:.3g} {self.unit}, "
            f"{self.value / self.baseline:.2f}x {self.baseline_name} "
            f"({self.baseline:.3g} {self.unit}); at most {target}"
        )
