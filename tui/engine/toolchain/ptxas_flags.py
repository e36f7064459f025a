"""The assembler's flags, as `-Xptxas` and `-Xcuda-ptxas` hand them over."""

import re
from collections.abc import Iterator

from tui.engine.toolchain.command_words import Words
from tui.engine.toolchain.flags import DEBUG_BUILD, NAMES_A_FILE, PTXAS, Setting

_BOOLEAN, _CACHE, _NUMBER = "true|false", "[a-z]{2}", r"\d{1,4}"
# Its spellings, of which the first is passed on, and the pattern of its value if it takes one.
_ALLOWED: tuple[tuple[tuple[str, ...], str | None], ...] = (
    (("-O", "--opt-level"), "[0-3]"),
    (("-dlcm", "--def-load-cache"), _CACHE),
    (("-dscm", "--def-store-cache"), _CACHE),
    (("-flcm", "--force-load-cache"), _CACHE),
    (("-fscm", "--force-store-cache"), _CACHE),
    (("-maxrregcount", "--maxrregcount"), _NUMBER),
    (("-regUsageLevel", "--register-usage-level"), _NUMBER),
    (("-maxntid", "--maxntid"), _NUMBER),
    (("-minnctapersm", "--minnctapersm"), _NUMBER),
    (("-allow-expensive-optimizations", "--allow-expensive-optimizations"), _BOOLEAN),
    (("-fmad", "--fmad"), _BOOLEAN),
    (("-override-directive-values", "--override-directive-values"), None),
    (("-disable-optimizer-consts", "--disable-optimizer-constants"), None),
    (("-opt-fp-atomics", "--optimize-float-atomics"), None),
    (("-ret-end", "--return-at-end"), None),
    (("-no-bb-merge", "--dont-merge-basicblocks"), None),
)
_BY_SPELLING = {name: (names[0], pattern) for names, pattern in _ALLOWED for name in names}
_ONLY_REPORTS = re.compile(
    r"-(v|w|Werror|lineinfo|-verbose|-generate-line-info|-disable-warnings|-warning-as-error)"
    r"|--?((warn|suppress)-[\w-]+|split-compile|jobserver|annotate|compiler-annotations)"
)


def parse_ptxas_flags(words: Words) -> Iterator[Setting]:
    for word in words:
        name, equals, value = re.sub(r"^-O(?=\d)", "-O=", word).partition("=")
        if name in _BY_SPELLING:
            name, pattern = _BY_SPELLING[name]
            value = value if equals or pattern is None else next(words, "")
            if re.fullmatch(pattern or "", value):
                text = name + value if name == "-O" or pattern is None else f"{name}={value}"
                yield Setting(PTXAS, text, words.origin)
            else:
                yield from words.ignored(f"-Xptxas={name}", "its value is not valid", is_lost=True)
        elif name in ("-o", "--output-file"):
            yield from words.ignored(f"-Xptxas={word}", NAMES_A_FILE)
        elif name in ("-g", "--device-debug"):
            yield from words.ignored(f"-Xptxas={word}", DEBUG_BUILD)
        elif word.startswith("-") and not _ONLY_REPORTS.fullmatch(name):
            reason = "it is not on the list of ptxas's flags"
            yield from words.ignored(f"-Xptxas={word}", reason, is_lost=True)
