"""The flags of a file's build system, which one side of a comparison can borrow from the other."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from tui.engine.project.twins import Twin
from tui.engine.toolchain.compile_commands import Recorded, recorded_flags
from tui.engine.toolchain.extension_flags import extension_flags
from tui.engine.toolchain.flags import FOLDERS, LATE_FOLDER, PRE_INCLUDE, Setting

FALLBACK = "the other side"  # the origin of a folder that is searched after this side's own


def build_system_flags(source: Path, twin: Twin | None) -> Recorded:
    """Take compile_commands.json's, else setup.py's. A side that has its own keeps them."""
    found = Recorded([], {})
    for flags_of in (recorded_flags, extension_flags):
        commands, stamps = flags_of(source)
        found.stamps.update(stamps)
        if twin and not commands:
            commands = [[*adopted(c, twin)] for c in flags_of(_model_for(source, twin)).commands]
        elif twin and twin.is_copy:
            commands = [[*adopted(command, twin)] for command in commands]
        if commands:
            return found._replace(commands=commands)
    return found


def _model_for(source: Path, twin: Twin) -> Path:
    """A file that the other side lacks is built as its neighbours are, as a header is."""
    other = twin.counterpart(source)
    return other if os.path.exists(other) else other.with_suffix(".cuh")


def adopted(settings: Iterable[Setting], twin: Twin) -> Iterator[Setting]:
    """Lead the paths that point into the other side to this side's headers."""
    for setting in settings:
        path = Path(setting.value or "")
        is_path = setting.name in (*FOLDERS, PRE_INCLUDE) and path.is_absolute()
        if not is_path or (own := twin.adopted(path)) == path:
            yield setting
            continue
        yield replace(setting, value=str(own))
        if setting.name in FOLDERS and not twin.is_copy:  # for the headers that a build generates
            yield replace(setting, name=LATE_FOLDER, origin=FALLBACK)
