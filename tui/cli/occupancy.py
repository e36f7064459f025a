"""`gpulens occupancy`: one case from the options, or many from a CSV."""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterable, Sequence
from dataclasses import asdict
from functools import partial
from pathlib import Path

from tui.cli.output import add_format_option, note, print_json, say
from tui.engine.base.errors import InputError
from tui.engine.base.text_table import text_table
from tui.engine.base.units import BadValueError, percent
from tui.engine.base.words import or_dash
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
    parser.add_argument(
        "--cc", "--gpu", metavar="9.0|gfx942|NAME", help="default: the installed GPU"
    )
    for option, example, about in (
        ("--threads", "N", "threads per block, as 256 or 32x8"),
        ("--regs", "N", "registers per thread; on AMD, VGPRs without AGPRs"),
        ("--agprs", "N", "AMD's accumulation registers per thread"),
        ("--sgprs", "N", "AMD's scalar registers per wave, in all"),
        ("--wave-size", "32|64", "on RDNA; default: 32"),
        ("--smem", "BYTES", "shared memory per block, as 49152 or 48K; counted as dynamic"),
        ("--static-smem", "BYTES", "static shared memory, on top of --smem"),
        ("--carveout", "PERCENT", "the preferred share of shared memory; default: all of it"),
        ("--barriers", "N", "barriers per block; default: 1"),
        ("--virtual", "N", "virtual resources per block, from 10.0: 128 with tensor memory"),
        ("--cuda", "VERSION", "say if this CUDA version cannot target the capability"),
        ("--grid", "BLOCKS", "for waves and the tail effect, on a GPU given by name"),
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
        for text in _problems(case):
            note(text)
    else:
        _print_case(case)
    return 0


def _option_error(name: str, text: str | None, reason: str) -> InputError:
    option = f"--{name.replace('_', '-')}"
    return InputError(f"{option} is required." if text is None else f"{option} '{text}': {reason}")


def _run_batch(path: Path, defaults: dict[str, str], form: str) -> None:
    for name, text in defaults.items():
        try:
            parse_field(name, text)
        except BadValueError as error:
            raise _option_error(name, text, error.reason) from error
    cases = read_cases(path, defaults)
    for text in dict.fromkeys(text for case in cases for text in _problems(case)):
        note(text)
    if form == "json":
        print_json({"cases": [_case_json(case) for case in cases]})
    else:
        _print_table(cases)


def _problems(case: Case) -> list[str]:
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
        "waves_per_simd": now.waves_per_simd,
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
        "notes": [*_problems(case), *phrases.notes(now)],
    }


def _plans_json(case: Case) -> dict[str, object]:
    now = case.occupancy
    return {
        "next_step": phrases.next_step(now),
        "room": what_if.room(now) or None,
        "best_block_sizes": [there.usage.threads for there in what_if.best_block_sizes(now)],
    }


def _print_case(case: Case) -> None:
    now = case.occupancy
    where = f"{case.device.gpu} ({now.capability.name})" if case.device.gpu else now.capability.name
    unit, worded = (
        phrases.unit_of(now.capability),
        partial(phrases.worded, capability=now.capability),
    )
    per_simd = f"; {now.waves_per_simd} waves per SIMD" if now.waves_per_simd else ""
    residents = f"{phrases.residents(now)} per {unit}{per_simd}"
    say(f"{percent(now.share)} occupancy on {where}: {residents}\n")
    say("\n".join(text_table(phrases.advice(case), left=(0, 1))))
    limits = (
        (name, "no limit" if blocks is None else str(blocks), "<- limiter" if binds else "")
        for name, blocks, binds in phrases.limit_rows(now)
    )
    _print_section(worded("Blocks per SM, by limit"), text_table(limits))
    _print_section(worded("Allocated per block"), text_table(phrases.allocation(now), left=(0, 1)))
    _print_section(
        f"Physical limits of {now.capability.name}",
        text_table(phrases.physical_limits(now.capability)),
    )
    _print_section(worded("The same block on other GPUs"), phrases.across_gpus(case))


def _print_section(title: str, lines: Iterable[str]) -> None:
    say("\n  ".join([f"\n{title}", *lines]))


def _print_table(cases: Sequence[Case]) -> None:
    rows, has_amd = [], any(case.occupancy.waves_per_simd is not None for case in cases)
    for case in cases:
        now, usage = case.occupancy, case.occupancy.usage
        counts = (usage.threads, usage.registers, usage.shared, now.blocks, now.warps)
        limits = "; ".join(now.broken) or ", ".join(
            phrases.limiters(now) if has_amd else now.binding
        )
        waves = [or_dash(now.waves_per_simd)] if has_amd else []
        rows.append((case.device.name, *map(str, counts), *waves, percent(now.share), limits))
    residents = ("groups/CU", "waves/CU") if has_amd else ("blocks/SM", "warps/SM")
    names = ("cc", "threads", "regs", "smem", *residents)
    columns = [*names, *(["waves/SIMD"] if has_amd else []), "occupancy", "limited by"]
    say("\n".join(text_table(rows, columns, left=(0, len(columns) - 1))))
