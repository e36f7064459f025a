"""Findings that a comment or the project's settings ask not to hear of."""

import re
from collections.abc import Iterable
from functools import lru_cache

from tui.engine.model import Finding, Kernel, Source

_COMMENT = re.compile(r"(?://|/\*|#)\s*gpulens\s*:\s*ignore(-file)?\b([\w\s,-]*)", re.IGNORECASE)
_WHOLE_FILE = 0


@lru_cache(maxsize=64)
def _comments(source: Source) -> dict[int, set[str]]:
    """The rules by line, where `*` is all. A comment that stands alone is of the next line."""
    found: dict[int, set[str]] = {}
    for number, line in enumerate(source.lines, 1):
        if match := _COMMENT.search(line):
            is_alone = not line[: match.start()].strip()
            names = re.findall(r"\w[\w-]*", match[2].partition("--")[0].lower().replace("_", "-"))
            place = _WHOLE_FILE if match[1] else number + is_alone
            found.setdefault(place, set()).update(names or "*")
    return found


def is_left_out(source: Source | None, lines: Iterable[int]) -> bool:
    """Tell whether a comment allows what is unchecked on those lines to stay so."""
    comments = _comments(source) if source else {}
    return any({"unchecked", "*"} & comments.get(line, set()) for line in (*lines, _WHOLE_FILE))


def is_silenced(kernel: Kernel, finding: Finding) -> bool:
    rule = finding.rule.lower()
    if rule in kernel.ignored_rules:
        return True
    for place in filter(None, (finding.location, *finding.inlined_at)):
        comments = _comments(source) if (source := kernel.code.source(place.file)) else {}
        if any({rule, "*"} & comments.get(line, set()) for line in (place.line, _WHOLE_FILE)):
            return True
    return False
