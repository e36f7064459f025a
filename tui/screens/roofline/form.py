"""The tab's five forms, one at a time, and what is entered in each."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from tui.engine.base.errors import InputError
from tui.engine.model.architecture import Gpu
from tui.engine.model.roofline import Processor, Roofline
from tui.engine.roofline.gables import EXAMPLE, Model
from tui.engine.roofline.placement import Placed
from tui.engine.roofline.settings import Settings
from tui.screens.roofline import fields
from tui.screens.roofline.fields import Field
from tui.views.spans import Row
from tui.widgets.field_list import FieldList

CPU, GPU, MIXER, MODEL, POINT = KINDS = ("CPU", "GPU", "Mixer", "Model", "Point")
_KIND = Field("", "Form", KINDS, str, "`←` `→` choose CPU, GPU, Mixer, Model or Point.")


class Form(FieldList):
    LABEL_WIDTH, VALUE_WIDTH = 11, 13

    def __init__(self, cpus: int) -> None:
        super().__init__(id="settings")
        self.kind = CPU
        self.gpus: Sequence[Gpu] = ()
        self.result: Roofline | None = None  # whose roofs a point can name
        self.start = EXAMPLE  # what the model is until it is edited
        self._cpus = cpus
        self._edits: dict[str, dict[str, str]] = defaultdict(dict)

    def _fields(self, kind: str) -> list[Field]:
        addresses = [gpu.address for gpu in self.gpus]
        if kind == MODEL:
            count = self._edits[MODEL].get("count", "").strip()
            known = int(count) if count in list("12345678") else len(self.start.processors)
            return fields.model_fields(self.start, known)
        if kind == POINT:
            return fields.point_fields(self.result)
        if kind == MIXER:
            return fields.mixer_fields(self._cpus, addresses)
        return fields.gpu_fields(addresses) if kind == GPU else fields.cpu_fields(self._cpus)

    @property
    def field(self) -> Field:
        rows = [_KIND, *self._fields(self.kind)]
        return rows[min(self.cursor, len(rows) - 1)]

    def text(self, field: Field) -> str:
        return self.kind if field is _KIND else self._edits[self.kind].get(field.key, field.own)

    def enter(self, field: Field, text: str) -> None:
        if field is _KIND:
            self.kind = text
        elif text == field.own:
            self._edits[self.kind].pop(field.key, None)
        else:
            self._edits[self.kind][field.key] = text

    def choose_gpu(self, gpu: Gpu) -> None:
        for kind in (GPU, MIXER):
            self._edits[kind]["gpu"] = gpu.address

    def reset(self, kind: str) -> None:
        self._edits[kind].clear()

    def stepped(self, count: int) -> str:
        """Step the field. From a typed value, the first step is to the nearest listed one."""
        field = self.field
        steps, text = list(field.steps), self.text(field)
        if len(steps) == 1:
            return text
        if text not in steps:
            with suppress(InputError, TypeError):
                value = field.parse(text)
                place = sum(
                    each in (fields.AUTO, "sweep") or field.parse(each) < value for each in steps
                )
                steps.insert(place, text)
        at = (steps.index(text) if text in steps else 0) + count
        return steps[
            at % len(steps) if len(steps) <= len(KINDS) else min(max(at, 0), len(steps) - 1)
        ]

    def action_change(self, steps: int) -> None:
        self.enter(self.field, self.stepped(steps))
        self.when_moved(self)

    def _values(self, kind: str) -> dict[str, Any]:
        values = {}
        for field in self._fields(kind):
            try:
                values[field.key] = field.parse(self._edits[kind].get(field.key, field.own))
            except InputError as error:
                raise InputError(f"{field.label}: {error}") from error
        return values

    def settings(self) -> tuple[Gpu | None, Settings]:
        values = self._values(self.kind)
        address = values.pop("gpu", None)
        return next((gpu for gpu in self.gpus if gpu.address == address), None), Settings(**values)

    def model(self) -> Model:
        values = self._values(MODEL)
        names = fields.processor_names(self.start, values["count"])
        processors = (
            Processor(
                name, *(values[f"{key}{at}"] for key in ("peak", "link", "intensity", "memory"))
            )
            for at, name in enumerate(names)
        )
        shares = [values[f"share{at}"] for at in range(1, len(names))]
        return Model(tuple(processors), (max(1 - sum(shares), 0), *shares), values["bandwidth"])

    def take_best_shares(self) -> None:
        for at, share in enumerate(self.model().best().shares[1:], 1):
            self._edits[MODEL][f"share{at}"] = f"{share:.4f}".rstrip("0").rstrip(".")

    def placed(self) -> Placed | None:
        values = self._values(POINT)
        return (
            Placed("point", **values)
            if all(map(values.get, ("flops", "bytes", "seconds")))
            else None
        )

    @property
    def problem(self) -> str | None:
        try:
            self.model() if self.kind == MODEL else self._values(self.kind)
        except InputError as error:
            return str(error)
        return None

    def redraw(self) -> None:
        rows = [self._row(each) for each in (_KIND, *self._fields(self.kind))]
        self.set_title("Measure" if self.kind in (CPU, GPU, MIXER) else "Calculate")
        self.show(len(rows), rows.__getitem__)

    def _row(self, field: Field) -> Row:
        text, label = self.text(field), (f"{field.label:<{self.LABEL_WIDTH}}", "")
        if field is _KIND:
            return Row(
                [(f"◂ {text} ▸", "info")],
                [label],
                [(f"{KINDS.index(text) + 1}/{len(KINDS)}", "dim")],
            )
        try:
            field.parse(text)
        except InputError:
            return Row([(text, "error")], [label], [("✗", "error")])
        return Row([(text or "-", "strong" if text == field.own else "good")], [label])
