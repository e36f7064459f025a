"""`python -m benchmarks.launch_sample`: a small program for a profiler to measure."""

import numpy as np

from tui.demo import sample_folder
from tui.engine.devices.cuda import installed_driver
from tui.engine.devices.driver import Context
from tui.engine.toolchain.runnable import cubin_for

SAMPLE = sample_folder() / "sgemm.cu"
# The part of C that a block computes, and the block.
LAUNCHES = {"sgemm_slow": ((32, 8), (32, 8)), "sgemm_fixed": ((128, 128), (256,))}
_SIZE = 256


def main() -> None:
    driver, context = installed_driver(), Context(0)
    kernels = context.load(cubin_for(SAMPLE, driver.gpus[0].arch, driver.cuda_version or ""))
    a, b, c = np.random.default_rng(0).random((3, _SIZE, _SIZE), np.float32)
    places = [context.allocate(each.nbytes) for each in (a, b, c)]
    for place, values in zip(places, (a, b, c), strict=True):
        context.upload(place, values)
    for name, (tile, block) in LAUNCHES.items():
        kernel = next(each for symbol, each in kernels.items() if name in symbol)
        context.launch(kernel, [_SIZE // each for each in tile], block, [*places, np.int32(_SIZE)])
        context.download(places[2], c)
        if not np.allclose(c, a @ b, rtol=1e-3):
            raise SystemExit(f"{name} gave a wrong product")


if __name__ == "__main__":
    main()
