"""Compiled variants with their launches, as the cache keeps them and as a capture stores them."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct

from tui.guest.file_names import DESCRIPTION

VERSION = 1
MANIFEST = "gpulens-triton.json"
FORMS = ("cubin", "ttgir", "ptx", "json")
Side = Annotated[int, Meta(ge=0, lt=2**31)]


class Failure(Struct, frozen=True):
    message: str
    file: str | None = None
    line: int | None = None


class Entry(Struct, frozen=True):
    """One variant. It is stored as it is, so a field can only be added."""

    function: str
    file: str
    values: dict[str, Any]  # of its parameters and Triton's options
    constexprs: list[str]
    tuned: list[str] = []
    grid: list[Side] = []  # where it was captured
    kernel: int = 0  # these two number what was asked for
    launch: int = 0
    is_assumed: bool = False  # its configuration, as Inductor's choice could not be had
    failure: Failure | None = None


class Problem(Struct, frozen=True):
    """Why a kernel has no variants."""

    kernel: int
    missing: list[str] = []
    failure: Failure | None = None


class Manifest(Struct, frozen=True):
    version: int = VERSION
    triton: str = ""
    sources: dict[str, str] = {}  # the texts that were compiled, by path
    entries: list[Entry] = []
    problems: list[Problem] = []
    has_run: bool = False  # a capture's kernels, on a GPU
    is_cut_short: bool = False  # its command failed or was ended, so may have had more to launch
    reads: list[str] = []  # the other modules and data that a build opened, or tried to


class Bundle(Struct, frozen=True):
    manifest: Manifest
    members: Mapping[str, bytes]

    def form(self, number: int, form: str) -> bytes:
        return self.members.get(f"{number}.{form}", b"")


def gathered(folders: Iterable[Path], manifest: Manifest) -> Bundle:
    """Collect what `tui/guest/entries.py` wrote."""
    entries, sources, members = list[Entry](), dict(manifest.sources), {}
    for folder in (folder for folder in folders if (folder / DESCRIPTION).exists()):
        description = msgspec.json.decode((folder / DESCRIPTION).read_bytes())
        sources |= description.get("sources", {})
        for form in FORMS if "failure" not in description else ():
            members[f"{len(entries)}.{form}"] = (folder / f"kernel.{form}").read_bytes()
        entries.append(msgspec.convert(description, Entry))
    manifest = msgspec.structs.replace(manifest, entries=entries, sources=sources)
    return Bundle(manifest, {MANIFEST: msgspec.json.encode(manifest), **members})


def bundle_of(members: Mapping[str, bytes]) -> Bundle:
    return Bundle(msgspec.json.decode(members[MANIFEST], type=Manifest), members)
