"""A run spec. Opening one shows its kernels, and launches nothing."""

import re
from dataclasses import replace
from pathlib import Path

from tui.engine.errors import InputError
from tui.engine.files import stamp_of
from tui.engine.model import Report
from tui.engine.options import Options

_KEY = r'(?i)(?:^|[{,])\s*"?%s"?\s*[=:]'


def recognise(head: bytes, path: Path) -> bool:
    def has(key: str) -> bool:
        return bool(re.search(_KEY % key, text, re.MULTILINE))

    if path.suffix.lower() not in (".toml", ".json"):
        return False
    text = head.decode("utf-8-sig", "replace")
    return (has("source") and has("kernel")) or has("metallib_path")


def read(path: Path, options: Options) -> Report:
    from tui.engine.readers.formats import read_file
    from tui.engine.runner.compiling import options_for
    from tui.engine.runner.spec_files import read_spec

    stamps = {path: stamp_of(path)}
    try:
        spec = read_spec(path)
        first, source = spec.cases[0], spec.beside(spec.cases[0].source)
        stamps[source] = stamp_of(source)
        if source.suffix.lower() in (".toml", ".json"):
            raise InputError(f"{path}: its source must be CUDA, PTX or a cubin.")
        wanted = (options_for(spec, e, options) for e in spec.cases if e.source == first.source)
        names = tuple(dict.fromkeys(name for each in wanted for name in each.instantiate))
        report = read_file(source, replace(options_for(spec, first, options), instantiate=names))
    except InputError as error:
        error.stamps = {**stamps, **error.stamps}
        raise
    return replace(report, spec=path, stamps={**stamps, **report.stamps})
