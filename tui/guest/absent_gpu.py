"""What Triton and PyTorch are told of a GPU that is not here."""

import contextlib
import importlib.machinery
import importlib.util
import sys
from collections.abc import Callable
from dataclasses import dataclass
from types import ModuleType, SimpleNamespace
from typing import Any

from . import hooks


@dataclass(frozen=True)
class Gpu:
    backend: str  # these three are Triton's target
    arch: int | str
    lanes: int
    name: str
    multiprocessors: int
    shared_per_block: int
    shared_per_sm: int
    threads_per_sm: int
    registers: int
    l2_bytes: int

    @property
    def capability(self) -> tuple[int, int]:
        """As PyTorch gives it: 9.0 for sm_90, and 9.4 for gfx942."""
        return divmod(self.arch if isinstance(self.arch, int) else int(self.arch[3:-1]), 10)


def _giving(value: object) -> Callable[..., Any]:
    return lambda *arguments, **named: value


class Driver:
    """Triton's driver. It compiles for that GPU, and hands each launch to `launch`."""

    def __init__(self, gpu: Gpu, launch: Callable[..., object]) -> None:
        self._gpu, self.launcher_cls = gpu, _giving(launch)
        self.get_current_device = self.get_current_stream = _giving(0)
        self.set_current_device = self.clear_cache = _giving(None)
        self.get_device_capability = _giving(gpu.capability)
        properties = {
            "max_shared_mem": gpu.shared_per_block,
            "max_num_regs": gpu.registers,
            "multiprocessor_count": gpu.multiprocessors,
            "warpSize": gpu.lanes,
            "arch": gpu.arch,
        }
        self.utils = SimpleNamespace(
            get_device_properties=_giving(properties),
            load_binary=self._load_binary,
            unload_module=_giving(None),
        )

    def get_current_target(self) -> Any:
        from triton.backends.compiler import GPUTarget

        return GPUTarget(self._gpu.backend, self._gpu.arch, self._gpu.lanes)

    def get_active_torch_device(self) -> Any:
        import torch

        return torch.device("cuda", 0)

    def get_device_interface(self) -> Any:
        import torch

        return torch.cuda

    def get_benchmarker(self) -> Callable[..., Any]:
        return call_once

    def _load_binary(self, name: str, cubin: bytes, *rest: object) -> tuple[int, ...]:
        """Give a module, a function, the registers, the spills and the most threads."""
        return 1, 1, _registers_in(cubin), 0, 1024


def _registers_in(cubin: bytes) -> int:
    """Read EIATTR_REGCOUNT: its format, number and size, then a symbol and the count."""
    if (at := cubin.find(b".vgpr_count")) >= 0:  # AMD's note, where a small number is one byte
        return max(cubin[at + 11] if cubin[at + 11] < 128 else cubin[at + 12], 1)
    start = cubin.rfind(b"\x04\x2f\x08\x00")
    return min(max(int.from_bytes(cubin[start + 8 : start + 12], "little"), 1), 255)


def call_once(function: Callable[[], object], *rest: object, **named: Any) -> Any:
    """Stand in for a benchmark, whose launches are wanted and whose times cannot be had."""
    function()
    quantiles = named.get("quantiles")
    return [1.0] * len(quantiles) if quantiles and quantiles[1:] else 1.0


class _Nothing(contextlib.nullcontext):  # type: ignore[type-arg]
    """A stream, an event or a device's guard."""

    cuda_stream = 0

    def __init__(self, *arguments: object, **named: object) -> None:
        super().__init__(self)

    def __getattr__(self, name: str) -> Callable[..., Any]:
        return _giving(1.0 if name == "elapsed_time" else None)


def describe_to_torch(torch: Any, gpu: Gpu) -> None:
    major, minor = gpu.capability
    properties = SimpleNamespace(
        name=f"NVIDIA {gpu.name}",
        major=major,
        minor=minor,
        multi_processor_count=gpu.multiprocessors,
        warp_size=gpu.lanes,
        regs_per_multiprocessor=gpu.registers,
        max_threads_per_multi_processor=gpu.threads_per_sm,
        shared_memory_per_block=48 << 10,
        shared_memory_per_block_optin=gpu.shared_per_block,
        shared_memory_per_multiprocessor=gpu.shared_per_sm,
        L2_cache_size=gpu.l2_bytes,
    )
    answers = {
        "device_count": 1,
        "current_device": 0,
        "get_device_capability": (major, minor),
        "get_device_name": properties.name,
        "get_device_properties": properties,
        "is_bf16_supported": major >= 8,
        "is_current_stream_capturing": False,
        **dict.fromkeys(("synchronize", "set_device", "empty_cache", "init"), None),
        **dict.fromkeys(("current_stream", "default_stream", "stream"), _Nothing()),
    }
    for name, answer in answers.items():
        setattr(torch.cuda, name, _giving(answer))
    torch.cuda.device = torch.cuda.Stream = torch.cuda.Event = _Nothing
    torch.cuda.is_available = lambda: not is_called_by_torch()


def is_called_by_torch(depth: int = 2) -> bool:
    """PyTorch's own code is told the truth, as it would go on to call the CUDA runtime."""
    name = str(sys._getframe(depth).f_globals.get("__name__"))
    return name.partition(".")[0] == "torch"


def absent_module(name: str, **members: object) -> Any:
    def refuse(member: str) -> None:
        raise AttributeError(f"`{name}.{member}` needs PyTorch, which this Python lacks")

    module = sys.modules[name] = ModuleType(name)
    spec = importlib.machinery.ModuleSpec(name, None, is_package=True)
    vars(module).update(members, __path__=[], __spec__=spec, __getattr__=refuse)
    holder, _, own = name.rpartition(".")
    if holder:
        setattr(sys.modules[holder], own, module)
    return module


def pretend(gpu: Gpu, launch: Callable[..., object]) -> None:
    """Have Triton compile for it. Where there is no PyTorch, a shell of one answers about it."""
    import triton

    triton.runtime.driver.set_active(Driver(gpu, launch))
    if importlib.util.find_spec("torch") is None:

        def device(kind: str, index: int | None = None) -> object:
            return SimpleNamespace(type=kind, index=index)

        absent_module("torch", Tensor=type("Tensor", (), {}), dtype=type, device=device)
        sys.modules["torch"].__dict__["are_deterministic_algorithms_enabled"] = _giving(False)
        absent_module("torch.version", hip=None, cuda=None)
        absent_module("torch.cuda")
    hooks.after_import("torch", lambda torch: describe_to_torch(torch, gpu))
