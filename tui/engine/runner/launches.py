"""One launch of a case, from loading its code to having its buffers back."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from operator import methodcaller
from pathlib import Path
from typing import Any

from tui.engine.base.errors import InputError
from tui.engine.base.jobs import progress
from tui.engine.base.words import capitalised
from tui.engine.base.worker import SilenceError
from tui.engine.devices.emulator import NotEmulatedError
from tui.engine.devices.emulator.libraries import location_of
from tui.engine.devices.launch import Argument, Buffers, Launched, Shape, ThreadOrder
from tui.engine.model import Location
from tui.engine.runner import journal
from tui.engine.runner.builds import Compiled
from tui.engine.runner.session import Session
from tui.engine.spec.cases import Order, Stage
from tui.engine.spec.orders import blocks_in
from tui.engine.spec.plan import Plan

_GRACE_S = 5  # for the emulator to report its own timeout
_ON_A_GPU = "The emulator, or compute-sanitizer, names the thread and the line."


class Failure(Exception):
    """The kernel is at fault, where an InputError is the spec or the machine."""

    def __init__(
        self, message: str, location: Location | None = None, is_timeout: bool = False
    ) -> None:
        super().__init__(message)
        self.location, self.is_timeout = location, is_timeout


@dataclass(eq=False)
class Launches:
    session: Session
    plan: Plan
    built: Compiled
    printed: str = ""  # these two are of the last one
    seconds: float = 0
    hazard: tuple[str, Sequence[int]] = ("", ())
    undefined: str = ""  # why the emulator's result may not be a GPU's

    def call(self, method: str, *arguments: object, within_s: float = 120) -> Any:
        child = self.session.worker_for(self.plan.case).within(within_s)
        return child.call(methodcaller(method, *arguments))

    @cached_property
    def image(self) -> bytes | str:
        variables = [each.symbol for each in self.plan.arguments if each.symbol]
        with self.session.journal.span("build"):
            return self.session.image(self.built, variables)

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
        self._launch(order, threads, timeout_s or case.timeout_s)
        with span("download"):
            after: Buffers = self.call("download")
        at("download", after)
        return after

    def _launch(self, order: object, threads: ThreadOrder, limit_s: float) -> None:
        log, is_gpu = self.session.journal, self.session.gpu is not None
        track, long_s = (
            journal.HOST if is_gpu else journal.EMULATOR,
            self.plan.case.debug.long_launch_ms / 1000,
        )
        began_s, within_s = log.now_s, limit_s if is_gpu else limit_s + _GRACE_S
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
        if done.hazard and not any(self.hazard[1][1:]):  # one with both places tells more
            self.hazard = done.hazard, done.hazard_places
        if done.undefined and not self.undefined:
            at = f", at {place}," if (place := self._place([done.undefined_place])) else ""
            self.undefined = f"{done.undefined}{at} gave the CPU's result, and not a GPU's."
        if done.kind != "done":
            self.session.end_worker()
            raise self._failure(done, limit_s)

    def _place(self, offsets: Sequence[int]) -> Location | None:
        return location_of(Path(self.image), offsets) if isinstance(self.image, str) else None

    def _failure(self, done: Launched, limit_s: float) -> Exception:
        place = self._place(done.places)
        at, text = f", at {place}" if place else "", capitalised(done.fault)
        if done.kind == "unsupported":
            return NotEmulatedError(f"The emulator cannot run this: {done.fault}{at}.")
        if done.kind == "timeout":
            why = "If the loop is not endless, raise timeout_s"
            why += "." if self.session.gpu else ": the emulator is far slower than a GPU."
            return Failure(
                f"The launch timed out after {limit_s:g} s: {done.fault}{at}. {why}", place, True
            )
        return Failure(f"{text}{at}." + (f" {_ON_A_GPU}" if self.session.gpu else ""), place)

    def explained_hazard(self) -> tuple[str, Location | None]:
        """The first doubtful read of shared memory in any launch so far, if there was one."""
        text, offsets = self.hazard
        places = [self._place([each]) for each in offsets]
        return text and f"{text.format(*(f' at {e}' if e else '' for e in places))}.", next(
            iter(places), None
        )
