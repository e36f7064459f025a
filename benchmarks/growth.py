"""Ten times each benchmark's input, against that input. `workloads` and `formats` do the rest."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from benchmarks import emulator, profiles
from benchmarks.analysis import large_cubin, timed_with_children, use_empty_cache
from benchmarks.result import MOST_GROWTH, Result
from benchmarks.terminal import GPULENS

Words = Sequence[str | Path]


def measure(scratch: Path) -> Iterator[Result]:
    cubin = large_cubin(scratch)

    def cubins(times: int) -> Words:
        (folder := scratch / f"cubins{times}").mkdir()
        for number in range(times):
            # Padded, so that the cache does not take one for another.
            (folder / f"{number}.cubin").write_bytes(cubin.read_bytes() + bytes(8 * number))
        use_empty_cache(scratch)
        return "analyze", folder

    def page(name: str) -> Callable[[int], Words]:
        def grown(times: int) -> Words:
            profiles.grow(name, scratch / "grown.csv", times * profiles.LAUNCHES)
            return "counters", scratch / "grown.csv"

        return grown

    def threads(times: int) -> Words:
        (scratch / "saxpy.cu").write_text(emulator.SOURCE)
        spec = emulator.SPEC.replace("1_048_576", str(times << 20))
        (scratch / "saxpy.toml").write_text(f"timeout_s = 60{spec}")
        return "test", scratch / "saxpy.toml", "--device", "emulator"

    def timed(words: Words) -> tuple[float, float]:
        return timed_with_children([GPULENS, *words, "--format", "json"], scratch / "output")

    timed(threads(1))  # so that neither is charged with building it
    inputs = {
        "2,200 kernels": cubins,
        **{f"100,000 launches, {each}": page(each) for each in ("raw", "details", "source_sass")},
        "ten million threads": threads,
    }
    for name, made in inputs.items():
        (short, least), (long, most) = timed(made(1)), timed(made(10))
        yield Result(name, long, "s", short, "a tenth of them", most_times=MOST_GROWTH)
        yield Result("their memory", most, "MB", least, "a tenth's", most_times=10)
