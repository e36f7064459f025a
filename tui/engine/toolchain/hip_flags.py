"""The flags of hipcc and clang that shape AMD device code. None names a program or an output."""

import re
from collections.abc import Iterator

from tui.engine.toolchain.command_words import Words
from tui.engine.toolchain.flags import DEBUG_BUILD, Setting, checked
from tui.engine.toolchain.gnu_flags import host_flag

OFFLOAD_ARCH = "--offload-arch="
IS_HIP_COMMAND = re.compile(r"(?:^| )(?:-x ?hip(?= |$)|--(?:offload-arch|amdgpu-target)=gfx)")
_PASSED_ON = re.compile(
    r"-O([1-4szg]?|fast)|-f(no-)?(inline(-functions)?|builtin|jump-tables|ms-extensions"
    r"|fast-math|unsafe-math-optimizations|finite-math-only|approx-func"
    r"|associative-math|reciprocal-math|signed-zeros|honor-(nans|infinities)|strict-aliasing"
    r"|unroll-loops|(slp-)?vectorize|wrapv|signed-char|unsigned-char|short-enums"
    r"|(gpu|cuda)-(flush-denormals-to-zero|approx-transcendentals)|offload-uniform-block"
    r"|hip-fp32-correctly-rounded-divide-sqrt|atomic-[a-z-]+)"
    r"|-f(fp-contract|fp-model|denormal-fp-math(-f32)?|gpu-inline-threshold)=[\w-]+"
    r"|-m(no-)?(unsafe-fp-atomics|wavefrontsize64|cumode|tgsplit|amdgpu-ieee)"
    r"|-m(no-)?amdgpu-precise-memory-op|-mprintf-kind=(hostcall|buffered)"
    r"|-mcode-object-version=[456]|--gpu-max-threads-per-block=\d{1,4}"
    r"|-mllvm=--?(amdgpu-(?![\w-]*(print|dump|file))[a-z0-9-]+|(unroll|inline)-threshold"
    r"|enable-post-misched|greedy-[a-z-]+|lsr-drop-solution)(=[\w-]+)?"
)
# These may change the device code, or hold flags that do.
_LOST = re.compile(
    r"-mllvm|-Xoffload-(linker|compiler).*|--?maxrregcount|-fpass-plugin|--config|-Xarch_gfx.*"
    r"|-target-feature|-mlink-(builtin-bitcode|bitcode-file)|-m(no-)?(xnack|sram-ecc)"
)
_TAKES_VALUE = re.compile(r"--?std|--offload-arch|-mllvm|-Xarch_gfx\w+|-target-feature")
_OF_NVCC = {"--use_fast_math": "-ffast-math", "-use_fast_math": "-ffast-math"}
_TARGETS = re.compile(r"--(?:offload-arch|amdgpu-target|cuda-gpu-arch)=(.*)")
_TARGET = re.compile(r"gfx[0-9a-f]{3,4}(:(xnack|sramecc)[+-]){0,2}")


def parse_hip_flags(words: Words) -> Iterator[Setting]:
    """A flag that is passed on as it is has no value apart from its name."""
    for word in words:
        if word in ("-Xclang", "-Xarch_device"):  # what follows is for device code
            continue
        if _TAKES_VALUE.fullmatch(word):
            word += "=" + next((value for value in words if value != "-Xclang"), "")
        name, _, value = word.partition("=")
        if _PASSED_ON.fullmatch(word := _OF_NVCC.get(word, word)):
            yield Setting(word, None, words.origin)
        elif match := _TARGETS.fullmatch(word):
            yield from (_target(target, words.origin) for target in match[1].split(","))
        elif name in ("-std", "--std"):
            yield checked("--std", value, words.origin, words.folder)
        elif word in ("-O0", "-G"):
            yield from words.ignored(word, DEBUG_BUILD)
        elif word == "-fgpu-rdc":
            yield from words.ignored(word, "each file is compiled as a whole program", is_lost=True)
        elif _LOST.fullmatch(name):
            yield from words.ignored(word, "it is not one that is passed on to clang", is_lost=True)
        else:
            yield from host_flag(word, words)


def _target(name: str, origin: str) -> Setting:
    setting = Setting(OFFLOAD_ARCH + name[:40], None, origin)
    return setting if _TARGET.fullmatch(name) else setting.lost("it is no AMD target")
