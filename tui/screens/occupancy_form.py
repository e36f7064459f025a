"""The Occupancy tab's fields: the kernel's own values, under whatever the user has changed."""

from collections.abc import Mapping
from dataclasses import replace

from tui.engine.base.errors import InputError
from tui.engine.base.units import BadValueError
from tui.engine.gpu.amd import is_amd_name
from tui.engine.gpu.table import Device
from tui.engine.gpu.vendors import any_device
from tui.engine.model import Kernel
from tui.engine.occupancy.field_steps import stepped
from tui.engine.occupancy.fields import (
    FIELDS,
    OF_AMD,
    OF_NVIDIA,
    Case,
    FieldErrors,
    label_of,
    parse_case,
)
from tui.engine.occupancy.of_kernel import LAUNCH_FIELDS, own_values
from tui.engine.occupancy.phrases import unit_of
from tui.state.workbench import Workbench
from tui.views.spans import Row
from tui.widgets.field_list import FieldList


class Form(FieldList):
    LABEL_WIDTH, VALUE_WIDTH = 21, 7

    def __init__(self, bench: Workbench) -> None:
        super().__init__(id="form")
        self._bench = bench
        self.installed: Device | None = None
        self.case: Case | None = None
        self.errors: Mapping[str, BadValueError] = {}
        self._own = own_values(None, None)
        self._kernel: Kernel | None = None
        self._machine_edits: dict[str, str] = {}  # stay for every kernel
        self._code_edits: dict[str, str] = {}  # go when the code changes
        self._is_amd = False
        self._names = self._shown("")
        self.cursor = self._names.index("threads")

    @property
    def field(self) -> str:
        return self._names[self.cursor]

    def label(self, name: str) -> str:
        return label_of(name, self._is_amd)

    @property
    def unrecorded(self) -> list[str]:
        """The labels of the fields that the file does not fill, and nor has the user."""
        return [self.label(n) for n in self.errors if not (self.text(n) or n in self._edits(n))]

    def _edits(self, name: str) -> dict[str, str]:
        if name in LAUNCH_FIELDS:
            return self._bench.launch_of(self._kernel)
        return self._machine_edits if name in ("cc", "cuda") else self._code_edits

    def text(self, name: str) -> str:
        return self._edits(name).get(name, self._own[name].text)

    def enter(self, name: str, text: str, confirms: bool = False) -> None:
        """Set a field. An assumed value that is confirmed counts as entered."""
        own = self._own[name]
        if text == own.text and not (confirms and own.is_assumed):
            self._edits(name).pop(name, None)
        else:
            self._edits(name)[name] = text

    def reset(self) -> None:
        for name in FIELDS:
            self._edits(name).clear()

    def recalculate(self) -> None:
        if self._kernel is not self._bench.selected:
            self._kernel, self._code_edits = self._bench.selected, {}
        self._own = own_values(self._kernel, self._bench.analysis, self.installed)
        try:
            texts = {name: self.text(name) for name in FIELDS}
            variant = self._kernel.triton if self._kernel else None
            stages = (variant.num_stages or 1) if variant else None
            case = parse_case(texts, self.installed)
            self.case = replace(case, triton_stages=stages, spills=self._spills(case))
            self.errors = {}
        except FieldErrors as error:
            self.case, self.errors = None, error.errors
        field, self._is_amd = self.field, is_amd_name(self.text("cc"))
        self._names = self._shown(field)
        self.cursor = self._names.index(field if field in self._names else "threads")
        self.show(len(self._names), self._row)

    def _spills(self, case: Case) -> bool:
        holder = self._bench.analysis or self._kernel
        if not (holder and holder.resources.spill_store_bytes):
            return False
        return case.occupancy.usage.registers <= (holder.resources.registers or 0)

    def _shown(self, current: str) -> list[str]:
        """List the fields that the GPU has. Virtual resources are of Blackwell alone."""
        has_virtual = self.text("virtual") != "0" or current == "virtual"
        has_virtual |= bool(self.case and self.case.device.capability.virtual_resources)
        hidden = OF_NVIDIA if self._is_amd else (*OF_AMD, *(() if has_virtual else ("virtual",)))
        return [name for name in FIELDS if name not in hidden or name in self.errors]

    def stepped(self, steps: int) -> str:
        try:
            device = self.case.device if self.case else any_device(self.text("cc"))
        except InputError:
            device = any_device("9.0")
        blocks = self.case.occupancy.blocks if self.case else 0
        return stepped(self.field, self.text(self.field), steps, device, blocks)

    def action_change(self, steps: int) -> None:
        self.enter(self.field, self.stepped(steps))
        self.when_moved(self)

    def _row(self, index: int) -> Row:
        name, case = self._names[index], self.case
        own, text, is_edited = self._own[name], self.text(name), name in self._edits(name)
        note, role = own.origin, "warning" if own.is_assumed else "dim"
        if name in self.errors and (is_edited or not own.origin):
            note, role = f"✗ {self.errors[name].fault}", "error"
        elif name in self.errors:
            note, role = f"✗ {own.origin}", "error"
        elif name == "cuda" and case and case.cuda_problem:
            note, role = f"✗ lacks {case.device.capability.arch}", "warning"
        elif name == "cc" and case and case.device.gpu:
            capability, _, count = case.device
            note, role = f"{capability.name}, {count} {unit_of(capability)}s", "dim"
        elif is_edited:
            note, role = f"was {own.text}" if own.text not in ("", text) else "entered", "dim"
        label = f"{self.label(name):<{self.LABEL_WIDTH}}"
        value = f"{text.removeprefix('NVIDIA '):<{self.VALUE_WIDTH}} "
        return Row([(value, "good" if is_edited else "strong"), (note, role)], [(label, "")])
