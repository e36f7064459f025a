"""The options of `gpulens roofline`, and what they ask for."""

import re
from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from tui.cli.output import add_format_option
from tui.engine.base.errors import InputError
from tui.engine.base.units import BadValueError, Fault, parse_quantity, parse_size
from tui.engine.model.roofline import ELEMENT_BYTES, PATTERNS, Processor, Roofline
from tui.engine.roofline import settings
from tui.engine.roofline.datasheets import find_datasheet
from tui.engine.roofline.gables import MOST_PROCESSORS, Model
from tui.engine.roofline.placement import Placed
from tui.engine.roofline.settings import Settings

_SETTINGS: dict[str, tuple[str, Callable[[str], Any]]] = {
    "threads": ("threads", partial(settings.parse_count, most=1 << 16)),
    "memory": ("memory", settings.parse_memory),
    "ops": ("operations", partial(settings.parse_count, most=settings.MOST_GPU_OPERATIONS)),
    "precision": ("precisions", partial(settings.parse_choices, known=tuple(ELEMENT_BYTES))),
    "pattern": ("patterns", partial(settings.parse_choices, known=PATTERNS)),
    "blocks": ("blocks", partial(settings.parse_count, most=settings.MOST_BLOCKS)),
    "block_threads": ("block_threads", settings.parse_block_threads),
    "offload": ("offloads", settings.parse_offloads),
    "loop": ("loop", str),
}


@dataclass(frozen=True)
class Request:
    files: list[Path]
    caches: dict[str, int]
    datasheets: list[Roofline]
    measures: bool
    device: str | None
    settings: Settings
    is_mixer: bool
    allows_busy: bool
    points: list[Placed]
    model: Model | None
    outputs: list[Path]
    is_json: bool


def configure(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "files",
        nargs="*",
        type=Path,
        metavar="FILE",
        help="saved results, ERT runs, .gables files or folders of them; with none, it measures",
    )
    add(
        "--datasheet",
        action="append",
        default=[],
        metavar="GPU",
        help="the vendor's peaks for a GPU, such as H100",
    )
    add(
        "--caches",
        metavar="L1=256K,L2=8M",
        help="sizes over all threads, to name a raw file's levels",
    )
    add(
        "--point",
        action="append",
        default=[],
        metavar="FLOPS,BYTES,TIME[,PRECISION[,LEVEL]]",
        help="place a kernel, as in 2*4096^3,200e6,5ms",
    )
    add(
        "--out",
        action="append",
        default=[],
        type=_output,
        metavar="PATH",
        help="a folder, or a .json, .ert.json, .csv, .points.csv, .svg, .png or .pdf",
    )
    add_format_option(parser)
    add = parser.add_argument_group("measuring").add_argument
    add(
        "--device", type=str.lower, help="cpu, cuda:N or a UUID; default: the CPU and the first GPU"
    )
    add(
        "--quick",
        action="store_true",
        help="only the peaks and read bandwidth, within 10 s per device",
    )
    add(
        "--threads",
        metavar="N",
        help="CPU threads, or with --device cuda threads per block; default: a sweep",
    )
    add(
        "--loop",
        type=str.lower,
        choices=settings.LOOPS,
        help="the CPU's inner loop; default: vector",
    )
    add("--memory", metavar="SIZE", help="the largest working set, as in 2G")
    add("--ops", metavar="N", help="the most operations per element; in the mixer, the only count")
    add("--precision", metavar="fp32,fp64")
    add("--pattern", metavar="read,update,copy")
    add("--blocks", metavar="N", help="blocks per grid; default: as many as are resident at once")
    add("--block-threads", metavar="N", help="threads per block; default: 256")
    add("--allow-busy", action="store_true", help="use a GPU that others are using, without asking")
    add = parser.add_argument_group("the mixer and the Gables model").add_argument
    add(
        "--offload",
        metavar="F",
        help="run CPU and GPU at once, with this share on the GPU, or `sweep`",
    )
    add("--from-host", action="store_true", help="the GPU works on its share in the host's memory")
    add(
        "--processor",
        action="append",
        default=[],
        metavar="GFLOPS,GBS,INTENSITY,SHARE",
        help="one of the model's processors; give it once for each",
    )
    add(
        "--bandwidth",
        metavar="GBS",
        help="bandwidth of the memory that the model's processors share",
    )


