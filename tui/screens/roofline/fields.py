"""The fields of each of the tab's forms."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any, NamedTuple

from tui.engine.base.errors import InputError
from tui.engine.base.units import figure, parse_quantity
from tui.engine.model.roofline import ELEMENT_BYTES, PATTERNS, Roofline
from tui.engine.roofline import settings
from tui.engine.roofline.gables import MOST_PROCESSORS, Model

AUTO = "auto"


class Field(NamedTuple):
    key: str  # for a measurement, the name of its setting
    label: str
    steps: Sequence[str]  # what the arrows go through; the first is the default
    parse: Callable[[str], Any]
    about: str
    default: str | None = None  # where it is not the first step

    @property
    def own(self) -> str:
        return self.steps[0] if self.default is None else self.default


def _one_of(key: str, label: str, meanings: dict[str, Any], about: str) -> Field:
    def parse(text: str) -> Any:
        for name, meaning in meanings.items():
            if name.lower() == text.strip().lower():
                return meaning
        raise InputError(f"'{text}' is not one of {', '.join(meanings)}.")

    return Field(key, label, list(meanings), parse, about)


def _automatic(
    key: str, label: str, steps: Iterable[object], parse: Callable[[str], Any], about: str
) -> Field:
    def or_none(text: str) -> Any:
        return None if text.strip().lower() in (AUTO, "") else parse(text)

    return Field(key, label, [AUTO, *map(str, steps)], or_none, about)


def _count(key: str, label: str, most: int, about: str) -> Field:
    steps = dict.fromkeys([*(1 << power for power in range(most.bit_length())), most])
    return _automatic(key, label, steps, partial(settings.parse_count, most=most), about)


def _some_of(key: str, label: str, known: tuple[str, ...], about: str) -> Field:
    return Field(key, label, ["all", *known], partial(settings.parse_choices, known=known), about)


_SWEEP = _one_of(
    "is_quick",
    "Sweep",
    {"full": False, "quick": True},
    "Full draws every curve, within a minute. Quick gives the peaks and read bandwidth in 10 s.",
)
_LOOP = _one_of(
    "loop",
    "Loop",
    {each: each for each in settings.LOOPS},
    "Vector measures the hardware's roofs. NumPy measures what its ufuncs reach.",
)
_MEMORY = _automatic(
    "memory",
    "Memory",
    ("16M", "64M", "256M", "512M", "1G", "2G", "4G", "8G", "16G"),
    settings.parse_memory,
    "The largest working set. Auto is far past the last-level cache.",
)
_PRECISIONS = _some_of(
    "precisions", "Precision", tuple(ELEMENT_BYTES), "The type of the elements in memory."
)
_PATTERNS = _some_of("patterns", "Pattern", PATTERNS, "Update writes in place, and copy elsewhere.")
_BLOCKS = _count("blocks", "Blocks", settings.MOST_BLOCKS, "Blocks per grid. Auto fills every SM.")
_BLOCK_THREADS = _automatic(
    "block_threads",
    "Block size",
    (32, 64, 128, 256, 512, 1024),
    settings.parse_block_threads,
    "Threads per block. Auto is 256.",
)
_OPERATIONS = "The most operations per element. Curves are drawn for powers of 4 up to it."


def _gpu(addresses: Sequence[str], about: str) -> Field:
    return _one_of("gpu", "GPU", {each: each for each in addresses}, about)


def cpu_fields(cpus: int) -> list[Field]:
    threads = _count("threads", "Threads", cpus, f"Auto takes all {cpus}, then smaller teams.")
    operations = _count("operations", "Max ops", settings.MOST_CPU_OPERATIONS, _OPERATIONS)
    return [_SWEEP, threads, _LOOP, _PRECISIONS, _PATTERNS, _MEMORY, operations]


def gpu_fields(addresses: Sequence[str]) -> list[Field]:
    gpu = _gpu(addresses or ["none"], "`d` lists the GPUs with who uses them, and datasheets.")
    operations = _count("operations", "Max ops", settings.MOST_GPU_OPERATIONS, _OPERATIONS)
    return [gpu, _SWEEP, _BLOCKS, _BLOCK_THREADS, _PRECISIONS, _PATTERNS, _MEMORY, operations]


def mixer_fields(cpus: int, addresses: Sequence[str]) -> list[Field]:
    eighths = ["sweep", *(f"{each:g}" for each in settings.EIGHTHS)]
    places = {"its own": False, "host's": True}
    on_gpu = [
        _BLOCKS,
        _BLOCK_THREADS,
        _one_of(
            "streams_from_host",
            "GPU memory",
            places,
            "Where the GPU's share lies. In the host's, it crosses the bus.",
        ),
    ]
    return [
        _gpu([*addresses, "none"], "With none, the second processor is half of the CPU's threads."),
        Field(
            "offloads",
            "Offload f",
            eighths,
            settings.parse_offloads,
            "The second processor's share.",
        ),
        _count(
            "operations",
            "Ops",
            settings.MOST_CPU_OPERATIONS,
            f"Operations per element. Auto is {settings.MIXER_OPERATIONS}.",
        ),
        _one_of(
            "precisions", "Precision", {each: (each,) for each in ELEMENT_BYTES}, _PRECISIONS.about
        ),
        _MEMORY,
        _count("threads", "Threads", cpus, "CPU threads. Auto leaves one for the GPU's driver."),
        *(on_gpu if addresses else ()),
    ]


def _figure(key: str, label: str, value: float, about: str) -> Field:
    """Make a field that steps by quarters of a doubling, around its first value."""
    steps = [figure(value * 2 ** (step / 4)).replace(",", "") for step in range(-48, 49)]
    return Field(key, label, steps, partial(parse_quantity, unit=""), about, steps[48])


def model_fields(start: Model, count: int) -> list[Field]:
    counts = [str(each) for each in range(1, MOST_PROCESSORS + 1)]
    parse = partial(settings.parse_count, most=MOST_PROCESSORS)
    fields = [
        Field(
            "count",
            "Processors",
            counts,
            parse,
            "The processors that work at once.",
            str(len(start.processors)),
        ),
        _figure(
            "bandwidth",
            "Bandwidth",
            start.bandwidth,
            "Bandwidth of the memory that they share, in GB/s.",
        ),
    ]
    for number, name in enumerate(processor_names(start, count)):
        is_known = number < len(start.processors)
        like, label = start.processors[number if is_known else -1], name.removeprefix("team ")
        if number:
            share = f"{start.shares[number]:.3g}" if is_known else "0"
            steps = [f"{each / 40:g}" for each in range(41)]
            about = f"{name}'s share of the work. The first processor does what is left."
            fields.append(
                Field(f"share{number}", f"{label} f", steps, settings.parse_share, about, share)
            )
        shares = {"shared": True, "its own": False}
        memory = _one_of(
            f"memory{number}", f"{label} memory", shares, "A discrete GPU has its own."
        )
        fields += [
            _figure(f"peak{number}", f"{label} peak", like.peak, f"{name}'s peak, in GFLOP/s."),
            _figure(f"link{number}", f"{label} link", like.link, f"{name}'s bandwidth, in GB/s."),
            _figure(
                f"intensity{number}",
                f"{label} FLOP/B",
                like.intensity,
                f"{name}'s arithmetic intensity.",
            ),
            memory._replace(default="shared" if like.shares_memory else "its own"),
        ]
    return fields


def processor_names(start: Model, count: int) -> list[str]:
    names = [each.name for each in start.processors]
    return [*names, *(f"IP{number}" for number in range(len(names), count))][:count]


def point_fields(result: Roofline | None) -> list[Field]:
    def typed(key: str, label: str, unit: str, about: str) -> Field:
        return Field(
            key, label, [""], lambda text: parse_quantity(text, unit) if text else None, about
        )

    def roof(key: str, label: str, kind: str, about: str) -> Field:
        names = [each.name for each in (result.roofs if result else ()) if each.kind == kind]
        return _automatic(key, label, names, str.strip, about)

    return [
        typed("flops", "FLOPs", "FLOP", "A kernel's operations, as in `137G` or `2*4096^3`."),
        typed(
            "bytes",
            "Bytes",
            "B",
            "The bytes that it moves, as in `200e6`, `192 MiB` or `3*4096^2*4`.",
        ),
        typed("seconds", "Time", "s", "Its duration with a unit, as in `1.5 ms`."),
        roof("precision", "Precision", "compute", "Its compute roof. Auto is fp32."),
        roof("level", "Level", "memory", "Where the bytes were counted. Auto is DRAM."),
    ]
