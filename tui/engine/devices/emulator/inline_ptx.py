"""An `asm` statement as C++, through `include/ptx.h`. What is not known here is never guessed."""

import ast
import json
import re
from dataclasses import dataclass, field

from tui.engine.devices.emulator.ptx_instructions import Instruction, UnknownPtxError, translated
from tui.engine.devices.emulator.source_text import split_outside_brackets

_STRING = r'"(?:\\.|[^"\\])*"'
_OPERAND = re.compile(r'\s*"([=+]?)&?([hrlfdn])"\s*(\(.*\))\s*', re.DOTALL)
_STATEMENT = re.compile(r"(?:@(!?\s*[%\w]+)\s+)?([a-z][\w.:]*)\s*(.*)", re.DOTALL)
_SCOPE = re.compile(r"\s*([{}])")
_PREAMBLE = "namespace P = ::emulator::ptx; uint64_t ptx_r__ = 0;"  # that is PTX's sink, `_`
_LANE_BIT = "(1u << emulator::lane())"
_VECTORS = {"tid": "threadIdx", "ntid": "blockDim", "ctaid": "blockIdx", "nctaid": "gridDim"}
_SPECIAL = {
    **{f"%{name}.{axis}": f"{own}.{axis}" for name, own in _VECTORS.items() for axis in "xyz"},
    "%laneid": "emulator::lane()",
    "%warpid": "(((threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x) / 32)",
    "%lanemask_eq": _LANE_BIT,
    "%lanemask_lt": f"({_LANE_BIT} - 1)",
    "%lanemask_le": f"(2 * {_LANE_BIT} - 1)",
    "%lanemask_gt": f"(0 - 2 * {_LANE_BIT})",
    "%lanemask_ge": f"(0 - {_LANE_BIT})",
    "WARP_SZ": "32",
}


@dataclass
class _Registers:
    operand_count: int
    declared: set[str] = field(default_factory=lambda: {"_"})

    def declare(self, names: str) -> str:
        found = [name.strip() for name in names.split(",")]
        if not all(re.fullmatch(r"%?[A-Za-z_]\w*", name) for name in found):
            raise UnknownPtxError(f".reg {names}")
        self.declared.update(found)
        return "".join(f"uint64_t {self.value(name)} = 0;" for name in found)

    def value(self, text: str) -> str:
        text = text.strip()
        if text in self.declared:
            return f"ptx_r_{text.lstrip('%')}"
        if re.fullmatch(r"%\d+", text) and int(text[1:]) < self.operand_count:
            return f"ptx_{text[1:]}"
        if text in _SPECIAL:
            return _SPECIAL[text]
        if text.startswith("!"):
            return f"!{self.value(text[1:])}"
        if re.fullmatch(r"0[fd][\da-f]{8,16}", text, re.IGNORECASE):
            return f"0x{text[2:]}ull"
        if re.fullmatch(r"-?(0x[\da-f]+|\d+)u?", text, re.IGNORECASE):
            return f"uint64_t({text})"
        raise UnknownPtxError(text)


def as_cpp(inside: str) -> str:
    """Translate what lies between an `asm` statement's parentheses."""
    parts = [*split_outside_brackets(inside, ":"), "", ""]
    try:
        outputs, inputs = (_operands(part) for part in parts[1:3])
        body = _body(_template(parts[0]), _Registers(len(outputs) + len(inputs)))
    except UnknownPtxError as error:
        return f"emulator::unsupported({json.dumps(f'inline PTX that it lacks ({error})')})"
    starts = [f"current{value}" if mode == "+" else "0" for mode, value in outputs]
    starts += [f"operand{value}" for _, value in inputs]
    before = "".join(
        f"uint64_t ptx_{at} = {'0' if start == '0' else f'::emulator::ptx::{start}'};"
        for at, start in enumerate(starts)
    )
    after = "".join(
        f"::emulator::ptx::assign({value}, ptx_{at});" for at, (_, value) in enumerate(outputs)
    )
    return f"do {{ {_PREAMBLE} {before} {body} {after} }} while (0)"


def _template(text: str) -> str:
    if re.sub(_STRING, "", text).strip():
        raise UnknownPtxError("a template that is no plain string")
    joined = "".join(ast.literal_eval(literal) for literal in re.findall(_STRING, text))
    return re.sub(r"//.*|/\*[\s\S]*?\*/", "", joined).replace("%%", "%")


def _operands(text: str) -> list[tuple[str, str]]:
    found = []
    for operand in filter(str.strip, split_outside_brackets(text, ",")):
        if not (match := _OPERAND.fullmatch(operand)):
            raise UnknownPtxError(f"the operand {operand.strip()}")
        found.append((match[1], match[3]))
    return found


def _body(template: str, registers: _Registers) -> str:
    lines = []
    for statement in template.split(";"):
        while scope := _SCOPE.match(statement):
            lines.append(scope[1])
            statement = statement[scope.end() :]
        if not (statement := statement.strip()):
            continue
        if declaration := re.fullmatch(r"\.reg\s*\.\w+\s+(.*)", statement, re.DOTALL):
            lines.append(registers.declare(declaration[1]))
        elif match := _STATEMENT.fullmatch(statement):
            guard, opcode, rest = match.groups()
            operands = [part.strip() for part in split_outside_brackets(rest, ",") if part.strip()]
            code = translated(Instruction(opcode, operands, registers.value))
            lines.append(f"if ({registers.value(guard) if guard else 'true'}) {{ {code} }}")
        else:
            raise UnknownPtxError(statement.split()[0])
    if lines.count("{") != lines.count("}"):
        raise UnknownPtxError("a scope that spans several statements")
    return " ".join(lines)
