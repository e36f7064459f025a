"""Writes one kernel's launch into the project's gpulens.toml, and keeps the rest of that file."""

import os
from pathlib import Path

import tomlkit

from tui.engine.base.errors import InputError
from tui.engine.base.files import read_text, real_path
from tui.engine.base.outputs import Outputs, edit_input
from tui.engine.model.launch import LaunchEntry
from tui.engine.project.launch_table import table_of
from tui.engine.project.settings_file import FILE_NAME, VERSION, find_project, root_of


def settings_file_for(source: Path) -> Path:
    return root_of(source) / FILE_NAME


def save_launch(source: Path, entry: LaunchEntry) -> Path:
    """Replace the table of that name. An entry that says nothing removes it."""
    file, project = settings_file_for(source), find_project(source)
    if os.path.lexists(file) and not (
        project and real_path(file).is_relative_to(real_path(file.parent))
    ):
        raise InputError(f"{file} is not this project's own, so it is not written to.")
    before = file.read_bytes() if project else b""
    document = tomlkit.parse(read_text(file) if project else f"version = {VERSION}\n")
    kernels = document.setdefault("kernels", tomlkit.table(is_super_table=True))
    kernels.pop(entry.glob, None)
    if values := table_of(entry.facts):
        if "args" in values:
            arguments, values["args"] = values["args"], tomlkit.inline_table()
            values["args"].update(arguments)
        kernels[entry.glob] = values
    if project:
        edit_input(file, before, tomlkit.dumps(document).encode())
    else:
        Outputs([source]).write(file, tomlkit.dumps(document))
    return file
