"""Everything outside an instruction set's own modules works from an operation's fields."""

import ast
import tomllib
from dataclasses import replace

import pytest

from tests.helpers import KERNELS, ROOT, analysed_once
from tui.engine.analysis.kernels import analyse, program_of
from tui.engine.isa.sass.decode import decode
from tui.engine.model.operation import Conversion, Trait

TUI = ROOT / "tui"
PACKAGES = ("rules", "analysis", "access_model", "comparison", "dataflow", "interpreter")
FOLDERS = (*(TUI / "engine" / name for name in PACKAGES), TUI / "views", TUI / "screens")
NEUTRAL = [
    path
    for folder in FOLDERS
    for path in folder.rglob("*.py")
    if {"sass", "amdgcn"}.isdisjoint((path.stem, path.parent.name))
]
# These pick an instruction set's module, or lay out the parameters of a CUDA kernel.
IMPORTERS = {"dataflow/program.py", "interpreter/needs.py", "dataflow/parameters.py"}
TABLE = tomllib.loads((TUI / "engine/isa/sass/opcodes.toml").read_text())
OPCODES = {opcode for unit, group in TABLE.items() if unit != "modifiers" for opcode in group}
OPCODES.remove("LDS")  # also what AMD calls shared memory


def leaks(text, may_import=False):
    """A mnemonic may be shown, in an f-string, but never tested."""
    nodes = list(ast.walk(ast.parse(text)))
    shown = {node.value for node in nodes if isinstance(node, ast.FormattedValue)}
    for node in nodes:
        match node:
            case ast.Attribute(attr="opcode" | "modifiers" | "mnemonic") if node not in shown:
                yield ast.unparse(node)
            case ast.Constant(str(value)) if value.partition(".")[0] in OPCODES:
                yield value
            case ast.ImportFrom() | ast.Import() if not may_import:
                words = set(ast.unparse(node).replace(".", " ").replace(",", " ").split())
                yield from words & {"sass", "amdgcn"}


def test_no_neutral_module_knows_an_instruction_set():
    found = {
        name: leaked
        for path in NEUTRAL
        for name in [f"{path.parent.name}/{path.name}"]
        if (leaked := list(leaks(path.read_text(), name in IMPORTERS)))
    }
    assert len(NEUTRAL) > 50 and found == {}


@pytest.mark.parametrize(
    "text",
    [
        "x = name in operation.modifiers",
        "x = f'{operation.opcode == name}'",
        "x = 'LDG.E' in operation.text",
        "from tui.engine.isa.sass.abi import layout",
        "from tui.engine.isa import amdgcn",
    ],
)
def test_each_kind_of_leak_is_seen(text):
    assert list(leaks(text))


@pytest.mark.parametrize("rule", ["deadlock", "register-spill", "divergent-barrier"])
def test_a_rule_finds_the_same_with_its_instructions_renamed(rule):
    def renamed(instruction):
        operation = instruction.operation
        if not (operation.accesses or Trait.BARRIER in operation.traits):
            return instruction
        operation = replace(operation, text="other", opcode="other", modifiers=())
        return replace(instruction, operation=operation)

    def offsets(analysis):
        return [finding.offsets for finding in analysis.findings if finding.rule == rule]

    analyses = analysed_once(KERNELS / f"{rule}.cu", arch="sm_90").values()
    assert any(map(offsets, analyses))
    for known in analyses:
        instructions = tuple(map(renamed, known.listing.instructions))
        program = program_of(known.kernel, replace(known.listing, instructions=instructions))
        assert offsets(analyse(known.kernel, program)) == offsets(known)


@pytest.mark.parametrize(
    ("text", "traits"),
    [
        ("IMAD.MOV.U32 R0, RZ, RZ, R2", "MOVE"),
        ("IMAD.WIDE R2, R5, 0x4, R8", ""),
        ("BAR.SYNC.DEFER_BLOCKING 0x0", "BARRIER ALL_THREADS ORDERS_MEMORY"),
        ("BAR.ARV 0x1, 0x40", "BARRIER ARRIVES_ONLY ORDERS_MEMORY"),
        ("BRA.DIV ~URZ, `(.L_1)", "WARP_SYNC IF_DIVERGED ALL_THREADS"),
        ("WARPSYNC R2", "WARP_SYNC ORDERS_MEMORY"),
        ("SHFL.BFLY PT, R0, R2, 0x1, 0x1f", "BUTTERFLY VARIABLE_LATENCY"),
        ("DSETP.GT.AND P0, PT, R2, 0.5, PT", "COMPARES"),
    ],
)
def test_traits(text, traits):
    assert decode(text).traits == {Trait[name] for name in traits.split()}


@pytest.mark.parametrize(
    ("text", "conversion"),
    [
        ("F2F.F64.F32 R2, R0", Conversion("float", "double", False, False, True)),
        ("I2F.U16 R2, R0", Conversion("uint16", "float", True, False, True)),
        ("F2I.S64.F64.TRUNC R2, R4", Conversion("double", "int64", False, True, True)),
        ("UI2F UR4, UR5", Conversion("int", "float", True, False, False)),
        ("I2FP.F32.S32 R2, R0", None),
    ],
)
def test_conversions(text, conversion):
    assert decode(text).conversion == conversion
