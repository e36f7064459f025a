"""Flags as nvcc reads them, which is also how the user spells them for gpulens."""

import os
import re
import shlex
from collections.abc import Iterable, Iterator
from pathlib import Path

from tui.engine.toolchain.command_words import Words
from tui.engine.toolchain.flags import (
    ALLOWED,
    ARCH,
    CODE,
    DEBUG_BUILD,
    FOLDERS,
    GENCODE,
    HOST_ONLY,
    MACROS,
    NAMES_A_FILE,
    PRE_INCLUDE,
    PTXAS,
    Setting,
    checked,
    target_setting,
)
from tui.engine.toolchain.gnu_flags import clang_target, host_flag, parse_host_flags
from tui.engine.toolchain.ptxas_flags import parse_ptxas_flags

_LONG_NAME = {other: name for name, (others, _) in ALLOWED.items() for other in (name, *others)}
_ATTACHED = re.compile(r"(-[IDU]|-isystem|-iquote|-idirafter)(.+)", re.DOTALL)
_NO_EFFECT = "it does not change device code"
_NOT_PASSED = "it changes device code, and is not passed on"
# The other flags of nvcc's: why each is ignored, those that take a value, and those that take none.
_IGNORED = (
    (None, "x|-x", "c|cubin|fatbin|ptx|dw|v|lineinfo|-(compile|cubin|verbose|generate-line-info)"),
    (DEBUG_BUILD, "", "G|-device-debug"),
    (
        NAMES_A_FILE,
        "o|odir|ccbin|arbin|ldir|MF|MT|-?(keep-dir|time|run-args|target-dir|fdevice-time-trace)"
        "|-(output-file|output-directory|compiler-bindir|archiver-binary|libdevice-directory"
        "|dependency-output|dependency-target-name|target-directory)",
        r"M\w*|objtemp|-?(keep|save-temps|run)|-(generate-[\w-]*dependenc[\w-]+|objdir-as-tempdir)",
    ),
    (
        HOST_ONLY,
        "O|l|L|m|Xlinker|Xarchive|hls|-?(cudart|cudadevrt|default-stream|stdlib"
        "|static-global-template-stub|device-entity-has-hidden-visibility)"
        "|-(optimize|library|library-path|machine|linker-options|archive-options)",
        r"g|pg|O\d|noeh|-?(shared|m64)|-(debug|profile|no-exceptions)",
    ),
    (
        _NO_EFFECT,
        "t|Xcudafe|Xfatbin|Xnvlink|Xnvprune|opt-info|brief-diag|-?(Werror|diag-(error|suppress|warn)"
        "|dopt|compress-mode|ftemplate-depth|ftemplate-backtrace-limit|fmax-errors|frandom-seed"
        "|split-compile|split-compile-extended)"
        "|-(threads|nvlink-options|nvprune-options|optimization-info|brief-diagnostics)",
        r"w|t\d+|res-usage|src-in-ptx|(no-)?err-no|nodlink|-?(W[a-z][\w-]+|forward-unknown[\w-]+"
        "|allow-unsupported-compiler|use-local-env|no-compress|keep-device-functions|jobserver"
        "|utf-8)|-(disable-warnings|resource-usage|source-in-ptx|(no-)?display-error-number"
        "|no-device-link)",
    ),
    (
        _NOT_PASSED,
        "e|Xcicc|Xnvvm|Xtileiras|-?(apply-controls|fdevice-sanitize|tile-preview)|-entries",
        "dlto|ewp|ltoir|nohd\\w+|-?(lto|gen-opt-lto|optix-ir|enable-tile|tile-only)"
        r"|-(dlink-time-opt|extensible-whole-program|no-host-device-[\w-]+)",
    ),
)
# With -forward-unknown-to-host-compiler, which CMake always passes.
_OF_HOST_COMPILER = re.compile(r"-([fWmgOlL]|p(thread|edantic|ipe)|rdynamic|isysroot|-sysroot).*")
_LIST_ITEM = re.compile(r'(?:\\.|"(?:\\.|[^"\\])*"|[^,])+', re.DOTALL)
_NUMBER = r"(\d{2,3}[af]?)"
SETS_OF_TARGETS = ("native", "all", "all-major")


def parse_flags(arguments: Iterable[str], origin: str, folder: Path) -> list[Setting]:
    """Parse the flags that the user typed. Paths are from `folder`."""
    return parse_nvcc_flags(Words(arguments, origin, folder), is_whole_command=False)


