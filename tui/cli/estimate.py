"""`gpulens estimate`: the modelled time of each launch."""

from argparse import ArgumentParser, Namespace
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from tui.cli.estimate_json import estimate_json, instructions_json
from tui.cli.gate import note_unchecked, unchecked_json
from tui.cli.kernel_choice import add_kernel_option, chosen_kernels
from tui.cli.main import BAD_INPUT
from tui.cli.output import add_format_option, note, print_json, say, text_width, with_progress
from tui.engine.analysis import time_text
from tui.engine.analysis.batches import analyse_all
from tui.engine.analysis.coverage import unbuilt_kernels, unchecked_in
from tui.engine.analysis.inputs import notes_of, open_all, require_kernels
from tui.engine.analysis.launch_text import launch_lines, require_arguments
from tui.engine.analysis.profile_links import link
from tui.engine.analysis.times import CANNOT_LAUNCH, times_of
from tui.engine.base.jobs import progress
from tui.engine.base.units import percent
from tui.engine.base.words import counted, shortened
from tui.engine.cpp.sources import user_frames
from tui.engine.model import Analysis, Kernel, Location, Unchecked
from tui.engine.model.estimate import Estimate
from tui.engine.model.findings import MINOR_SHARE
from tui.engine.model.launch import spelled_shape
from tui.engine.project.build_options import add_build_options, add_time_options, options_from
from tui.views import time_rows
from tui.views.spans import Block, Paragraph, Row, wrapped

_MOST_UNITS, _MOST_LINES, _MOST_GAINS, _MOST_LAUNCHES = 6, 3, 3, 8


class _Estimated(NamedTuple):
    analysis: Analysis
    launches: list[Estimate]
    on_others: list[tuple[str, Estimate | None]]


def configure(parser: ArgumentParser) -> None:
    parser.add_argument(
        "paths", nargs="+", type=Path, metavar="PATH", help="source, a binary, a spec or a profile"
    )
    add_kernel_option(parser)
    parser.add_argument(
        "--other-gpus", action="store_true", help="also model the same code on other GPUs"
    )
    add_format_option(parser)
    add_time_options(parser)
    add_build_options(parser)


def run(arguments: Namespace) -> int:
    options = options_from(arguments)
    reports = list(with_progress(lambda: open_all(arguments.paths, options)).values())
    require_kernels(reports)
    linked = with_progress(lambda: link(reports, options))
    for text in (*notes_of(reports), *linked.notes):
        note(text)
    kernels = chosen_kernels(linked.kernels, arguments.kernel, list(unbuilt_kernels(reports)))
    estimated = with_progress(lambda: list(_estimated(kernels, arguments.other_gpus)))
    require_arguments(options.sizes, [each.analysis for each in estimated])
    gaps = [gap for gap in unchecked_in(reports, (), arguments.kernel) if gap.kind != "target"]
    gaps += (_unmodelled(each.analysis) for each in estimated if not each.launches)
    if arguments.format == "json":
        print_json({"kernels": _json(estimated), "unchecked": unchecked_json(gaps)})
    else:
        for each in (each for each in estimated if each.launches):
            say("\n".join([*(row.whole.rstrip() for row in _rows(_blocks(each))), ""]))
    note_unchecked(gaps)
    is_read = not any(report.error for report in reports)
    return 0 if is_read and any(each.launches for each in estimated) else BAD_INPUT


def _estimated(kernels: Sequence[Kernel], with_others: bool) -> Iterator[_Estimated]:
    for number, analysis in enumerate(analyse_all(kernels, is_bulk=False), 1):
        progress(f"Modelled {number:,} of {len(kernels):,} kernels")
        kernel, times = analysis.kernel, times_of(analysis.kernel, analysis.listing)
        launches = [analysis.estimate]
        if analysis.estimate and (kernel.other_launches or len(kernel.launches or ()) > 1):
            launches = list(times.of_each_launch())
        others = times.on_other_gpus() if with_others and analysis.estimate else ()
        yield _Estimated(
            analysis, [*filter(None, launches)], [(gpu.name, own) for gpu, own in others]
        )


