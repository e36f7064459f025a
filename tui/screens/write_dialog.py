"""Asking where to write a file, and before replacing one."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from os.path import expanduser
from pathlib import Path

from tui.engine.base.errors import InputError
from tui.engine.base.jobs import progress
from tui.engine.base.outputs import Outputs
from tui.screens.dialogs import Choice, Picker, confirm
from tui.screens.tab import Tab
from tui.views.spans import Row


class _PathDialog(Picker[Path]):
    KEYS = "↑ ↓ choose the form · enter write · escape close"
    PLACEHOLDER = "type a path, or take one of these in the current folder"

    def __init__(self, stem: str, endings: Mapping[str, str]) -> None:
        super().__init__("Write", [])
        self._stem, self._endings = stem, endings

    def choices_for(self, text: str) -> Sequence[Choice[Path]]:
        typed = text.strip()
        if not typed or typed.endswith("/"):
            typed += self._stem
        given = next((each for each in self._endings if typed.lower().endswith(each)), None)
        endings = reversed([*self._endings])
        names = {typed: given} if given else {typed + each: each for each in endings}
        paths = {name: Path(expanduser(name)) for name in names}  # noqa: PTH111
        return [
            Choice(Row([(name, "strong"), (f"  {self._endings[ending]}", "dim")]), paths[name])
            for name, ending in names.items()
        ]


def ask_to_write(
    tab: Tab,
    stem: str,
    endings: Mapping[str, str],
    write: Callable[[Path, Outputs], object],
    inputs: Iterable[Path] = (),
    then: Callable[[Path], object] = lambda path: None,
) -> None:
    """`endings` says what each holds. The writing is done off the screen's thread."""

    outputs = Outputs([*tab.bench.inputs, *tab.bench.baseline.inputs, *inputs])

    def start(path: Path) -> None:
        def work() -> object:
            progress(f"Writing {path.name}")
            return write(path, outputs)

        def written(_: object) -> None:
            tab.lens.say(f"Wrote {path}")
            then(path)

        tab.bench.tasks.start(f"write {path}", work, written)

    def chosen(path: Path | None) -> None:
        if path is None:
            return
        try:
            outputs.check(path)
        except InputError as error:
            tab.bench.tasks.fail(error)
            return
        if os.path.lexists(path):
            confirm(tab.app, f"{path} exists", "Keep it", "Replace it", partial(start, path))
        else:
            start(path)

    tab.app.push_screen(_PathDialog(stem, endings), chosen)
