"""Modelled times against those that published profiles measured."""

import csv
import time
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import combinations
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks.prediction import PROFILES
from benchmarks.result import Result
from tui.engine.analysis.inputs import open_paths
from tui.engine.analysis.kernels import program_of
from tui.engine.analysis.profile_links import link
from tui.engine.analysis.times import machine_for, times_of
from tui.engine.model import Kernel
from tui.engine.model.estimate import Estimate
from tui.engine.model.launch import Argument
from tui.engine.model.launches import Launches
from tui.engine.project.options import Options
from tui.engine.readers.profile_kernels import launch_of

_FEWEST_PAIRS = 20  # to tell 95% from less
_APART, _RUN, _LEAST_SAMPLES = 1.2, 16, 1000
# The sizes of the matrix products whose arguments their projects' sources give: m, n, k and the
# three leading dimensions.
_SIZES = {"nsight_compute_docke": 1024, "cutlass-report_s": 384}
_POSITIONS = (0, 1, 2, 5, 7, 10)


class Compared(NamedTuple):
    report: str
    ladder: str  # versions of one problem share it
    measured_ns: float
    counted: Estimate
    derived: Estimate | None  # from the code, if that gives a time
    is_hottest_found: bool | None
    seconds: float


def compare(folders: Sequence[Path]) -> Iterator[Compared]:
    """Leave out the launches whose clock was not recorded."""
    with (PROFILES / "index.tsv").open() as file:
        index = {
            (row["name"], int(row["launch"])): row for row in csv.DictReader(file, delimiter="\t")
        }
    for folder in folders:
        reports = open_paths([folder / "raw.csv.gz", folder / "source.csv.gz"], Options())
        for kernel in link(reports, Options()).kernels:
            assert kernel.launches
            program = program_of(kernel)
            start = time.process_time()
            estimates = list(times_of(kernel, program.listing).of_each_launch())
            seconds = (time.process_time() - start) / len(estimates)
            starts = [at for block in program.graph.blocks for at in block.indices[::_RUN]]
            for number, (row, estimate) in enumerate(
                zip(kernel.launches.each(), estimates, strict=True)
            ):
                facts = index[folder.name, row.dispatches[0].id]
                assert estimate
                if int(facts["sm_clock_hz"]):
                    derived = _derived(kernel, row, folder.name)
                    found = _is_hottest_found(kernel, number, estimate, starts)
                    measured = float(facts["duration_ns"])
                    yield Compared(
                        folder.name, facts["ladder"], measured, estimate, derived, found, seconds
                    )


def _derived(kernel: Kernel, row: Launches, report: str) -> Estimate | None:
    """Keep the GPU, its clock and the launch, and nothing else of the profile."""
    machine, launch = machine_for(kernel, row)[0], launch_of(row)
    assert machine and launch
    size = next((size for start, size in _SIZES.items() if report.startswith(start)), None)
    arguments = tuple(Argument(str(position), size, "") for position in _POSITIONS if size)
    bare = replace(
        kernel,
        launch=replace(launch, arguments=arguments),
        launches=None,
        executed=None,
        profiled_code=None,
    )
    estimate = times_of(bare).estimate_on(machine)
    return estimate if estimate and estimate.time_ns else None


def _is_hottest_found(
    kernel: Kernel, number: int, estimate: Estimate, starts: list[int]
) -> bool | None:
    own = kernel.profiled_code.of_launch(number) if kernel.profiled_code else None
    samples = own.figures.get("samples") if own else None
    if samples is None or samples.sum() < _LEAST_SAMPLES:
        return None
    sampled = np.add.reduceat(samples[: len(estimate.shares)], starts)
    return sampled.argmax() in np.argsort(-np.add.reduceat(estimate.shares, starts))[:3]


def results(launches: Sequence[Compared]) -> Iterator[Result]:
    counted = [(launch, launch.counted) for launch in launches]
    yield from _errors("with a profile's counts", counted, 10, 35, 0.95)
    found = [launch.is_hottest_found for launch in launches if launch.is_hottest_found is not None]
    yield _share(f"hottest run of {_RUN} instructions in the top three", found, 0.65)
    derived = [(launch, launch.derived) for launch in launches if launch.derived]
    yield from _errors("from the code", derived, 20, 50, 0.9)
    slowest = max(launch.seconds for launch in launches)
    yield Result("the slowest kernel to model", slowest, "s", 1, "a second", most_times=1)


def _errors(
    name: str,
    pairs: Sequence[tuple[Compared, Estimate]],
    median: float,
    tail: float,
    ordered: float,
) -> Iterator[Result]:
    errors = [
        100 * abs(estimate.modelled_ns / launch.measured_ns - 1) for launch, estimate in pairs
    ]
    for label, quantile, most in (("median", 0.5, median), ("90th percentile", 0.9, tail)):
        error = float(np.quantile(errors, quantile))
        yield Result(f"{name}, {label} error of {len(errors)}", error, "%", most, "its target", 1)
    orders = [
        (one.measured_ns < other.measured_ns) == (first.modelled_ns < second.modelled_ns)
        for (one, first), (other, second) in combinations(pairs, 2)
        if one.ladder and one.ladder == other.ladder
        if not 1 / _APART < one.measured_ns / other.measured_ns < _APART
    ]
    yield _share(
        f"{name}, versions {_APART}x apart in the right order",
        orders,
        ordered if len(orders) >= _FEWEST_PAIRS else 0,
    )
    inside = [(e.low_ns or 0) <= launch.measured_ns <= (e.high_ns or 0) for launch, e in pairs]
    yield _share(f"{name}, measured times inside the range", inside, 0.8)


def _share(name: str, outcomes: Sequence[bool], least: float) -> Result:
    share = 100 * sum(outcomes) / max(len(outcomes), 1)
    return Result(
        f"{name} ({sum(outcomes)} of {len(outcomes)})", share, "%", 100, "all", least_times=least
    )


def measure(scratch: Path) -> Iterator[Result]:
    yield from results(list(compare(sorted(path.parent for path in PROFILES.glob("*/raw.csv.gz")))))
