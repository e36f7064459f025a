"""Telling roofline files from others. Apart from reading them, so that it imports little."""

import re
from pathlib import Path
from typing import Literal

Kind = Literal["own", "ert json", "raw", "ert summary"]


def kind_of(head: bytes, path: Path) -> Kind | None:
    text = head.removeprefix(b"\xef\xbb\xbf").lstrip()
    if text.startswith(b"{") or path.suffix.lower() == ".json":
        if b'"gpulens-roofline"' in text:
            return "own"
        return (
            "ert json"
            if re.search(rb'"(empirical|spec)"\s*:\s*\{.*"g(flops|bytes)"', text, re.S)
            else None
        )
    if path.name in ("sum", "max", "pre") and re.match(rb"[\d.]+\s", text):
        return "ert summary"
    has_raw_name = re.fullmatch(r".*\.gables|try\.\d+", path.name, re.IGNORECASE)
    has_rows = re.match(rb"(?:\d+[ \t,;]+\d+[ \t,;]+[\d.e+-]+[ \t,;]+\d+[ \t,;]+\d+\s+){2}", text)
    return "raw" if has_raw_name or has_rows or re.search(rb"(?m)^META_DATA\s*$", text) else None