def request_from(arguments: Namespace) -> Request:
    given = {key: text for key in _SETTINGS if (text := getattr(arguments, key)) is not None}
    device, is_mixer = arguments.device, "offload" in given
    if device not in (None, "cpu") and not is_mixer and "threads" in given:
        given.setdefault("block_threads", given.pop("threads"))
    values = {
        _SETTINGS[key][0]: _parsed(f"--{key.replace('_', '-')}", _SETTINGS[key][1], text)
        for key, text in given.items()
    }
    if arguments.from_host and not is_mixer:
        raise InputError("--from-host is a setting of the mixer, which --offload starts.")
    model = _model(arguments.processor, arguments.bandwidth)
    is_asked = bool(given or device or arguments.quick)
    return Request(
        arguments.files,
        _parsed("--caches", _caches, arguments.caches) if arguments.caches else {},
        [find_datasheet(name) for name in arguments.datasheet],
        is_asked or not (arguments.files or arguments.datasheet or model),
        device,
        Settings(arguments.quick, streams_from_host=arguments.from_host, **values),
        is_mixer,
        arguments.allow_busy,
        [
            _parsed("--point", partial(_point, f"point {n}"), text)
            for n, text in enumerate(arguments.point, 1)
        ],
        model,
        arguments.out,
        arguments.format == "json",
    )


def _output(text: str) -> Path:
    """A closing slash makes it a folder whatever its name, and a Path would forget that."""
    if text.endswith("/"):
        with suppress(OSError):  # writing says why
            Path(text).mkdir(parents=True, exist_ok=True)
    return Path(text)


def _parsed(option: str, parse: Callable[[str], Any], text: str) -> Any:
    try:
        return parse(text)
    except BadValueError as error:
        raise InputError(f"{option} {error}") from error
    except InputError as error:
        raise InputError(f"{option}: {error}") from error


def _parts(text: str, least: int, most: int, form: str) -> list[str]:
    parts = [part.strip() for part in text.split(",")]
    if not least <= len(parts) <= most:
        raise InputError(f"'{text}' is not {form}.")
    return parts


def _caches(text: str) -> dict[str, int]:
    sizes = {}
    for part in text.split(","):
        if (match := re.fullmatch(r"\s*(\w+)\s*=(.+)", part)) is None:
            raise InputError(f"'{text}' is not a list of sizes, such as L1=256K,L2=8M.")
        if not (size := parse_size(match[2])):
            raise BadValueError(part, Fault.ZERO, "A cache has at least one byte.")
        sizes[match[1].upper()] = size
    return sizes


def _point(name: str, text: str) -> Placed:
    flops, moved, time, *roofs = _parts(
        text, 3, 5, "FLOPs, bytes and a time, such as 2e9,300e6,1.5ms"
    )
    figures = parse_quantity(flops, "FLOP"), parse_quantity(moved, "B"), parse_quantity(time, "s")
    return Placed(name, *figures, *(roof or None for roof in roofs))


def _model(texts: list[str], bandwidth: str | None) -> Model | None:
    def processor(number: int, text: str) -> tuple[Processor, float]:
        *figures, share = _parts(
            text, 4, 4, "a peak, a link, an intensity and a share, such as 40,6,8,0.25"
        )
        peak, link, intensity = (parse_quantity(figure, "") for figure in figures)
        return Processor(f"IP{number}", peak, link, intensity), settings.parse_share(share)

    if not texts and bandwidth is None:
        return None
    if not texts or bandwidth is None or len(texts) > MOST_PROCESSORS:
        raise InputError(
            f"The model takes --bandwidth, and --processor 1 to {MOST_PROCESSORS} times."
        )
    pairs = [_parsed("--processor", partial(processor, n), text) for n, text in enumerate(texts)]
    processors, shares = zip(*pairs, strict=True)
    return Model(
        processors, shares, _parsed("--bandwidth", partial(parse_quantity, unit=""), bandwidth)
    )
