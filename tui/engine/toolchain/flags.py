"""The compiler flags that gpulens passes on. Flags come from files that the user may not have
written, so only those that shape the device code get through: none names a program or an output."""

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from tui.engine.base.files import normalised
from tui.engine.model import Flag
from tui.engine.project.options import define_flag

_BOOLEAN, _NUMBER = "true|false", r"\d{1,3}"
ARCH, CODE, GENCODE = "--gpu-architecture", "--gpu-code", "--generate-code"
PTXAS, PRE_INCLUDE = "--ptxas-options", "--pre-include"
QUOTE_FOLDER, LATE_FOLDER = "-iquote", "-idirafter"  # the host compiler's, and clang's
FOLDERS = (QUOTE_FOLDER, "--include-path", "--system-include", LATE_FOLDER)  # as they are searched
MACROS = ("--define-macro", "--undefine-macro")
# By nvcc's long name: its other spellings, and the pattern of its value if it takes one.
ALLOWED: dict[str, tuple[tuple[str, ...], str | None]] = {
    "--include-path": (("-I",), ".+"),
    "--system-include": (("-isystem",), ".+"),
    QUOTE_FOLDER: ((QUOTE_FOLDER,), ".+"),
    LATE_FOLDER: ((LATE_FOLDER,), ".+"),
    PRE_INCLUDE: (("-include",), '[^"\n]+'),
    "--define-macro": (("-D",), r"[A-Za-z_]\w*(\([\w, .]*\))?(=.*(?<!\\))?"),
    "--undefine-macro": (("-U",), r"[A-Za-z_]\w*"),
    "--std": (("-std",), r"(c|gnu)\+\+\d\w"),
    "--use_fast_math": (("-use_fast_math", "--use-fast-math"), None),
    "--ftz": (("-ftz",), _BOOLEAN),
    "--prec-div": (("-prec-div",), _BOOLEAN),
    "--prec-sqrt": (("-prec-sqrt",), _BOOLEAN),
    "--fmad": (("-fmad",), _BOOLEAN),
    "--maxrregcount": (("-maxrregcount",), _NUMBER),
    "--restrict": (("-restrict",), None),
    "--extra-device-vectorization": (("-extra-device-vectorization",), None),
    "--jump-table-density": (("-jtd",), _NUMBER),
    "--device-stack-protector": (("-device-stack-protector",), _BOOLEAN),
    "--Ofast-compile": (("-Ofc",), "0|min|mid|max"),
    "--relocatable-device-code": (("-rdc",), _BOOLEAN),
    "--expt-relaxed-constexpr": (("-expt-relaxed-constexpr",), None),
    "--extended-lambda": (
        ("-extended-lambda", "--expt-extended-lambda", "-expt-extended-lambda"),
        None,
    ),
    PTXAS: (("-Xptxas",), ".+"),
    ARCH: (("-arch",), ".+"),
    CODE: (("-code",), ".+"),
    GENCODE: (("-gencode",), ".+"),
}
_DRAFT_STANDARDS = {"0x": "11", "1y": "14", "1z": "17", "2a": "20", "2b": "23"}
_SHELL_SPECIAL = re.compile(r'[`$"\\,\n]')  # nvcc hands folders to a shell, and splits at commas
HOST_ONLY = "it affects host code only"
NAMES_A_FILE = "it names a program or an output"
DEBUG_BUILD = "a debug build says nothing about speed"


@dataclass(frozen=True)
class Setting:
    name: str  # nvcc's long name, or the text as given if it is not allowed
    value: str | None
    origin: str
    ignored_because: str | None = None
    is_lost: bool = False  # it is ignored, though it may change the device code
    condition: str | None = None  # of a target that the build may or may not have

    @property
    def text(self) -> str:
        """The flag as nvcc would take it."""
        if self.value is None:
            return self.name
        if self.name == "--define-macro":
            return define_flag(self.value)
        short = ALLOWED[self.name][0][0]
        if len(short) == 2:
            return short + self.value
        return f"{short if self.name != '-' + short else self.name}={self.value}"

    @property
    def subject(self) -> tuple[str, str | None]:
        """Two settings with one subject cannot both hold."""
        if self.name in MACROS:
            return "macro", re.split(r"[=(]", self.value or "")[0]
        if self.name == PTXAS:
            return self.name, re.sub(r"=.*|\d$", "", self.value or "")
        return self.name, self.value if self.name in (*FOLDERS, PRE_INCLUDE) else None

    def lost(self, reason: str) -> "Setting":
        return replace(self, ignored_because=reason, is_lost=True)

    def as_flag(self) -> Flag:
        shapes_code = self.is_lost or self.name in ALLOWED or self.ignored_because == DEBUG_BUILD
        is_missed = bool(self.ignored_because) and shapes_code
        return Flag(self.text, self.origin, self.ignored_because, is_missed)


def checked(name: str, value: str | None, origin: str, folder: Path) -> Setting:
    """One allowed flag with one value. Its path, if it has one, is from `folder`."""
    setting = Setting(name, value, origin)
    if not re.fullmatch(ALLOWED[name][1] or "", text := value or ""):
        return setting.lost("its value is not valid")
    if name == "--std":
        return replace(setting, value=f"c++{_DRAFT_STANDARDS.get(text[-2:], text[-2:])}")
    if name in (*FOLDERS, PRE_INCLUDE):
        path = normalised(folder / os.path.expanduser(text))  # noqa: PTH111
        if name == PRE_INCLUDE:  # one that is not there is looked for as any header is
            return replace(setting, value=str(path) if os.path.exists(path) else text)
        setting = replace(setting, value=str(path))
        if _SHELL_SPECIAL.search(str(path)):
            return setting.lost('nvcc misreads a folder name with any of ` $ " \\ ,')
    return setting


def target_setting(real: str, virtual: str, origin: str) -> Setting:
    """Each is a number such as 90a. Every way of naming targets comes down to these."""
    return Setting(GENCODE, f"arch=compute_{virtual},code=sm_{real}", origin)


def merge(layers: Sequence[Sequence[Setting]]) -> Iterator[Setting]:
    """The first layer has the last word. Within a layer, as for a compiler, the last flag does."""
    winners: dict[tuple[str, str | None], Setting] = {}
    for layer in reversed(layers):
        winners.update({each.subject: each for each in layer if not each.ignored_because})
    for setting in dict.fromkeys(each for layer in layers for each in layer):
        winner = winners.get(setting.subject, setting)
        if setting.ignored_because or winner == setting:
            yield setting
        elif winner.text != setting.text:
            yield replace(setting, ignored_because=f"{winner.text} overrides it")
