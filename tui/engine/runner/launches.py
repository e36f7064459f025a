"""One launch of a case, from loading its code to having its buffers back."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from operator import methodcaller
from typing import Any

from tui.engine.base.errors import InputError
from tui.engine.base.jobs import progress
from tui.engine.base.words import capitalised
from tui.engine.base.worker import SilenceError
from tui.engine.devices.emulator import NotEmulatedError
from tui.engine.devices.emulator.places import location_of
from tui.engine.devices.launch import (
    Argument,
    Buffers,
    Launched,
    Probe,
    Shape,
    Sighting,
    ThreadOrder,
)
from tui.engine.model import Location
from tui.engine.runner import journal
from tui.engine.runner.builds import Compiled
from tui.engine.runner.hazards import Hazard, distinct, hazards_of
from tui.engine.runner.session import Session
from tui.engine.spec.cases import Order, Stage
from tui.engine.spec.orders import blocks_in
from tui.engine.spec.plan import Plan

# The emulator reports its own timeout, in CPU time, of which a busy machine gives it little.
_PATIENCE, _GRACE_S = 20, 30
_WHY_STUCK = ": the emulator is far slower than a GPU, and starts no block before the last ends."
_ON_A_GPU = "The emulator, or compute-sanitizer, names the thread and the line."


class Failure(Exception):
    """The kernel is at fault, where an InputError is the spec or the machine."""

    def __init__(
        self, message: str, location: Location | None = None, is_timeout: bool = False
    ) -> None:
        super().__init__(message)
        self.location, self.is_timeout = location, is_timeout


class TooSlowError(InputError):
    """The kernel was still getting on when its time ran out, which says nothing against it."""


@dataclass(eq=False)
class Launches:
    session: Session
    plan: Plan
    built: Compiled
    printed: str = ""  # these four are of the last one
    atomic_order: int = 0
    seconds: float = 0
    doubts: Sequence[Sighting] = ()
    hazards: list[Hazard] = field(default_factory=list)  # of all so far
    _sighted: set[object] = field(default_factory=set)
    undefined: str = ""  # why the emulator's result may not be a GPU's

    def call(self, method: str, *arguments: object, within_s: float = 120) -> Any:
        child = self.session.worker_for(self.plan.case).within(within_s)
        return child.call(methodcaller(method, *arguments))

    @cached_property
    def image(self) -> bytes | str:
        variables = [each.symbol for each in self.plan.arguments if each.symbol]
        with self.session.journal.span("build"):
            return self.session.image(self.built, variables)

    @property
    def has_hazards(self) -> bool:
        return any(hazard.severity == "error" for hazard in self.hazards)

    @property
    def limit_for_more_s(self) -> float:
        """The time to allow another launch like the last, so that one that hangs costs little."""
        return min(max(2, 30 * self.seconds), 4 * self.plan.case.timeout_s)

    def add_hazards(self, sightings: Sequence[Sighting]) -> None:
        new = [found for found in sightings if (found.kind, found.places) not in self._sighted]
        self._sighted.update((found.kind, found.places) for found in new)
        if new and isinstance(self.image, str):
            self.hazards = distinct([*self.hazards, *hazards_of(self.image, new)])

    def _shape(self) -> Shape:
        shape, most = self.plan.shape, self.plan.case.imitate.blocks_per_sm
        if not (most and self.session.gpu):
            return shape
        static = self.built.kernel.resources.shared_bytes or 0
        return replace(shape, shared_bytes=self.call("shared_for", shape, static, most))

    def run(
        self,
        blocks: Order = "linear",
        threads: ThreadOrder = "forward",
        timeout_s: float | None = None,
        arguments: Sequence[Argument] | None = None,
        at: Callable[[Stage, Buffers], object] = lambda stage, buffers: None,
        probe: Probe | None = None,
    ) -> Buffers:
        """`at` is called after loading and uploading, before the launch, and after downloading."""
        span, case, image = self.session.journal.span, self.plan.case, self.image
        order = blocks_in(blocks, self.plan.shape.grid, self.plan.spec.path.parent)
        progress(f"{self.session.stage}Running {case.name}")
        with span("load"):
            self.call("load", image, self.built.kernel.symbol)
        at("load", {})
        with span("upload"):
            self.call("upload", arguments or self.plan.arguments)
        at("upload", {})
        self.shape = self._shape()
        at("launch", {})
        if not self.session.gpu:
            self.call("set_probe", probe or Probe("everything" if case.races else "all but races"))
        self._launch(order, threads, timeout_s or case.timeout_s, is_probe=probe is not None)
        with span("download"):
            after: Buffers = self.call("download")
        at("download", after)
        return after

    def _launch(self, order: object, threads: ThreadOrder, limit_s: float, is_probe: bool) -> None:
        log, is_gpu = self.session.journal, self.session.gpu is not None
        track, long_s = (
            journal.HOST if is_gpu else journal.EMULATOR,
            self.plan.case.debug.long_launch_ms / 1000,
        )
        began_s, within_s = log.now_s, limit_s if is_gpu else _PATIENCE * limit_s + _GRACE_S
        try:
            with log.span(f"launch {self.built.kernel.name}", track, long_s):
                done: Launched = self.call(
                    "launch", self.shape, order, threads, limit_s, within_s=within_s
                )
        except SilenceError:
            done = Launched("the kernel was still running", "timeout")
        except InputError as error:
            self.session.end_worker()
            raise Failure(str(error)) from error
        self.seconds, self.printed = log.now_s - began_s, done.printed
        self.doubts, self.atomic_order = done.doubts, done.atomic_order
        self.add_hazards(() if is_probe else done.hazards)
        if done.undefined and not (self.undefined or is_probe):
            at = f", at {place}," if (place := self._place([done.undefined_place])) else ""
            self.undefined = f"{done.undefined}{at} gave the CPU's result, and not a GPU's."
        if done.kind != "done":
            if not done.is_intact:
                self.session.end_worker()
            raise self._failure(done, limit_s)

    def _place(self, offsets: Sequence[int]) -> Location | None:
        return location_of(self.image, offsets) if isinstance(self.image, str) else None

    def _failure(self, done: Launched, limit_s: float) -> Exception:
        place = self._place(done.places)
        at, text = f", at {place}" if place else "", capitalised(done.fault)
        if done.kind == "unsupported":
            error = NotEmulatedError(f"The emulator cannot run this: {done.fault}{at}.")
            error.location = place
            return error
        if done.kind == "slow":
            return TooSlowError(
                f"The emulator is too slow for this launch: it had finished {done.fault} after "
                f"{limit_s:g} s, and was still going. Make the case smaller, or raise timeout_s."
            )
        if done.kind == "timeout":
            why = "If the loop is not endless, raise timeout_s"
            why += "." if self.session.gpu else _WHY_STUCK
            return Failure(
                f"The launch timed out after {limit_s:g} s: {done.fault}{at}. {why}", place, True
            )
        return Failure(f"{text}{at}." + (f" {_ON_A_GPU}" if self.session.gpu else ""), place)
