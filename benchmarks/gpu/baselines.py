"""What the GPU's roofs and times are held against. These run in a worker."""

from collections.abc import Callable
from statistics import median

from tui.engine.devices.driver import Context, call
from tui.engine.devices.gpu_launcher import GpuLauncher

_SAMPLES, _REPEATS = 15, 4


def _median_s(context: Context, enqueue: Callable[[], object]) -> float:
    def sample() -> float:
        enqueue()  # so that the GPU is not idle at the first event
        return context.timed(lambda: [enqueue() for _ in range(_REPEATS)], lambda: None)

    return median(sample() for _ in range(_SAMPLES)) / _REPEATS


def driver_copy(context: Context, size: int) -> float:
    """GB/s, read and written, between two buffers that are `size` together."""
    source, target = (int(context.allocate(size // 2)) for _ in range(2))
    call("cuMemsetD8", source, 0x5A, size // 2)

    def copy() -> None:
        call("cuMemcpyDtoDAsync", target, source, size // 2, 0)

    return size / _median_s(context, copy) / 1e9


def cublas(context: Context, index: int, precision: str) -> float | str:
    """GFLOP/s of a large product of random matrices through PyTorch, or why there is none."""
    try:
        import torch

        torch.cuda.set_device(index)
        torch.backends.cuda.matmul.allow_tf32 = precision == "tensor-tf32"
        size = 4096 if precision == "tensor-fp64" else 8192
        kinds = {"fp64": "float64", "tf32": "float32", "fp16": "float16", "bf16": "bfloat16"}
        kinds |= {"fp8": "float8_e4m3fn", "int8": "int8"}
        name = precision.removeprefix("tensor-")
        if name not in kinds:
            return "PyTorch has no such product"
        kind = getattr(torch, kinds[name])
        a, b = ((torch.randn(size, size, device="cuda") * 8).to(kind) for _ in range(2))
        one = torch.ones((), device="cuda")
        products: dict[str, Callable[[], object]] = {
            "fp8": lambda: torch._scaled_mm(a, b.T, one, one, out_dtype=torch.bfloat16),
            "int8": lambda: torch._int_mm(a, b.T),
        }
        # PyTorch's stream is the default one too.
        seconds = _median_s(context, products.get(name, lambda: a @ b.T))
    except ImportError:
        return "PyTorch is missing: pip install torch, or name a PYTHON that has it"
    except (AssertionError, RuntimeError) as error:
        return f"PyTorch could not run it: {str(error).splitlines()[0]}"
    return 2 * size**3 / seconds / 1e9


def do_bench(launcher: GpuLauncher) -> float | str:
    """Triton's median, in ms, of the launch that was last made, or why there is none."""
    try:
        from triton.testing import do_bench

        return float(do_bench(launcher.enqueue, warmup=50, rep=300, return_mode="median"))
    except ImportError:
        return "Triton or PyTorch is missing: pip install torch, or name a PYTHON that has it"
    except RuntimeError as error:
        return f"Triton could not run it: {str(error).splitlines()[0]}"
