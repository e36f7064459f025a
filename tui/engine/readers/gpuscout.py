"""GPUscout result files, of every version, for NVIDIA and AMD.

The file's own list of kernels loses entries from 13 up, so the listing is the list.
"""

import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from tui.engine.base.errors import InputError
from tui.engine.base.files import stamps_of
from tui.engine.base.jobs import checkpoint, progress
from tui.engine.base.user_files import Limit, json_in, unpacked_head
from tui.engine.cpp.names import demangle, short_name, told_apart
from tui.engine.cpp.sources import SourceFiles
from tui.engine.isa.sass.listing import listed_registers
from tui.engine.model import Kernel, Report, Resources
from tui.engine.project.options import Options
from tui.engine.readers.gpuscout_code import AmdCode, NvidiaCode
from tui.engine.readers.gpuscout_findings import imported_findings
from tui.engine.readers.gpuscout_measurements import live_registers, metrics_of, samples_of

LIMIT = Limit(1 << 30, "a GPUscout result")
_KEYS = re.compile(rb'"(analyses|binary_files)"\s*:')


def recognise(head: bytes, path: Path) -> bool:
    return _json_head(head).startswith(b"{")


def belongs_in_folder(head: bytes, path: Path) -> bool:
    return bool(_KEYS.search(_json_head(head)))


def _json_head(head: bytes) -> bytes:
    return unpacked_head(head).replace(b"\0", b"").lstrip(b"\xef\xbb\xbf\xfe\xff \t\r\n")


def read(path: Path, options: Options) -> Report:
    progress(f"Reading {path.name}")
    stamps = stamps_of([path])
    document = json_in(path, LIMIT)
    if "schema" in document and "kernels" in document:
        raise InputError(f"{path} is gpulens's own output. Give the file that it was made from.")
    if "binary_files" not in document:
        raise InputError(f"{path} is JSON, but no GPUscout result: it has no 'binary_files'.")
    try:
        kernels, notes = _kernels(document, path, options)
    except (TypeError, AttributeError, KeyError, ValueError, OverflowError) as error:
        raise InputError(
            f"{path} is not laid out as GPUscout writes it ({type(error).__name__}: {error})."
        ) from error
    return Report(path, "GPUscout result", told_apart(kernels), notes=tuple(notes), stamps=stamps)


def _kernels(
    document: Mapping[str, Any], path: Path, options: Options
) -> tuple[list[Kernel], list[str]]:
    texts = {str(k): str(v or "") for k, v in (document.get("source_files") or {}).items()}
    sources, files = SourceFiles(path, texts), document["binary_files"]
    is_amd = document.get("vendor") == "amd" or "assembly" in files
    code = AmdCode(files, sources) if is_amd else NvidiaCode(files, sources)
    analyses = {name: each or {} for name, each in (document.get("analyses") or {}).items()}
    kernels, notes, skipped = list[Kernel](), [], 0
    for symbol, body in code.bodies.items():
        checkpoint()
        signature = demangle(symbol)
        kernel = Kernel(
            str(path),
            symbol,
            short_name(signature),
            signature,
            code.arch or (None if is_amd else options.arch),
            code,
            vendor="amd" if is_amd else "nvidia",
            resources=Resources(registers=listed_registers(body)),
            marks_spills=code.marks_spills,
            samples=samples_of(document, symbol),
            metrics=metrics_of(document, symbol),
            recorded_live=live_registers(document, symbol, code.start_of(symbol)),
        )
        entries = {name: each[symbol] for name, each in analyses.items() if each.get(symbol)}
        kernel = replace(kernel, imported_findings=imported_findings(entries, code, symbol))
        kernels.append(_with_launch(kernel, len(kernels), entries))
        skipped += any(each and symbol not in each for each in analyses.values())
    if skipped:
        notes.append(
            f"{path.name}: GPUscout left {skipped} of {len(kernels)} kernels out of some analyses."
        )
    junk = {str(m.reason) for kernel in kernels for m in kernel.metrics.values() if m.is_junk}
    notes += [f"{path.name}: counters are shown as unknown: {reason}." for reason in sorted(junk)]
    return kernels, notes


def _with_launch(kernel: Kernel, number: int, entries: Mapping[str, Any]) -> Kernel:
    values = {name: metric.value for name, metric in kernel.metrics.items()}
    if all(each is None for each in values.values()):
        return kernel
    from tui.engine.readers.gpuscout_profile import launches_of

    of_branches = (entries.get("warp_divergence") or {}).get("metrics") or {}
    if isinstance(share := of_branches.get("branch_divergence_perc"), int | float):
        values["branch_divergence_perc"] = share
    return replace(kernel, launches=launches_of(kernel.signature, number, values))
