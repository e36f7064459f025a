"""gpulens for scripts. Everything else in the distribution is private; see docs/commands.md."""

from collections.abc import Iterable
from dataclasses import dataclass
from os import PathLike
from pathlib import Path

from tui import __version__
from tui.engine.errors import InputError

__all__ = ["Finding", "InputError", "Kernel", "__version__", "analyze"]


@dataclass(frozen=True)
class Finding:
    rule: str
    severity: str
    origin: str
    file: str | None
    line: int | None
    offsets: tuple[int, ...]
    message: str
    advice: str


@dataclass(frozen=True)
class Kernel:
    input: str
    name: str
    symbol: str
    arch: str | None
    registers: int | None
    shared_bytes: int | None
    spill_bytes: int | None
    instructions: int
    samples: int | None
    findings: tuple[Finding, ...]


def analyze(
    path: str | PathLike[str],
    *,
    arch: str | None = None,
    flags: Iterable[str] = (),
    instantiate: Iterable[str] = (),
) -> list[Kernel]:
    """What `gpulens analyze` reports. `flags` are spelled as for nvcc, -I and -D included."""
    from tui.engine.analysis import analyse_all
    from tui.engine.opening import open_path
    from tui.engine.options import Options, parse_arch

    target = None if arch is None else parse_arch(arch)
    report = open_path(Path(path), Options(target, tuple(flags), tuple(instantiate), None, True))
    if report.failures:
        raise InputError("\n".join(report.failures))
    return [
        Kernel(
            each.kernel.input,
            each.kernel.name,
            each.kernel.symbol,
            each.kernel.arch,
            each.resources.registers,
            each.resources.shared_bytes,
            each.resources.spill_store_bytes,
            each.instruction_count,
            each.kernel.sample_count,
            tuple(
                Finding(
                    found.rule,
                    found.severity,
                    found.origin,
                    found.location.file if found.location else None,
                    found.location.line if found.location else None,
                    found.offsets,
                    found.message,
                    found.advice,
                )
                for found in each.findings
            ),
        )
        for each in analyse_all(report.kernels)
    ]
