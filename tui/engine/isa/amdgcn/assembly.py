"""Assembly text, as clang's -S and Triton write it."""

import os
import re
from dataclasses import replace
from functools import lru_cache

from tui.engine.isa.amdgcn.listing import Function
from tui.engine.isa.amdgcn.metadata import arch_in, entries_of, records_in_yaml
from tui.engine.isa.amdgcn.operands import TOKEN, parse_operand
from tui.engine.model import Location
from tui.engine.model.operation import Kind

_TARGET = re.compile(r'^[ \t]*\.amdgcn_target[ \t]+"([^"]*)"', re.MULTILINE)
_FUNCTION = re.compile(r'^"?([A-Za-z_$][\w.$]*)"?:', re.MULTILINE)
_IS_FUNCTION = re.compile(r'^[ \t]*\.type[ \t]+"?([\w.$]+)"?\s*,\s*@function', re.MULTILINE)
_STRING = r'"((?:[^"\\]|\\.)*)"'
_FILE = re.compile(rf"^[ \t]*\.file[ \t]+(\d+)[ \t]+{_STRING}(?:[ \t]+{_STRING})?", re.MULTILINE)
_DESCRIPTOR = re.compile(
    r'^[ \t]*\.amdhsa_kernel[ \t]+"?([\w.$]+)([^.]*(?:\.(?!end_)[^.]*)*+)', re.MULTILINE
)
_METADATA = re.compile(r"^[ \t]*\.amdgpu_metadata\b", re.MULTILINE)
_FRAME = re.compile(r"@\[ ([^@]+?):(\d+)(?::\d+)?(?= )")
_NO_CODE = (".section", ".amdhsa_kernel", ".Lfunc_end", ".size", ".rodata", ".amdgpu_metadata")
_CODE_ENDS = re.compile(rf"^[ \t]*(?:{'|'.join(map(re.escape, _NO_CODE))})", re.MULTILINE)
_MACRO = re.compile(r"^[ \t]*\.macro[ \t]+([\w.$]+)", re.MULTILINE)
_FOR_ASSEMBLER = re.compile(
    r"\.(macro|rept|irpc?|if\w*|include|incbin|inst|byte|short|word|int|long|quad|[248]byte)"
)
_NAMED_REGISTER = re.compile(r"\b(?:[vsa]|acc)\[(?!\d{1,3}(?::\d{1,3})?\])")
_LONG = re.compile(r"(global|flat|scratch|t?buffer|image)_")
_NO_LITERAL = re.compile(
    r"s_(\w+k_(co_)?[iu]32|wait|nop|c?branch|delay|clause|sleep|[gs]et|send|trap|barrier)"
)
_INLINE_BITS = {0x3E22F983, 0xFFFF_FFFF_FFFF_FFFF}


