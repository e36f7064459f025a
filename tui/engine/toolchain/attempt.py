"""What one run of a compiler gave, and what its log says."""

import re
from dataclasses import dataclass

from tui.engine.model import Location
from tui.engine.model.compile_errors import Diagnostic

CUBIN, PTX = "unit.cubin", "unit.ptx"  # the outputs' names in the scratch folder
HOST_CODE = "unit.host"  # the user's files as they were preprocessed, where launches are read

_AT_LINE = re.compile(
    r"^(?:ptxas (?P<ptx>.+?), line (?P<ptx_line>\d+); (?:error|fatal) *:"
    r"|(?P<file>.+?)(?:\((?P<line>\d+)\)|:(?P<gcc_line>\d+)(?::\d+)?): "
    r"(?:catastrophic |fatal |internal )?error[^:\n]*:) *(?P<message>.*)",
    re.MULTILINE,
)
_UNPLACED = re.compile(r"^.*\b(?:error|fatal)\b *:.*", re.MULTILINE | re.IGNORECASE)
_MISSING_HEADER = re.compile(
    r'(?:cannot|could not) open source file "(.+?)"|fatal error: (.+?): No such file'
)
_NEEDS_SPECIFIC = re.compile(r"(?:Instruction|Feature) '([^']+)' (?:not supported|cannot be)")
_UNKNOWN_ARCH = re.compile(
    r"Unsupported gpu architecture|invalid value for --gpu-architecture"
    r"|not defined for option 'gpu-architecture'"
)
_HOST_CODE = re.compile(r"host function|not allowed in JIT mode|kernel launch", re.IGNORECASE)
_CALLS_THE_HOST = re.compile(r"^(.+?)\((\d+)\): warning #2001[1-5]-D: (calling .*)", re.MULTILINE)
_SPILLS = re.compile(
    r"Function properties for (\S+)\s+(?:ptxas +\. +)?\d+ bytes stack frame, "
    r"(\d+) bytes spill stores, (\d+) bytes spill loads"
)
_ABOUT_SPEED = re.compile(
    r"ptxas[^\n]*?: (?:\(C\d+\) )?(?:Potential Performance Loss: |Advisory: "
    r"|(?=Value of [^\n]* for entry |Stack size for entry))([^\n]*)"
)
_OF_FUNCTION = re.compile(
    r"(?:(?:in|for) (?:the )?function|for entry(?: function)?) '?([\w$]+)'?(?: in line \d+)?"
)


@dataclass(frozen=True)
class Attempt:
    compiler: str
    succeeded: bool
    log: str
    targets: tuple[int, ...] = ()
    files_read: tuple[str, ...] = ()
    programs: tuple[str, ...] = ()  # the compiler's own executables and libraries
    absent_headers: tuple[str, ...] = ()  # that it did without
    host_errors: tuple[Diagnostic, ...] = ()  # that were taken out
    lost_templates: tuple[Diagnostic, ...] = ()  # by name, where one went with such an error

    @property
    def diagnostics(self) -> list[Diagnostic]:
        return [
            Diagnostic(
                Location(
                    match["ptx"] or match["file"],
                    int(match["ptx_line"] or match["line"] or match["gcc_line"]),
                ),
                match["message"].strip(),
            )
            for match in _AT_LINE.finditer(self.log)
        ]

    @property
    def complaint(self) -> str:
        """The log's verdict, for a failure that has no line."""
        match = _UNPLACED.search(self.log)
        return " ".join((match[0] if match else self.log[-300:]).split())

    @property
    def missing_header(self) -> str | None:
        match = _MISSING_HEADER.search(self.log)
        return match[1] or match[2] if match else None

    @property
    def needs_nvcc(self) -> bool:
        is_hosted = self.missing_header or _HOST_CODE.search(self.log)
        return self.compiler.startswith("NVRTC") and bool(is_hosted)

    @property
    def refused_instruction(self) -> str | None:
        match = _NEEDS_SPECIFIC.search(self.log)
        return match[1] if match else None

    @property
    def unresolved(self) -> str | None:
        """The symbol that ptxas found no definition of."""
        match = re.search(r"Unresolved extern \w+ '(\w+)'", self.log)
        return match[1] if match else None

    @property
    def refused_arch(self) -> bool:
        return bool(_UNKNOWN_ARCH.search(self.log))

    @property
    def dropped_calls(self) -> list[Diagnostic]:
        """Calls of host functions, which nvcc warns of and then compiles to nothing."""
        by_place = {
            Location(file, int(line)): message.partition(" is not allowed")[0]
            for file, line, message in reversed(_CALLS_THE_HOST.findall(self.log))
        }
        return [Diagnostic(*item) for item in reversed(by_place.items())]

    @property
    def spills(self) -> dict[str, tuple[int, int]]:
        """Bytes stored and loaded, by symbol."""
        found = _SPILLS.findall(self.log)
        return {symbol: (int(stores), int(loads)) for symbol, stores, loads in found}

    @property
    def has_warnings(self) -> bool:
        return bool(_ABOUT_SPEED.search(self.log))

    def warnings_for(self, symbol: str) -> tuple[str, ...]:
        """What ptxas says of that kernel's speed, or of no kernel by name."""
        found = (_OF_FUNCTION.split(each) for each in _ABOUT_SPEED.findall(self.log))
        own = (" ".join(each[::2]) for each in found if each[1:2] in ([], [symbol]))
        return tuple(dict.fromkeys(" ".join(each.split()).rstrip(".") for each in own))