def _unmodelled(analysis: Analysis) -> Unchecked:
    kernel = analysis.kernel
    return Unchecked(
        "kernel", kernel.label, analysis.why_no_estimate or CANNOT_LAUNCH, "", kernel.input
    )


def _json(estimated: Sequence[_Estimated]) -> list[dict[str, object]]:
    """A profile's launches are listed in the order in which they ran."""
    pairs = [(each, launch) for each in estimated for launch in each.launches]
    inputs = list(dict.fromkeys(each.analysis.kernel.input for each in estimated))
    pairs.sort(
        key=lambda pair: (inputs.index(pair[0].analysis.kernel.input), pair[1].launch_id or 0)
    )
    return [
        {
            "input": each.analysis.kernel.input,
            "name": each.analysis.kernel.public_name,
            "short_name": each.analysis.kernel.label,
            "arch": each.analysis.kernel.arch,
            **estimate_json(launch),
            "instructions": instructions_json(launch),
            "other_gpus": [estimate_json(own) for _, own in each.on_others if own],
        }
        for each, launch in pairs
    ]


def _rows(blocks: Iterator[Block]) -> Iterator[Row]:
    for block in blocks:
        yield from (
            wrapped(Row(block.body, [(block.label, "")]), text_width())
            if isinstance(block, Paragraph)
            else [block]
        )


def _blocks(estimated: _Estimated) -> Iterator[Block]:
    analysis, launches, on_others = estimated
    kernel, estimate = analysis.kernel, analysis.estimate or launches[0]
    yield Row([(f"{kernel.label}: {time_text.headline(estimate)}", "")])
    yield from time_rows.unit_rows(estimate, _MOST_UNITS)
    for text in filter(
        None, (time_text.wanted(estimate, as_options=True), time_text.at_roof(analysis))
    ):
        yield Paragraph([(text, "")], time_rows.INDENT)
    yield from time_rows.loop_rows(estimate)
    yield from _labelled("Lines  ", _hot_lines(analysis, estimate))
    gains = [f for f in analysis.findings if (f.share or 0) >= MINOR_SHARE][:_MOST_GAINS]
    yield from _labelled(
        "Gains  ",
        (
            f"{time_text.share_text([f])} {f.rule} at {f.location or f'{f.offsets[0]:04x}'}"
            for f in gains
        ),
    )
    yield from _labelled("Launch ", launch_lines(kernel, analysis))
    yield from _labelled("Each   ", _each_launch(launches) if launches[1:] else ())
    yield from time_rows.gpu_rows(estimate, on_others)
    yield from time_rows.assumption_blocks(estimate)


def _labelled(label: str, texts: Iterable[str]) -> Iterator[Block]:
    for number, text in enumerate(texts):
        yield Paragraph([(text, "")], time_rows.INDENT if number else label)


def _hot_lines(analysis: Analysis, estimate: Estimate) -> Iterator[str]:
    shares: dict[Location, float] = defaultdict(float)
    instructions = analysis.listing.instructions if analysis.listing else ()
    for instruction, share in zip(instructions, estimate.shares, strict=False):
        for place in user_frames(instruction.locations)[:1]:
            shares[place] += share
    for place in sorted(shares, key=shares.__getitem__, reverse=True)[:_MOST_LINES]:
        source = analysis.kernel.code.source(place.file)
        text = shortened(source.line(place.line).strip(), 60) if source else ""
        yield f"{percent(shares[place])} at {place}  {text}"


def _each_launch(launches: Sequence[Estimate]) -> Iterator[str]:
    for launch in launches[:_MOST_LAUNCHES]:
        grid = f"{spelled_shape(launch.grid)} " if launch.grid else ""
        yield f"{grid}blocks of {spelled_shape(launch.block)}: {time_text.headline(launch)}"
    if more := len(launches[_MOST_LAUNCHES:]):
        yield f"and {counted(more, 'more launch', 'more launches')}, which --format json lists"
