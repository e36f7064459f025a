"""Lets a script that asks for CUDA tensors run on the CPU, where its launches can be recorded."""

from collections.abc import Callable
from typing import Any

from .absent_gpu import is_called_by_torch
from .unsaved import Guard


def install(torch: Any, guard: Guard) -> None:
    cuda = torch.device("cuda", 0)

    def on_cpu(value: Any) -> Any:
        is_named = isinstance(value, str) and value.partition(":")[0] == "cuda"
        is_device = isinstance(value, torch.device) and value.type == "cuda"
        return "cpu" if is_named or is_device else value

    class OnCpu(torch.overrides.TorchFunctionMode):  # type: ignore[misc]
        def __torch_function__(
            self, function: Any, types: Any, arguments: Any = (), named: Any = None
        ) -> Any:
            named = dict(named or {})
            if function in (torch.Tensor.cuda, torch.Tensor.pin_memory):
                return arguments[0]
            if function in (torch.Tensor.to, torch._C._nn._parse_to):
                arguments = tuple(map(on_cpu, arguments))
            if "device" in named:
                named["device"] = "cpu" if type(named["device"]) is int else on_cpu(named["device"])
            named.pop("pin_memory", None)
            return function(*arguments, **named)

    def with_cpu(function: Callable[..., Any]) -> Callable[..., Any]:
        return lambda *arguments, **named: function(
            *map(on_cpu, arguments), **{key: on_cpu(value) for key, value in named.items()}
        )

    def within_mode(function: Callable[..., Any]) -> Callable[..., Any]:
        def wrapped(*arguments: object, **named: object) -> Any:
            with OnCpu():
                return function(*arguments, **named)

        return wrapped

    device = torch.Tensor.device
    torch.Tensor.device = property(
        lambda own: device.__get__(own) if is_called_by_torch() else cuda
    )
    torch.Tensor.is_cuda = property(lambda own: not is_called_by_torch())
    autocast = torch.autocast.__init__

    def autocast_on_cpu(
        own: Any, device_type: str, dtype: Any = None, *rest: Any, **named: Any
    ) -> None:
        usual = torch.float16 if device_type == "cuda" else None
        autocast(own, on_cpu(device_type), dtype or usual, *rest, **named)

    torch.autocast.__init__ = autocast_on_cpu
    torch.set_default_device = with_cpu(torch.set_default_device)
    torch.load = with_cpu(torch.load)
    # A mode is off inside a call that it has passed on, as `backward` is.
    backward = torch.autograd.function.BackwardCFunction
    for name in {"apply", "apply_boxed"} & vars(backward).keys():
        setattr(backward, name, within_mode(getattr(backward, name)))
    # These write from C++, where Python's audit hooks see nothing.
    torch.save = torch.serialization.save = guard.stopping(torch.save, "call torch.save")
    torch.jit.save = guard.stopping(torch.jit.save, "call torch.jit.save")
    OnCpu().__enter__()