class Assembly:
    def __init__(self, text: str) -> None:
        target, metadata = _TARGET.search(text), _METADATA.search(text)
        if not (target and (arch := arch_in(target[1]))):
            raise ValueError("it has no .amdgcn_target")
        descriptors = {
            symbol: {
                name: int(value)
                for name, value in re.findall(r"\.amdhsa_(\w+)[ \t]+(\d{1,9})\b", body)
            }
            for symbol, body in _DESCRIPTOR.findall(text)
        }
        end = text.find(".end_amdgpu_metadata", metadata.end()) if metadata else -1
        if metadata is None or end < 0:
            raise ValueError("it ends before its .amdgpu_metadata does")
        self.arch = arch
        self.entries = entries_of(records_in_yaml(text[metadata.end() : end]), arch, descriptors)
        if missing := descriptors.keys() - {entry.symbol for entry in self.entries}:
            raise ValueError(f"its metadata lacks {min(missing)[:80]}")
        names = {*_IS_FUNCTION.findall(text), *descriptors}
        heads = [match for match in _FUNCTION.finditer(text) if match[1] in names]
        ends = [*(head.start() for head in heads[1:]), len(text)]
        self._bodies = {
            head[1]: text[head.end() : end] for head, end in zip(heads, ends, strict=False)
        }
        if missing := descriptors.keys() - self._bodies.keys():
            raise ValueError(f"it has no code for {min(missing)[:80]}")
        self._macros = set(_MACRO.findall(text))
        self.has_comments = "; NumVgprs:" in text
        self._files = _files_in(text)
        self._by_name = {os.path.basename(file): file for file in self._files.values()}  # noqa: PTH119
        for at, entry in enumerate(self.entries):  # the metadata has them rounded up
            if count := re.search(r"; NumVgprs: (\d{1,3})\s", self._bodies[entry.symbol]):
                resources = replace(entry.resources, registers=int(count[1]))
                self.entries[at] = replace(entry, resources=resources)

    def function(self, symbol: str) -> Function | None:
        if symbol not in self._bodies:
            return None
        offset, offsets, texts, locations, spills = 0, [], [], [], set()
        labels: dict[int, tuple[str, ...]] = {}
        chain: tuple[Location, ...] = ()
        for line in self._bodies[symbol].split("\n"):
            code, _, comment = line.partition(";")
            if not (words := code.partition("//")[0].split()):
                continue
            if words[0].startswith(_NO_CODE):
                break
            if words[0].endswith(":"):
                if not words[0].startswith((".Ltmp", ".Lfunc", ".Lpost")):
                    labels[offset] = (*labels.get(offset, ()), _label(words[0][:-1]))
                words = words[1:]
            if words[:1] == [".loc"]:
                chain = self._chain(words, comment)
            elif words[:1] == [".p2align"] and (power := re.match(r"\d\b", "".join(words[1:2]))):
                offset += -offset % (1 << int(power[0]))
            elif words[:1] == [".fill"] and (count := re.match(r"\d{1,6}\b", "".join(words[1:2]))):
                offset += 4 * int(count[0])
            elif words and not words[0].startswith("."):
                if words[0].startswith(("s_branch", "s_cbranch")):
                    words[-1] = _label(words[-1])
                offsets.append(offset)
                texts.append(" ".join(words))
                locations.append(chain)
                spills.update([offset] if "Folded " in comment else [])
                offset += size_of(texts[-1], self.arch.startswith("gfx12"))
        return Function(offsets, texts, locations, labels, frozenset(spills))

    def unexpanded(self, symbol: str) -> str | None:
        """Find a line of its code that only an assembler can turn into instructions."""
        for line in _CODE_ENDS.split(self._bodies[symbol], maxsplit=1)[0].split("\n"):
            code = line.partition(";")[0].partition("//")[0]
            name = next((word for word in code.split(maxsplit=2) if word[-1] != ":"), "")
            has_names = name[:1] != "." and _NAMED_REGISTER.search(code)
            if has_names or name in self._macros or _FOR_ASSEMBLER.fullmatch(name):
                return " ".join(code.split())
        return None

    def head(self, symbol: str) -> Location | None:
        first = re.search(r"\.loc\s.*", self._bodies[symbol])
        return next(iter(self._chain(first[0].split(), "")), None) if first else None

    def _chain(self, words: list[str], comment: str) -> tuple[Location, ...]:
        """From LLVM 21, the comment has the calls that the line was inlined at."""
        if (
            len(words) < 3
            or words[1] not in self._files
            or not re.fullmatch(r"[1-9]\d{0,8}", words[2])
        ):
            return ()
        callers = (
            Location(self._by_name.get(file.rpartition("/")[2], file), int(line))
            for file, line in _FRAME.findall(comment)
        )
        return Location(self._files[words[1]], int(words[2])), *callers


def _label(name: str) -> str:
    return name if name.startswith(".L") else f".L{name}"


def _files_in(text: str) -> dict[str, str]:
    """File 0 is in the folder that it was compiled in, which the other paths start from."""
    listed = [(number, *map(_unescaped, path)) for number, *path in _FILE.findall(text)]
    root = next((folder for number, folder, name in listed if number == "0" and name), "")
    return {
        number: os.path.normpath(os.path.join(root, folder, name))  # noqa: PTH118
        for number, folder, name in listed
    }


def _unescaped(text: str) -> str:
    """The assembler's strings have C's escapes, with octal ones for bytes beyond ASCII."""
    return os.fsdecode(text.encode().decode("unicode_escape", "ignore").encode("latin-1", "ignore"))


@lru_cache(maxsize=1 << 14)
def size_of(text: str, has_long_accesses: bool) -> int:
    """Work out the bytes of its encoding, so that offsets are those of the code object."""
    mnemonic, _, rest = text.partition(" ")
    if _LONG.match(mnemonic):
        return 12 if has_long_accesses else 8
    if mnemonic.startswith(
        ("ds_", "s_load", "s_buffer", "s_store", "s_dcache", "s_mem", "s_atomic")
    ):
        return 8
    if _NO_LITERAL.match(mnemonic) and "imm32" not in mnemonic:
        return 4
    has_literal = re.search(r"f?ma?d?[am]k_f", mnemonic) or any(
        map(_is_literal, TOKEN.findall(rest))
    )
    is_short = mnemonic.startswith(("s_", "v_readfirstlane", "v_nop", "v_swap", "v_accvgpr_mov"))
    is_short |= mnemonic.endswith("_e32") or bool(re.match(r"v_(fma|mad)[am]k_", mnemonic))
    extra = (
        4
        if mnemonic.endswith("_e64_dpp")
        else 8
        if "_scale_f32_" in mnemonic and "mfma" in mnemonic
        else 0
    )
    return (4 if is_short else 8) + extra + (4 if has_literal else 0)


def _is_literal(token: str) -> bool:
    operand = parse_operand(token)
    if operand.kind is Kind.INTEGER:
        return not -16 <= operand.number <= 64 and operand.number not in _INLINE_BITS
    return operand.kind is Kind.OTHER and ("@" in token or ".L" in token)
