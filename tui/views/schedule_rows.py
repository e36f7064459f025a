"""An instruction's stall count and scoreboards, as columns and in words."""

from collections.abc import Sequence

from tui.engine.base.words import counted, listed
from tui.engine.model import Instruction, Schedule
from tui.views.spans import Span

LEGEND = "scoreboards, stall"
KEY = "←2 waits for scoreboard 2; W2, R2 set it (write, read); 4c stalls 4 cycles."
NO_ENCODINGS = "No stall counts: this input has no encodings. Open its source or binary too."
NOT_NVIDIA = "AMD code has no control bits: its waits are instructions, such as s_waitcnt."
_LONG_STALL = 8  # cycles


class ScheduleColumns:
    """Columns as wide as the kernel needs, and no wider."""

    def __init__(self, instructions: Sequence[Instruction]) -> None:
        schedules = {instruction.schedule for instruction in instructions if instruction.schedule}
        self.is_known = bool(schedules)
        self._waits = max((len(_waits(schedule)) for schedule in schedules), default=0)
        self._sets = max((len(_sets(schedule)) for schedule in schedules), default=0)

    def spans(self, schedule: Schedule | None) -> list[Span]:
        if schedule is None:
            return []
        return [
            (f" {_waits(schedule):>{self._waits}}", "warning"),
            (f" {_sets(schedule):<{self._sets}}", "info"),
            (f" {schedule.stall:>2}c", "strong" if schedule.stall >= _LONG_STALL else ""),
        ]


def _waits(schedule: Schedule) -> str:
    return f"←{''.join(map(str, schedule.waits))}" if schedule.waits else ""


def _sets(schedule: Schedule) -> str:
    held = {"W": schedule.write_scoreboard, "R": schedule.read_scoreboard}
    return "".join(f"{kind}{number}" for kind, number in held.items() if number is not None)


def described(schedule: Schedule) -> str:
    steps = []
    if waits := schedule.waits:
        noun = "scoreboards" if waits[1:] else "scoreboard"
        steps.append(f"waits for {noun} {listed(map(str, waits))}")
    if schedule.write_scoreboard is not None:
        steps.append(f"sets scoreboard {schedule.write_scoreboard} until its result is written")
    if schedule.read_scoreboard is not None:
        steps.append(f"sets scoreboard {schedule.read_scoreboard} until its sources are read")
    return "; ".join([*steps, f"stalls {counted(schedule.stall, 'cycle')}"])
