"""One launch of a Triton kernel."""

import json
from collections.abc import Callable, Iterator, Sequence
from math import prod

import numpy as np

from tui.engine.base.errors import InputError
from tui.engine.base.files import Scratch, real_path
from tui.engine.base.jobs import progress
from tui.engine.base.words import capitalised
from tui.engine.devices.emulator import NotEmulatedError
from tui.engine.devices.launch import Argument, Buffers, Probe, ThreadOrder
from tui.engine.model import Location
from tui.engine.project.settings_file import root_of
from tui.engine.readers.triton.spec_calls import call_of, parameters_for
from tui.engine.runner import journal
from tui.engine.runner.launches import Failure, Launches
from tui.engine.runner.triton.builds import TritonCompiled
from tui.engine.spec.cases import Order, Stage
from tui.engine.spec.element_types import type_named
from tui.engine.spec.orders import blocks_in
from tui.engine.spec.plan import Plan
from tui.engine.toolchain.triton.pythons import described_gpu, run_guest, why_it_ended

_SCRATCH = "Triton's scratch memory"
_LOADING_S = 120  # beyond the launch's own limit
_MOST_PRINTED = 1 << 20
At = Callable[[Stage, Buffers], object]


def machine_arguments(
    built: TritonCompiled, plan: Plan, given: Sequence[Argument]
) -> Iterator[Argument]:
    """List what the cubin takes: no constexpr, nor a 1 that is compiled in, and scratch memory."""
    kernel, variant = built.kernel, built.kernel.triton
    assert variant
    if variant.num_ctas > 1 or variant.is_cooperative:
        raise InputError("gpulens launches no Triton kernel in clusters or as a cooperative grid.")
    by_name = {argument.name: argument for argument in given}
    own = {name: by_name[a.name] for name, a in parameters_for(plan.case, built.function).items()}
    others = {argument.name: argument.value for argument in kernel.arguments}
    for name, kind in variant.parameters:
        if name in own and "*" in kind:
            yield own[name]
        elif name and (name in own or name in others):
            value = own[name].values if name in own else np.array(others[name])
            yield Argument(name, "value", value.astype(type_named(kind)[0]))
        else:
            raise InputError(f"A spec cannot give `{kernel.symbol}` its parameter {name or kind}.")
    size = variant.scratch_bytes * prod(plan.shape.grid)
    for number in range(len(kernel.parameters or ()) - len(variant.parameters)):
        if size and not number:
            yield Argument(_SCRATCH, "buffer", np.zeros(size, np.uint8))
        else:
            yield Argument(f"{_SCRATCH} {number}", "value", np.array(0, np.uint64))


class TritonLaunches(Launches):
    built: TritonCompiled

    def run(
        self,
        blocks: Order = "linear",
        threads: ThreadOrder = "forward",
        timeout_s: float | None = None,
        arguments: Sequence[Argument] | None = None,
        at: At = lambda stage, buffers: None,
        probe: Probe | None = None,
    ) -> Buffers:
        given = arguments or self.plan.arguments
        if self.session.gpu is None:
            return self._interpreted(blocks, timeout_s or self.plan.case.timeout_s, given, at)
        if blocks != "linear":
            raise InputError(
                "A GPU runs Triton's programs in its own order. The emulator takes any."
            )
        passed = [*machine_arguments(self.built, self.plan, given)]
        after = super().run(blocks, threads, timeout_s, passed, at)
        return {name: values for name, values in after.items() if name != _SCRATCH}

    def _interpreted(
        self, blocks: Order, limit_s: float, given: Sequence[Argument], at: At
    ) -> Buffers:
        plan, built, log, scratch = self.plan, self.built, self.session.journal, Scratch()
        buffers = {own.name: own.values for own in given if own.binding == "buffer"}
        progress(f"{self.session.stage}Interpreting {plan.case.name}")
        at("load", {})
        for name, values in buffers.items():
            (scratch.path / f"{name}.bin").write_bytes(values.tobytes())
        at("upload", {})
        self.shape = plan.shape
        at("launch", {})
        order, file = (
            blocks_in(blocks, plan.shape.grid, plan.spec.path.parent),
            real_path(built.path),
        )
        parameters = parameters_for(plan.case, built.function)
        request = {
            **{"file": str(file), "root": str(root_of(file)), "out": str(scratch.path)},
            **{"name": built.function.name, "gpu": described_gpu(built.kernel.arch or "")},
            "given": call_of(plan.spec, plan.case, built.function).given,
            "buffers": {name: arg.name for name, arg in parameters.items() if arg.is_buffer},
            "grid": plan.shape.grid,
            "order": None if order is None else order.tolist(),
            "timeout_s": limit_s,
        }
        began_s, python = log.now_s, built.options.triton.python
        with log.span(f"launch {built.kernel.label}", journal.EMULATOR):
            variables, within_s = {"TRITON_INTERPRET": "1"}, limit_s + _LOADING_S
            outcome = run_guest("interpreting", request, scratch.path, python, variables, within_s)
        self.seconds, self.printed = log.now_s - began_s, outcome.output[:_MOST_PRINTED]
        if not (answer := scratch.path / "result.json").exists():
            raise InputError(f"Triton's interpreter ended: {why_it_ended(outcome)}")
        if (result := json.loads(answer.read_text()))["kind"] != "done":
            raise _failure_of(result, limit_s)
        after = {
            name: np.fromfile(scratch.path / f"{name}.bin", np.uint8)
            .view(old.dtype)
            .reshape(old.shape)
            for name, old in buffers.items()
        }
        at("download", after)
        return after


def _failure_of(result: dict[str, str], limit_s: float) -> Exception:
    place = Location(result["file"], int(result["line"])) if result["file"] else None
    text = result["message"].rstrip(".") + (f", at {place}" if place else "")
    if result["kind"] == "unsupported":
        return NotEmulatedError(f"Triton's interpreter cannot run this: {text}.")
    if result["kind"] == "timeout":
        advice = "If it is not endless, raise timeout_s: the interpreter is far slower than a GPU."
        return Failure(f"The launch timed out after {limit_s:g} s: {text}. {advice}", place, True)
    return Failure(f"{capitalised(text)}.", place)
