"""`gpulens occupancy`: one case from the options, or many from a CSV."""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterable, Sequence
from dataclasses import asdict
from pathlib import Path

from tui.cli.output import add_format_option, note, print_json, say
from tui.engine.base.errors import InputError
from tui.engine.base.units import percent
from tui.engine.occupancy import phrases, what_if
from tui.engine.occupancy.batch import read_cases
from tui.engine.occupancy.fields import (
    FIELDS,
    Case,
    FieldErrors,
    installed_device,
    parse_case,
    parse_field,
)


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("--cc", "--gpu", metavar="9.0|NAME", help="default: the installed GPU")
    for option, example, about in (
        ("--threads", "N", "threads a block, as 256 or 32x8"),
        ("--regs", "N", "registers a thread"),
        ("--smem", "BYTES", "shared memory a block, as 49152 or 48K; counted as dynamic"),
        ("--static-smem", "BYTES", "static shared memory, on top of --smem"),
        ("--carveout", "PERCENT", "the preferred share of shared memory; default: all of it"),
        ("--barriers", "N", "barriers a block; default: 1"),
        ("--cuda", "VERSION", "say if this CUDA version cannot target the capability"),
        ("--grid", "BLOCKS", "for waves and the idle tail, on a GPU given by name"),
    ):
        parser.add_argument(option, metavar=example, help=about)
    parser.add_argument(
        "--batch", type=Path, metavar="CSV", help="cases, in columns named as the options above"
    )
    add_format_option(parser)


def run(arguments: Namespace) -> int:
    texts = {name: text for name in FIELDS if (text := getattr(arguments, name)) is not None}
    if arguments.batch:
        _run_batch(arguments.batch, texts, arguments.format)
        return 0
    installed = None if "cc" in texts else installed_device()
    try:
        case = parse_case({"cc": installed.name if installed else "", **texts}, installed)
    except FieldErrors as error:
        name, reason = next(iter(error.reasons.items()))
        raise _option_error(name, texts.get(name), reason) from error
    if arguments.format == "json":
        print_json({**_case_json(case), **_plans_json(case)})
        for text in _notes(case):
            note(text)
    else:
        _print_case(case)
    return 0


def _option_error(name: str, text: str | None, reason: str) -> InputError:
    option = f"--{name.replace('_', '-')}"
    return InputError(f"{option} is needed." if text is None else f"{option} '{text}': {reason}")


def _run_batch(path: Path, defaults: dict[str, str], form: str) -> None:
    for name, text in defaults.items():
        try:
            parse_field(name, text)
        except InputError as error:
            raise _option_error(name, text, str(error)) from error
    cases = read_cases(path, defaults)
    for text in dict.fromkeys(text for case in cases for text in _notes(case)):
        note(text)
    if form == "json":
        print_json({"cases": [_case_json(case) for case in cases]})
    else:
        _print_table(cases)


def _notes(case: Case) -> list[str]:
    return [case.cuda_problem] if case.cuda_problem else []


def _case_json(case: Case) -> dict[str, object]:
    now = case.occupancy
    waves = what_if.waves(now, case.device.multiprocessors, case.grid)
    return {
        "cc": now.capability.name,
        "gpu": case.device.gpu,
        "usage": asdict(now.usage),
        "blocks_per_sm": now.blocks,
        "warps_per_sm": now.warps,
        "threads_per_sm": now.threads,
        "occupancy": now.share,
        "limits": now.limits,
        "limited_by": now.binding,
        "cannot_run": "; ".join(now.broken) or None,
        "allocated": {
            "warps": now.usage.warps,
            "registers": now.registers_allocated,
            "shared_bytes": now.shared_allocated,
        },
        "waves": waves.count if waves else None,
        "idle_share": waves.idle_share if waves else None,
        "notes": _notes(case),
    }


def _plans_json(case: Case) -> dict[str, object]:
    now = case.occupancy
    return {
        "next_step": dict(phrases.advice(case)).get("Next"),
        "room": what_if.room(now) or None,
        "best_block_sizes": [each.usage.threads for each in what_if.best_block_sizes(now)],
    }


def _print_case(case: Case) -> None:
    now = case.occupancy
    where = f"{case.device.gpu} ({now.capability.name})" if case.device.gpu else now.capability.name
    say(f"{percent(now.share)} occupancy on {where}: {phrases.residents(now)} an SM\n")
    for label, text in phrases.advice(case):
        say(f"{label:<6}{text}")
    limits = (
        (name, f"{'no limit' if blocks is None else blocks}{'  <- binds' * binds}")
        for name, blocks, binds in phrases.limit_rows(now)
    )
    _print_pairs("Blocks an SM under each limit", limits)
    _print_pairs("Allocated to a block", phrases.allocation(now))
    _print_pairs(
        f"Physical limits of {now.capability.name}", phrases.physical_limits(now.capability)
    )
    say("\nThe same block on other GPUs")
    for line in phrases.across_gpus(case):
        say(f"  {line}")


def _print_pairs(title: str, pairs: Iterable[tuple[str, str]]) -> None:
    say(f"\n{title}")
    for label, text in pairs:
        say(f"  {label:<29}{text}")


def _print_table(cases: Sequence[Case]) -> None:
    width = max(len(case.device.name) for case in cases) + 2
    say(f"{'cc':<{width}}threads  regs    smem  blocks  warps  occupancy  limited by")
    for case in cases:
        now, usage = case.occupancy, case.occupancy.usage
        say(
            f"{case.device.name:<{width}}{usage.threads:>7}{usage.registers:>6}{usage.shared:>8}"
            f"{now.blocks:>8}{now.warps:>7}{percent(now.share):>11}  "
            f"{'; '.join(now.broken) or ', '.join(now.binding)}"
        )
