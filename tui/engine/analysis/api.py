"""The classes of the public API, which `gpulens` exports and plugins are given."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

from tui.engine import model
from tui.engine.base import plugins

PLUGIN = "plugin"  # the origin of their findings


class UncheckedWarning(UserWarning):
    """A kernel, target, flag, function or rule was left out."""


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


@dataclass(frozen=True)
class Instruction:
    offset: int
    text: str
    file: str | None
    line: int | None


@dataclass(frozen=True)
class Advice:
    """What a plugin's rule finds. Its line is that of the first instruction."""

    message: str
    advice: str = ""
    offsets: tuple[int, ...] = ()
    severity: str = "info"


def kernel_of(analysis: model.Analysis) -> Kernel:
    kernel, resources = analysis.kernel, analysis.resources
    findings = (
        Finding(e.rule, e.severity, e.origin, file, line, e.offsets, e.message, e.advice)
        for e in analysis.findings
        for file, line in [e.location or (None, None)]
    )
    return Kernel(
        *(kernel.input, kernel.public_name, kernel.symbol, kernel.arch),
        *(resources.registers, kernel.compiled_shared_bytes, resources.spill_store_bytes),
        *(analysis.instruction_count, kernel.sample_count, tuple(findings)),
    )


def found_by_plugins(analysis: model.Analysis) -> Iterator[model.Finding]:
    from tui.engine.cpp.sources import user_frames

    rules = list(plugins.working("rules"))
    listed = analysis.listing.instructions if rules and analysis.listing else ()
    places = {each.offset: next(iter(user_frames(each.locations)), None) for each in listed}
    code = tuple(
        Instruction(e.offset, e.operation.text, *(places[e.offset] or (None, None))) for e in listed
    )

    def findings(plugin: plugins.Plugin) -> list[model.Finding]:
        return [
            model.Finding(
                plugin.name,
                "warning" if each.severity == "warning" else "info",
                *(str(each.message), "", str(each.advice)),
                offsets := tuple(map(int, each.offsets)),
                places.get(offsets[0]) if offsets else None,
                origin=PLUGIN,
            )
            for each in plugin.function(kernel_of(analysis), code) or ()
        ]

    for plugin in rules:
        yield from plugin.guarded(partial(findings, plugin)) or ()
