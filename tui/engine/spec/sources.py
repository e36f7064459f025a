"""Which of a case's sources has its kernel."""

import re
from pathlib import Path

from msgspec.structs import replace

from tui.engine.base.errors import InputError
from tui.engine.base.user_files import Limit, text_in
from tui.engine.cpp.literals import without_comments
from tui.engine.cpp.names import base_name
from tui.engine.spec.cases import Case

_LIMIT = Limit(64 << 20, "source")


def with_kernels_source_first(case: Case, folder: Path) -> Case:
    """A kernel that a header or a macro defines is taken to be in the first."""
    if not case.more_sources:
        return case
    name, sources = re.escape(base_name(case.kernel)), [case.source, *case.more_sources]
    definition = re.compile(rf"\b__global__\b[^;{{}}]*\b{name}\s*\([^;{{}}]*\{{")

    def lacks_kernel(source: str) -> bool:
        try:
            return not definition.search(without_comments(text_in(folder / source, _LIMIT)))
        except InputError:  # running the case says so
            return True

    first, *rest = sorted(sources, key=lacks_kernel)
    return replace(case, source=first, more_sources=rest)
