"""The compiler flags that gpulens passes on. Flags come from files that the user may not have
written, so only those that shape the device code get through: none names a program or an output."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from tui.engine.model import Flag

_BOOLEAN, _NUMBER = "true|false", r"\d{1,3}"
# By nvcc's long name: its other spellings, and the pattern of its value if it takes one.
_ALLOWED: dict[str, tuple[tuple[str, ...], str | None]] = {
    "--include-path": (("-I",), ".+"),
    "--system-include": (("-isystem",), ".+"),
    "--pre-include": (("-include",), '[^"]+'),
    "--define-macro": (("-D",), r"[A-Za-z_]\w*(\([\w, .]*\))?(=.*(?<!\\))?"),
    "--undefine-macro": (("-U",), r"[A-Za-z_]\w*"),
    "--std": (("-std",), r"(c|gnu)\+\+\d\d"),
    "--use_fast_math": (("-use_fast_math", "--use-fast-math"), None),
    "--ftz": (("-ftz",), _BOOLEAN),
    "--prec-div": (("-prec-div",), _BOOLEAN),
    "--prec-sqrt": (("-prec-sqrt",), _BOOLEAN),
    "--fmad": (("-fmad",), _BOOLEAN),
    "--maxrregcount": (("-maxrregcount",), _NUMBER),
    "--restrict": (("-restrict",), None),
    "--extra-device-vectorization": (("-extra-device-vectorization",), None),
    "--relocatable-device-code": (("-rdc",), _BOOLEAN),
    "--expt-relaxed-constexpr": (("-expt-relaxed-constexpr",), None),
    "--extended-lambda": (("-extended-lambda", "--expt-extended-lambda"), None),
    "--ptxas-options": (("-Xptxas",), ".+"),
    "--gpu-architecture": (("-arch", "--cuda-gpu-arch", "--offload-arch"), ".+"),
    "--generate-code": (("-gencode",), ".+"),
}
_LONG_NAME = {other: name for name, (others, _) in _ALLOWED.items() for other in (name, *others)}
_PTXAS = re.compile(
    r"-O[0-3]|--opt-level=[0-3]|(-dlcm|-dscm|--def-(load|store)-cache)=[a-z]{2}"
    r"|--?(maxrregcount|register-usage-level|regUsageLevel|maxntid|minnctapersm)=\d{1,4}"
    r"|--?(allow-expensive-optimizations|fmad)=(true|false)"
)
# The value of one of these must not be mistaken for a flag of its own.
_TAKES_VALUE = re.compile(
    r"-X\w+|-(o|x|t|L|l|MF|MT|ccbin|odir|code|cudart|Werror|optf|default-stream|diag-suppress)"
    r"|--(\w+-options|output-file|compiler-bindir|threads|keep-dir|gpu-code|default-stream"
    r"|options-file|output-directory|Werror|diag-suppress|cudart)"
)
_ALWAYS_ON = re.compile(r"-lineinfo|--generate-line-info|-v|--verbose|-c|--compile|-cubin")
_SHELL_SPECIAL = re.compile(r'[`$"\\,]')  # nvcc hands folder names to a shell, and splits at commas
FOLDERS = ("--include-path", "--system-include")
MACROS = ("--define-macro", "--undefine-macro")


@dataclass(frozen=True)
class Setting:
    name: str  # nvcc's long name, or the text as given if it is not allowed
    value: str | None
    origin: str
    ignored_because: str | None = None

    @property
    def text(self) -> str:
        if self.value is None:
            return self.name
        short = _ALLOWED[self.name][0][0]
        if len(short) == 2:
            return short + self.value
        return f"{short if self.name != '-' + short else self.name}={self.value}"

    @property
    def subject(self) -> tuple[str, str | None]:
        """Two settings with one subject cannot both hold."""
        if self.name in MACROS:
            return "macro", re.split(r"[=(]", self.value or "")[0]
        if self.name == "--ptxas-options":
            return self.name, re.sub(r"=.*|\d$", "", self.value or "")
        is_listed = self.name in (*FOLDERS, "--pre-include", "--gpu-architecture")
        return self.name, self.value if is_listed else None

    def as_flag(self) -> Flag:
        return Flag(self.text, self.origin, self.ignored_because)


def parse_flags(arguments: Iterable[str], origin: str, folder: Path) -> Iterator[Setting]:
    """Paths are relative to `folder`."""
    remaining = iter(arguments)
    for argument in remaining:
        spelling, equals, attached = argument.partition("=")
        value = attached if equals else None
        if spelling not in _LONG_NAME and argument[:2] in ("-I", "-D", "-U"):
            spelling, value = argument[:2], argument[2:]
        elif spelling not in _LONG_NAME and argument.startswith("-isystem"):
            spelling, value = "-isystem", argument.removeprefix("-isystem")
        if argument in ("-dc", "--device-c"):
            spelling, value = "-rdc", "true"
        if name := _LONG_NAME.get(spelling):
            if value is None and _ALLOWED[name][1]:
                value = next(remaining, "")
            yield from _allowed(Setting(name, value, origin), folder)
        elif not _ALWAYS_ON.fullmatch(argument):
            if _TAKES_VALUE.fullmatch(argument):
                argument = f"{argument} {next(remaining, '')}".strip()
            yield Setting(argument, None, origin, _why_not(argument))


def _allowed(setting: Setting, folder: Path) -> Iterator[Setting]:
    name, value, pattern = setting.name, setting.value or "", _ALLOWED[setting.name][1]
    if not re.fullmatch(pattern or "", value):
        yield replace(setting, ignored_because="its value is not valid")
    elif name == "--ptxas-options":
        for option in re.split(r"[,\s]+", value.strip()):
            if not _ALWAYS_ON.fullmatch(option):
                reason = None if _PTXAS.fullmatch(option) else _why_not(option)
                yield replace(setting, value=option, ignored_because=reason)
    elif name in FOLDERS and "," in value and not os.path.isdir(folder / value):  # noqa: PTH112
        for each in filter(None, value.split(",")):
            yield from _allowed(replace(setting, value=each), folder)
    elif name in (*FOLDERS, "--pre-include"):
        path = os.path.normpath(folder / os.path.expanduser(value))  # noqa: PTH111
        is_unsafe = name in FOLDERS and _SHELL_SPECIAL.search(path)
        reason = 'nvcc misreads a folder name with any of ` $ " \\ ,' if is_unsafe else None
        yield replace(setting, value=path, ignored_because=reason)
    elif name in ("--gpu-architecture", "--generate-code"):
        numbers = dict.fromkeys(re.findall(r"(?:sm|compute)_(\d{2,3}[af]?)", value))
        if not numbers:
            yield Setting(setting.text, None, setting.origin, "it names no one target; use --arch")
        for number in numbers:
            yield Setting("--gpu-architecture", f"sm_{number}", setting.origin)
    else:
        yield replace(setting, value=value.replace("gnu", "c")) if name == "--std" else setting


def _why_not(argument: str) -> str:
    if argument in ("-G", "--device-debug"):
        return "a debug build says nothing about speed"
    if re.match(r"-O|-g$|-Xcompiler|--compiler-options|-[fWm]", argument):
        return "it affects host code only"
    if re.match(r"-o\b|-ccbin|--compiler-bindir|--output|-odir|--?keep|-M|--?run", argument):
        return "it names a program or an output"
    return "it is not on the list of code-generation flags"


def merge(layers: Sequence[Sequence[Setting]]) -> list[Setting]:
    """The first layer has the last word. Within a layer, as for a compiler, the last flag does."""
    winners: dict[tuple[str, str | None], Setting] = {}
    for layer in reversed(layers):
        winners.update({each.subject: each for each in layer if not each.ignored_because})
    merged = []
    for setting in dict.fromkeys(each for layer in layers for each in layer):
        winner = winners.get(setting.subject, setting)
        if setting.ignored_because or winner == setting:
            merged.append(setting)
        elif winner.text != setting.text:
            merged.append(replace(setting, ignored_because=f"{winner.text} overrides it"))
    return merged
