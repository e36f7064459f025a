"""Answering a key with 100,000 lines in each pane, against the same keys with 1,000."""

import json
from collections.abc import Iterator
from pathlib import Path
from statistics import median

from benchmarks.result import Result
from benchmarks.terminal import GPULENS, Terminal

# Each pair returns to where it started, so that it can be repeated.
KEYS = {"down, up": "jk", "page down, page up": ("\x1b[6~", "\x1b[5~"), "last, first": "Gg"}


def measure(scratch: Path) -> Iterator[Result]:
    for size in ((80, 24), (200, 50)):
        short, long = (_times(scratch, lines, size) for lines in (1000, 100_000))
        for name, value in long.items():
            label = f"{name} in 100,000 lines at {size[0]}x{size[1]}"
            yield Result(label, value, "ms", short[name], "1,000 lines", most=50)


def _times(scratch: Path, lines: int, size: tuple[int, int]) -> dict[str, float]:
    with Terminal([GPULENS, _made_up_result(scratch, lines)], scratch, size) as terminal:
        terminal.wait_for("instructions")
        terminal.send("2")
        terminal.wait_for("mul.f32" if size[0] >= 200 else "FMUL")
        terminal.press("")
        terminal.press(f":{lines // 2}\r")
        times = {
            name: median(terminal.press(key) for key in [*keys] * 8) for name, keys in KEYS.items()
        }
        terminal.press(f"/* {lines - 1}.0f\r")
        terminal.send("gn")
        terminal.wait_for(f"long.cu:{lines - 1}")
        terminal.press("")
        times["search from first to last"] = median([*map(terminal.press, "gn" * 8)][1::2])
        return times


def _made_up_result(scratch: Path, lines: int) -> Path:
    """One multiply a line, written out as a GPUscout result so that no compiler is waited for."""
    numbers = range(1, lines + 1)
    sass = "".join(
        f'//## File "long.cu", line {n}\n/*{16 * n:04x}*/ FMUL R{n % 32}, R{(n + 7) % 32}, {n} ;\n'
        for n in numbers
    )
    ptx = "".join(f".loc 1 {n} 1\n\tmul.f32 %f{n + 1}, %f{n}, 0f{n:08X};\n" for n in numbers)
    document = {
        "binary_files": {
            "sass": f'.target sm_90\n.section .text.long,"ax"\n.other long,STO_CUDA_ENTRY\n{sass}',
            "ptx": f'.version 9.0\n.target sm_90\n.entry long()\n{{\n{ptx}}}\n.file 1 "long.cu"\n',
        },
        "source_files": {"long.cu": "".join(f"    v[{n % 32}] = w * {n}.0f;\n" for n in numbers)},
    }
    path = scratch / "made-up.json"
    path.write_text(json.dumps(document))
    return path
