"""From saving a file of many template kernels to seeing the selected one, against the whole."""

from collections.abc import Iterator
from pathlib import Path

from benchmarks.result import Result
from benchmarks.terminal import GPULENS, Terminal

_KERNELS = 32
_LIMIT_S = 300
_TEMPLATE = """template <int N> __global__ void filter(const float *in, float *out, int n) {
    float sums[32] = {};
    for (int i = 0; i < n; i++) {
#pragma unroll
        for (int j = 0; j < 256; j++)
            sums[j % 32] += __sinf(in[i * N + j + threadIdx.x]) * sums[(j + N) % 32];
    }
    for (int j = 0; j < 32; j++) out[j * n + threadIdx.x] = sums[j];
}
"""


def measure(scratch: Path) -> Iterator[Result]:
    launches = "".join(f"    filter<{n + 1}><<<1, 64>>>(x, x, 8);\n" for n in range(_KERNELS))
    text = f"{_TEMPLATE}void run(float *x) {{\n{launches}}}\n"
    (source := scratch / "filters.cu").write_text(text)
    with Terminal([GPULENS, source], scratch, (120, 36)) as terminal:
        terminal.wait_for("instructions", _LIMIT_S)
        terminal.wait_until_quiet()
        source.write_text(text.replace("__sinf", "__cosf"))
        saved = terminal.elapsed_s
        selected = terminal.wait_for("Rebuilt this kernel", _LIMIT_S) - saved
        whole = terminal.wait_for("Reloaded", _LIMIT_S) - saved
    name = f"the selected kernel of {_KERNELS}, after a save"
    yield Result(name, selected, "s", whole, "the whole file", most_times=0.2)
