"""Recording a command's Triton launches, and keeping them for the files that define the kernels."""

import hashlib
import io
import json
import os
import subprocess
import sys
import zipfile
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import msgspec

from tui.engine.base.errors import InputError
from tui.engine.base.files import Scratch, real_path
from tui.engine.base.outputs import store, store_folder
from tui.engine.toolchain.triton.bundle import VERSION, Bundle, Entry, Manifest, gathered
from tui.engine.toolchain.triton.pythons import GUEST, search_path
from tui.guest.capturing import VARIABLE
from tui.guest.unsaved import SKIPPED, STOPPED

SUFFIX = ".capture"


class Captured(NamedTuple):
    bundle: Bundle
    status: int  # of the command
    has_skipped: bool  # a launch, for want of a GPU
    stopped_before: str  # what it was about to do, if it was ended for that
    has_foreign: bool  # launches, for a GPU that is neither NVIDIA's nor AMD's


def capture(command: Sequence[str], absent_gpu: Mapping[str, object] | None) -> Captured:
    """The command keeps the terminal, but its output goes to standard error."""
    scratch = Scratch()
    folder = real_path(scratch.path)
    for name in ("entries", "tmp"):
        (folder / name).mkdir()
    (folder / "request.json").write_text(json.dumps({"gpu": absent_gpu}))
    variables = {
        VARIABLE: str(folder),
        "PYTHONPATH": os.pathsep.join([str(GUEST / "site"), *search_path()]),
        "TRITON_INTERPRET": "0",
        # An entry that another copy of a file left would name that copy's lines.
        "TRITON_CACHE_DIR": str(folder / "cache"),
    }
    if absent_gpu:
        variables |= {"TMPDIR": str(folder / "tmp"), "CUDA_VISIBLE_DEVICES": ""}
    status = _run(command, variables)
    found = sorted((folder / "entries").iterdir(), key=lambda e: [*map(int, e.name.split("-"))])
    stopped = (folder / STOPPED).read_text() if (folder / STOPPED).exists() else ""
    manifest = Manifest(has_run=absent_gpu is None, is_cut_short=bool(status or stopped))
    bundle = gathered(found, manifest)
    flags = (folder / SKIPPED).exists(), stopped, (folder / "foreign").exists()
    return Captured(bundle, status, *flags)


def _run(command: Sequence[str], variables: Mapping[str, str]) -> int:
    sys.stderr.flush()
    try:
        child = subprocess.Popen(command, env={**os.environ, **variables}, stdout=2)
    except OSError as error:
        raise InputError(f"Cannot run {command[0]}: {error.strerror}.") from error
    try:
        with suppress(KeyboardInterrupt):  # it has had that too, and what it recorded is kept
            return child.wait()
        return child.wait()
    finally:
        child.kill()


def packed(bundle: Bundle) -> bytes:
    """The manifest comes first, which is how a capture is recognised."""
    with zipfile.ZipFile(content := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, member in bundle.members.items():
            archive.writestr(name, member)
    return content.getvalue()


def launches_file(source: Path | str) -> Path:
    digest = hashlib.sha256(os.fsencode(real_path(source))).hexdigest()[:32]
    return store_folder("data") / "launches" / f"{digest}.json"


def remember(manifest: Manifest) -> None:
    """Replace the launches of the functions that it has, and keep those of the others.

    A command that ended early only adds to a function's, unless its parameters have changed.
    """
    for file in {entry.file for entry in manifest.entries}:
        own = [entry for entry in manifest.entries if entry.file == file]
        old = remembered(Path(file))
        kept = [e for e in old if not any(_replaces(new, e, manifest.is_cut_short) for new in own)]
        store(launches_file(file), msgspec.json.encode(Manifest(entries=[*kept, *own])))


def _replaces(new: Entry, old: Entry, is_cut_short: bool) -> bool:
    is_another_launch = new.values.keys() == old.values.keys() and new.values != old.values
    return new.function == old.function and not (is_cut_short and is_another_launch)


def remembered(source: Path) -> list[Entry]:
    with suppress(OSError, msgspec.DecodeError):
        manifest = msgspec.json.decode(launches_file(source).read_bytes(), type=Manifest)
        return manifest.entries if manifest.version == VERSION else []
    return []