def parse_nvcc_flags(words: Words, is_whole_command: bool) -> list[Setting]:
    for_host: list[str] = []  # each program gets its words together, so a value can come apart
    for_ptxas: list[str] = []
    settings: list[Setting] = []
    for word in words:
        spelling, equals, attached = word.partition("=")
        value = attached if equals else None
        if spelling not in _LONG_NAME and (match := _ATTACHED.fullmatch(word)):
            spelling, value = match[1], match[2]
        if word in ("-dc", "--device-c"):
            spelling, value = "-rdc", "true"
        name = _LONG_NAME.get(spelling)
        is_for_host = spelling in ("-Xcompiler", "--compiler-options")
        is_file = spelling in ("-optf", "--options-file")
        is_clangs = spelling in ("--cuda-gpu-arch", "--offload-arch")
        if value is None and (is_for_host or is_file or is_clangs or (name and ALLOWED[name][1])):
            value = next(words, "")
        if is_file or word.startswith("@"):
            settings += words.read_files(_items(value or "") if is_file else [word[1:]])
        elif is_for_host or name == PTXAS:
            (for_host if is_for_host else for_ptxas).extend(words.passed_on(_split(value or "")))
        elif is_clangs:
            settings += (clang_target(arch, words.origin) for arch in _items(value or ""))
        elif name:
            settings += _allowed(name, value, words)
        elif word.startswith("-"):
            settings += _ignored(word, words, is_whole_command)
        elif word and not (is_whole_command or words.is_from_file):
            settings.append(
                Setting("a word with no dash", None, words.origin).lost("it is no flag")
            )
    # nvcc puts the host compiler's flags before its own.
    settings[:0] = parse_host_flags(words.passed_on(for_host))
    settings += parse_ptxas_flags(words.passed_on(for_ptxas))
    return list(_with_targets(settings))


def _items(text: str) -> list[str]:
    """Commas separate, but for those in quotes or after a backslash."""
    return [re.sub(r"\\(.)", r"\1", item) for item in _LIST_ITEM.findall(text)]


def _split(text: str) -> list[str]:
    """nvcc joins the items with spaces, and a shell reads the result."""
    try:
        return shlex.split(" ".join(_items(text)))
    except ValueError:
        return " ".join(_items(text)).split()


def _allowed(name: str, value: str | None, words: Words) -> Iterator[Setting]:
    is_list = name in (*MACROS, *FOLDERS, PRE_INCLUDE)
    is_one_path = name not in MACROS and os.path.exists(words.folder / (value or ""))
    for item in _items(value) if value and is_list and not is_one_path else [value]:
        yield checked(name, item, words.origin, words.folder)


def _ignored(word: str, words: Words, is_whole_command: bool) -> Iterator[Setting]:
    spelling, equals, _ = word[1:].partition("=")
    for reason, with_value, alone in _IGNORED:
        takes_value = spelling and re.fullmatch(with_value, spelling)
        if takes_value or re.fullmatch(alone, spelling):
            flag = f"{word} {next(words, '')}".strip() if takes_value and not equals else word
            yield from words.ignored(flag, reason, reason == _NOT_PASSED) if reason else ()
            return
    if is_whole_command or _OF_HOST_COMPILER.fullmatch(word):
        yield from host_flag(word, words)
    else:
        yield from words.ignored(word, "it is not on the list of nvcc's flags", is_lost=True)


def _with_targets(settings: list[Setting]) -> Iterator[Setting]:
    """The last -arch goes with every -code, and each -gencode stands alone."""
    usable = [each for each in settings if each.name in (ARCH, CODE) and not each.ignored_because]
    archs = [each for each in usable if each.name == ARCH]
    codes = ",".join(each.value or "" for each in usable if each.name == CODE)
    for setting in settings:
        if setting.name == GENCODE and not setting.ignored_because:
            arch, _, code = (setting.value or "").partition("code=")
            yield from _targets(setting, arch or code, code)
        elif setting not in usable:
            yield setting
    if archs and archs[-1].value in SETS_OF_TARGETS:
        yield archs[-1]
    elif usable:
        last = (archs or usable)[-1]
        yield from _targets(last, last.value or "", codes or last.value or "")


def _targets(setting: Setting, arch: str, codes: str) -> Iterator[Setting]:
    """PTX alone is assembled for its own number, as the driver of such a GPU would."""
    virtual = re.search(rf"(?:compute|sm|lto)_{_NUMBER}", arch)
    found = re.findall(rf"(sm|compute|lto)_{_NUMBER}", codes)
    if not (virtual and found):
        yield setting.lost("it names no target")
        return
    real = [number for kind, number in found if kind != "compute"]
    for number in dict.fromkeys(real or [virtual[1]]):
        yield target_setting(number, virtual[1], setting.origin)
    if any(kind == "lto" for kind, _ in found):
        yield Setting("-dlto", None, setting.origin).lost(_NOT_PASSED)
