"""What `gpulens capture` recorded. It holds the compiled code, so opening it runs nothing."""

import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path

import msgspec

from tui.engine.base.errors import InputError
from tui.engine.base.files import stamps_of
from tui.engine.base.user_files import Limit
from tui.engine.model import Location, Report, Unchecked
from tui.engine.model.architecture import is_same_arch
from tui.engine.project.options import Options
from tui.engine.toolchain.triton.bundle import MANIFEST, VERSION, Bundle, Manifest, bundle_of

KIND = "Triton launches"
LIMIT = Limit(1 << 30, "a capture")
_FIRST_NAME = 30  # where a zip file has that of its first member


class _Header(msgspec.Struct):
    version: int


def recognise(head: bytes, path: Path) -> bool:
    return head.startswith(b"PK") and head.startswith(MANIFEST.encode(), _FIRST_NAME)


def belongs_in_folder(head: bytes, path: Path) -> bool:
    return True


def read(path: Path, options: Options) -> Report:
    from tui.engine.python.arithmetic import grid_from
    from tui.engine.readers.triton.calls import CAPTURED
    from tui.engine.readers.triton.variants import Unpacker, named

    stamps = stamps_of([path])
    try:
        bundle = _unpacked(path)
        unpacker = Unpacker(bundle, str(path))
        kernels = tuple(
            named(
                unpacker.kernel(number, grid_from((*entry.grid,)), CAPTURED, {})
                for number, entry in enumerate(bundle.manifest.entries)
            )
        )
    except (
        *(zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, msgspec.MsgspecError),
        *(KeyError, TypeError, ValueError),
    ) as error:
        raise InputError(f"{path} is a damaged or cut-off capture: {error}.") from error
    gaps = tuple(_not_reached(bundle.manifest, path)) if bundle.manifest.is_cut_short else ()
    notes = tuple(
        f"{path} is built for {kernels[0].arch}, so {arch} does not apply to it."
        for arch in options.archs
        if kernels and not any(is_same_arch(arch, kernel.arch or "") for kernel in kernels)
    )
    return Report(path, KIND, kernels, notes=notes, stamps=stamps, unchecked=gaps)


def _not_reached(manifest: Manifest, path: Path) -> Iterator[Unchecked]:
    """List what the command may have gone on to launch: other variants, and other kernels."""
    from tui.engine.python.kernels import kernels_in

    reason = "The captured command ended early, so its later launches are missing."
    advice = "Capture a command that runs to its end, as it may once it checks no results."
    yield Unchecked("input", str(path), reason, advice, str(path))
    launched = {entry.function for entry in manifest.entries}
    reason = "It had not been launched when the captured command ended early."
    advice = "Capture a command that gets there, or open its file with --arg."
    for file in dict.fromkeys(entry.file for entry in manifest.entries):
        for function in kernels_in(manifest.sources.get(file, "")):
            if function.node.name not in launched:
                place = Location(file, function.node.lineno)
                yield Unchecked("kernel", function.name, reason, advice, str(path), place)


def _unpacked(path: Path) -> Bundle:
    with zipfile.ZipFile(path) as archive:
        LIMIT.check(path, sum(member.file_size for member in archive.infolist()))
        version = msgspec.json.decode(archive.read(MANIFEST), type=_Header).version
        if version != VERSION:
            raise InputError(f"{path} is of format version {version}. A newer gpulens reads it.")
        return bundle_of({name: archive.read(name) for name in archive.namelist()})
