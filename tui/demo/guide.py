"""The demo's line of hints, which leads from the trace to a fix that is checked."""

from enum import Enum
from typing import TYPE_CHECKING, cast

from tui.screens.tab import Tab
from tui.state.workbench import Workbench
from tui.views.spans import Row

if TYPE_CHECKING:
    from tui.screens.trace import TraceTab

KERNEL = "sgemm_cramped"


class Stage(Enum):
    """The key that goes on from it, and what it says. The key stands in backquotes."""

    LOADING = "", "Demo: the samples are being compiled. This takes a few seconds, once."
    ASTRAY = "8", "Demo: `8` returns to the trace, where the walk-through starts."
    OTHER_ROW = "up", f"Demo: put the cursor on {KERNEL}, with `↑` and `↓`, and press `Enter`."
    TRACE = "enter", "Demo 1/5: one kernel takes most of each step. `Enter` opens its code."
    CODE = "1", "Demo 2/5: this is its costliest line. `1` has the finding, and a fix's gain."
    FINDING = "t", "Demo 3/5: `t` tries the fix on a copy; `r` then checks it, and `w` writes it."
    FIXED = "7", "Demo 4/5: it was rebuilt as it was saved. `7` compares the old and the new."
    DONE = "", "Demo 5/5: done. `]` goes to the next kernel, and `o` opens your own files."

    def __init__(self, key: str, hint: str) -> None:
        self.key, self.hint = key, hint

    @property
    def row(self) -> Row:
        parts = enumerate(self.hint.split("`"))
        return Row([(text, "match" if at % 2 else "strong") for at, text in parts], [(" ", "")])


def stage_of(bench: Workbench, name: str, tab: Tab) -> Stage:
    kernel = next((k for k in bench.kernels if k.name == KERNEL), None)
    if kernel is None:
        return Stage.LOADING if bench.loading else Stage.DONE
    if not kernel.resources.spill_store_bytes:
        return Stage.FIXED if name != "Compare" and bench.selected is kernel else Stage.DONE
    if name == "Trace":
        launch = cast("TraceTab", tab).launch_at_cursor
        return Stage.TRACE if launch and launch.name == KERNEL else Stage.OTHER_ROW
    stages = {"Code": Stage.CODE, "Findings": Stage.FINDING} if bench.selected is kernel else {}
    return stages.get(name, Stage.ASTRAY)
