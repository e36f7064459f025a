"""The demo's line of hints, which leads from the trace to a fix that is checked."""

from enum import Enum

from tui.state.workbench import Workbench

KERNEL = "sgemm_cramped"


class Stage(Enum):
    """The key that goes on from it, and what it says. The key stands in backquotes."""

    LOADING = "", "Demo: the samples are being compiled. This takes a few seconds, once."
    ASTRAY = "8", "Demo: `8` returns to the trace, where the walk-through starts."
    OTHER_ROW = "up", f"Demo: put the cursor on {KERNEL}, with `↑` and `↓`, and press `Enter`."
    TRACE = "enter", "Demo 1/5: one kernel takes most of each step. `Enter` opens its code."
    CODE = "1", "Demo 2/5: this is its costliest line. `1` says why, and what a fix gains."
    FINDING = "t", "Demo 3/5: `t` tries the fix on a copy; `r` then checks it, and `w` writes it."
    FIXED = "7", "Demo 4/5: it was rebuilt as it was saved. `7` compares the old and the new."
    DONE = "", "Demo 5/5: done. `]` goes to the next kernel, and `o` opens your own files."

    def __init__(self, key: str, hint: str) -> None:
        self.key, self.hint = key, hint


def stage_of(bench: Workbench, tab: str, is_on_kernel: bool) -> Stage:
    """`is_on_kernel` tells whether Enter in the trace would open a kernel."""
    kernel = next((kernel for kernel in bench.kernels if kernel.name == KERNEL), None)
    if kernel is None:
        return Stage.LOADING if bench.loading else Stage.DONE
    if not kernel.resources.spill_store_bytes:
        return Stage.FIXED if tab != "Compare" and bench.selected is kernel else Stage.DONE
    if tab == "Trace":
        return Stage.TRACE if is_on_kernel and bench.selected is kernel else Stage.OTHER_ROW
    stages = {"Code": Stage.CODE, "Findings": Stage.FINDING} if bench.selected is kernel else {}
    return stages.get(tab, Stage.ASTRAY)
