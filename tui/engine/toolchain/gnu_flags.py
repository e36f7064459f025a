"""Flags as clang reads them, and as the host compiler does that nvcc preprocesses with."""

import re
from collections.abc import Iterator

from tui.engine.toolchain.command_words import Words
from tui.engine.toolchain.flags import (
    ARCH,
    DEBUG_BUILD,
    HOST_ONLY,
    LATE_FOLDER,
    NAMES_A_FILE,
    PRE_INCLUDE,
    QUOTE_FOLDER,
    Setting,
    checked,
    target_setting,
)
from tui.engine.toolchain.ptxas_flags import parse_ptxas_flags

_PREPROCESSOR = {
    **{"-D": "--define-macro", "--define-macro": "--define-macro"},
    **{"-U": "--undefine-macro", "--undefine-macro": "--undefine-macro"},
    **{"-I": "--include-path", "--include-directory": "--include-path"},
    **{"-isystem": "--system-include", "-cxx-isystem": "--system-include"},
    **{"-iquote": QUOTE_FOLDER, "-idirafter": LATE_FOLDER},
    **{"-include": PRE_INCLUDE, "--include": PRE_INCLUDE, "-imacros": PRE_INCLUDE},
}
_WITH_VALUE = re.compile(rf"({'|'.join(sorted(_PREPROCESSOR, key=len, reverse=True))})=?(.*)", re.S)
_TAKES_VALUE = re.compile(
    r"-(o|x|MF|MT|MQ|MJ|L|l|B|z|target|isysroot|include-pch|Xlinker|Xassembler|Xarch_host"
    r"|Xcuda-fatbinary|-sysroot|-param|-serialize-diagnostics)"
)
_CHANGES_TYPES = re.compile(
    r"-f(unsigned-char|no-signed-char|short-enums|short-wchar|pack-struct.*)"
)
_ONLY_CLANG_HAS = re.compile(r"-mllvm.*|-Xarch_sm_\w+|-f(cuda-short-ptr|no-unroll-loops|no-inline)")
_EXACT = (("--ftz", "false"), ("--prec-div", "true"), ("--prec-sqrt", "true"))
# Each flag of clang's, with what it decides and nvcc's flags for that. The last to decide holds.
_TRANSLATED: tuple[tuple[str, str, tuple[tuple[str, str | None], ...]], ...] = (
    (
        "-ffast-math|-Ofast|-funsafe-math-optimizations|-ffp-model=(fast|aggressive)",
        "fast",
        (("--use_fast_math", None),),
    ),
    ("-fno-fast-math|-fno-unsafe-math-optimizations|-ffp-model=(precise|strict)", "fast", ()),
    (
        "-f(gpu|cuda)-approx-transcendentals",
        "functions",
        (("--use_fast_math", None), *_EXACT),
    ),
    ("-fno-(gpu|cuda)-approx-transcendentals", "functions", ()),
    ("-f(gpu|cuda)-flush-denormals-to-zero", "ftz", (("--ftz", "true"),)),
    ("-fno-(gpu|cuda)-flush-denormals-to-zero", "ftz", (("--ftz", "false"),)),
    ("-ffp-contract=off", "fma", (("--fmad", "false"),)),
    ("-ffp-contract=(on|fast.*)", "fma", ()),
    ("-f(gpu|cuda)-rdc", "rdc", (("--relocatable-device-code", "true"),)),
    ("-fno-(gpu|cuda)-rdc", "rdc", ()),
)
# Clang calls constexpr functions and lambdas from device code with no flag.
_IMPLIED = ("--expt-relaxed-constexpr", "--extended-lambda")
_TARGETS = re.compile(r"--(no-)?(?:cuda-gpu|offload)-arch=(.*)")


def parse_host_flags(words: Words) -> Iterator[Setting]:
    for word in words:
        yield from host_flag(word, words)


def host_flag(word: str, words: Words) -> Iterator[Setting]:
    """Parse a host compiler's flag. Only the preprocessor's reach device code."""
    if word.startswith("@"):
        yield from words.read_files([word[1:]])
    elif word.startswith("-Wp,"):
        yield from parse_host_flags(words.passed_on(word.split(",")[1:]))
    elif _TAKES_VALUE.fullmatch(word):
        reason = NAMES_A_FILE if word.startswith(("-o", "-M")) else HOST_ONLY
        flag = f"{word} {next(words, '')}"
        yield from words.ignored(flag, reason) if word != "-x" else ()
    elif match := _WITH_VALUE.fullmatch(word):
        value = match[2] or next(words, "")
        yield checked(_PREPROCESSOR[match[1]], value, words.origin, words.folder)
    elif _CHANGES_TYPES.fullmatch(word):
        yield from words.ignored(word, "it changes types, and is not passed on", is_lost=True)
    elif word.startswith("-") and word not in ("-c", "-Xpreprocessor"):
        yield from words.ignored(word, NAMES_A_FILE if word.startswith("-M") else HOST_ONLY)


def parse_clang_flags(words: Words) -> Iterator[Setting]:
    decided: dict[str, tuple[tuple[str, str | None], ...]] = {}
    targets: list[str] = []
    for_ptxas: list[str] = []
    for word in words:
        if word in ("-Xclang", "-Xarch_device"):  # what follows is for device code
            continue
        if word in ("-Xcuda-ptxas", "-std", "--std", "--cuda-gpu-arch", "--offload-arch", "-mllvm"):
            word = f"{word}={next(words, '')}"
        name, _, value = word.partition("=")
        if row := next((row for row in _TRANSLATED if re.fullmatch(row[0], word)), None):
            decided[row[1]] = row[2]
        elif match := _TARGETS.fullmatch(word):
            named = match[2].split(",")
            kept = [arch for arch in targets if arch not in named and named != ["all"]]
            targets = kept if match[1] else [*kept, *named]
        elif name == "-Xcuda-ptxas":
            for_ptxas.append(value)
        elif name in ("-std", "--std"):
            yield checked("--std", value, words.origin, words.folder)
        elif word in ("-O0", "--cuda-noopt-device-debug"):
            yield from words.ignored(word, DEBUG_BUILD)
        elif _ONLY_CLANG_HAS.fullmatch(word):
            flag = f"{word} {next(words, '')}" if word.startswith("-Xarch") else word
            yield from words.ignored(flag, "nvcc has nothing like it", is_lost=True)
        elif re.fullmatch(r"-O[1-3sz]?", word):
            yield from words.ignored(word, "device code is always optimised")
        elif word in ("-include", "-include-pch") and (value := next(words, "")):
            value = next(words, "") if value == "-Xclang" else value
            if word == "-include":  # CMake names the header itself after its precompiled form
                yield checked(PRE_INCLUDE, value, words.origin, words.folder)
        else:
            yield from host_flag(word, words)
    if decided.get("fast"):
        decided.pop("functions", None)
    for key in sorted(decided, key=lambda key: key == "ftz"):  # it holds over the others'
        yield from (Setting(name, value, words.origin) for name, value in decided[key])
    yield from (Setting(name, None, words.origin) for name in _IMPLIED)
    yield from parse_ptxas_flags(words.passed_on(for_ptxas))
    for target in targets:
        yield clang_target(target, words.origin)


def clang_target(name: str, origin: str) -> Setting:
    if match := re.fullmatch(r"sm_(\d{2,3}[af]?)", name):
        return target_setting(match[1], match[1], origin)
    setting = Setting(ARCH, name[:20], origin)
    return setting if name == "native" else setting.lost("it is no NVIDIA target")
