"""The PTX instructions that the emulator runs, each as C++. `P` is `emulator::ptx` there."""

import re
from collections.abc import Callable
from dataclasses import dataclass

_TYPES = {
    **{f"{kind}{bits}": f"uint{bits}_t" for kind in "bu" for bits in (8, 16, 32, 64)},
    **{f"s{bits}": f"int{bits}_t" for bits in (8, 16, 32, 64)},
    **{"f32": "float", "f64": "double", "pred": "bool"},
}
_TYPE = f"({'|'.join(_TYPES)})"
_WHOLE = r"([bus]\d+)"
_NEAREST = r"(?:\.rn|\.approx|\.full)?(?:\.ftz)?"
_HINTS = r"(?:\.nc|\.c[agsv]|\.lu|\.w[bt]|\.L[12]::\w+)*"
_SHARED = r"shared(?:::cta)?"
# Each is a pattern with its type as the only group, and a result of the operands after the first.
_ARITHMETIC = {
    rf"add{_NEAREST}\.{_TYPE}": "{0} + {1}",
    rf"sub{_NEAREST}\.{_TYPE}": "{0} - {1}",
    rf"mul(?:\.lo)?{_NEAREST}\.{_TYPE}": "{0} * {1}",
    r"mul\.hi\.(u32)": "__umulhi({0}, {1})",
    r"mul\.hi\.(s32)": "__mulhi({0}, {1})",
    rf"mad\.lo\.{_WHOLE}": "{0} * {1} + {2}",
    rf"fma{_NEAREST}\.{_TYPE}": "::fma({0}, {1}, {2})",
    rf"div{_NEAREST}\.{_TYPE}": "{0} / {1}",
    rf"min{_NEAREST}\.{_TYPE}": "::min({0}, {1})",
    rf"max{_NEAREST}\.{_TYPE}": "::max({0}, {1})",
    rf"neg\.{_TYPE}": "-{0}",
    rf"and\.{_TYPE}": "{0} & {1}",
    rf"or\.{_TYPE}": "{0} | {1}",
    rf"xor\.{_TYPE}": "{0} ^ {1}",
    rf"not\.{_WHOLE}": "~{0}",
    r"not\.(pred)": "!{0}",
    rf"shl\.{_WHOLE}": "P::shifted_left({0}, {1})",
    rf"shr\.{_WHOLE}": "P::shifted_right({0}, {1})",
    rf"bfe\.{_WHOLE}": "P::field({0}, {1}, {2})",
    r"lop3\.(b32)": "P::logic({0}, {1}, {2}, {3})",
    r"prmt\.(b32)": "P::permuted({0}, {1}, {2})",
    r"popc\.(b32)": "__popc({0})",
    r"brev\.(b32)": "__brev({0})",
    r"dp4a\.(?:s32\.(?=s)|u32\.(?=u))([su]32)": "__dp4a({0}, {1}, {2})",
    rf"ex2{_NEAREST}\.(f32)": "::exp2f({0})",
    rf"lg2{_NEAREST}\.(f32)": "::log2f({0})",
    rf"tanh{_NEAREST}\.(f32)": "::tanhf({0})",
    rf"sin{_NEAREST}\.(f32)": "::sinf({0})",
    rf"cos{_NEAREST}\.(f32)": "::cosf({0})",
    rf"rcp{_NEAREST}\.{_TYPE}": "1 / {0}",
    rf"sqrt{_NEAREST}\.{_TYPE}": "::sqrt({0})",
    rf"rsqrt{_NEAREST}\.{_TYPE}": "1 / ::sqrt({0})",
    r"cvt\.rna\.tf32\.(f32)": "P::rounded_to_tf32({0})",
    rf"cvta\.to\.shared\.{_WHOLE}": "__cvta_generic_to_shared((void *){0})",
    rf"cvta\.shared\.{_WHOLE}": "uint64_t(P::in_shared({0}))",
    rf"cvta(?:\.to)?\.global\.{_WHOLE}": "{0}",
    r"activemask\.(b32)": "__activemask()",
    r"vote\.(?:sync\.ballot|ballot\.sync)\.(b32)": "__ballot_sync({1}, {0})",
}
_COMPARISONS = {"eq": "==", "ne": "!=", "lt": "<", "le": "<=", "gt": ">", "ge": ">="}
# The elements in a register, and the value of the one that is its low bits.
_MATRIX_TYPES = {
    "f16": (2, "P::from_half({})"),
    "bf16": (2, "__uint_as_float(uint32_t({}) << 16)"),
    "tf32": (1, "emulator::as_tf32(P::as<float>({}))"),
    "f32": (1, "P::as<float>({})"),
    "s32": (1, "int32_t({})"),
    "s8": (4, "int8_t({})"),
    "u8": (4, "uint8_t({})"),
}


class UnknownPtxError(Exception):
    """It names what the emulator does not know."""


@dataclass(frozen=True)
class Instruction:
    opcode: str
    operands: list[str]
    register: Callable[[str], str]  # the C++ for a register or a number

    def bits(self, at: int) -> str:
        return self.register(self.operands[at])

    def typed(self, at: int, kind: str) -> str:
        return f"P::as<{_TYPES[kind]}>({self.bits(at)})"

    def vector(self, at: int) -> list[str]:
        return [self.register(part) for part in self.operands[at].strip("{}").split(",")]

    def address(self, at: int, is_shared: object) -> str:
        terms = " + ".join(map(self.register, self.operands[at].strip("[]").split("+")))
        return f"P::in_shared({terms})" if is_shared else f"(char *)({terms})"


def _move(instruction: Instruction, kind: str) -> str:
    targets, sources = instruction.vector(0), instruction.vector(1)
    if len(targets) == len(sources) == 1:
        return f"{targets[0]} = {sources[0]};"
    width = int(kind[1:]) // max(len(targets), len(sources))
    packed = " | ".join(
        f"uint64_t(uint{width}_t({s})) << {width * at}" for at, s in enumerate(sources)
    )
    if len(targets) == 1:
        return f"{targets[0]} = {packed};"
    parts = (f"{part} = uint{width}_t(whole >> {width * at});" for at, part in enumerate(targets))
    return f"uint64_t whole = {sources[0]}; {' '.join(parts)}"


def _convert(instruction: Instruction, to: str, source: str) -> str:
    return f"{instruction.bits(0)} = P::operand({_TYPES[to]}({instruction.typed(1, source)}));"


def _compare(instruction: Instruction, relation: str, kind: str) -> str:
    left, right = instruction.typed(1, kind), instruction.typed(2, kind)
    is_ordered = f"{left} == {left} && {right} == {right}"
    return f"{instruction.bits(0)} = {is_ordered} && {left} {_COMPARISONS[relation]} {right};"


def _shuffle(instruction: Instruction, direction: str) -> str:
    value, is_inside = map(instruction.register, [*instruction.operands[0].split("|"), "_"][:2])
    sources = ", ".join(map(instruction.bits, range(1, 5)))
    return f"{value} = P::shuffled(P::{direction}, {sources}, {is_inside});"


def _access(
    instruction: Instruction, verb: str, is_volatile: str, is_shared: str, kind: str
) -> str:
    is_load, element = verb == "ld", _TYPES[kind]
    address, parts = (
        instruction.address(int(is_load), is_shared),
        instruction.vector(int(not is_load)),
    )
    qualifier = "volatile " if is_volatile else ""
    moves = (
        f"{part} = P::operand<{element}>(whole.at[{at}]);"
        if is_load
        else f"whole.at[{at}] = P::as<{element}>({part});"
        for at, part in enumerate(parts)
    )
    vector = f"{qualifier}P::Vector<{element}, {len(parts)}>"
    return f"auto &whole = *({vector} *){address}; {' '.join(moves)}"


def _scope(name: str) -> str:
    return "emulator::BLOCK" if name == "cta" else "emulator::DEVICE"


def _strong_load(
    instruction: Instruction, order: str, scope: str, is_shared: str, kind: str
) -> str:
    loaded = f"P::load_strong<{_TYPES[kind]}>({instruction.address(1, is_shared)}, {_scope(scope)})"
    after = f"emulator::acquire({_scope(scope)});" if order == "acquire" else ""
    return f"{instruction.bits(0)} = P::operand({loaded}); {after}"


def _atomic(
    instruction: Instruction,
    verb: str,
    order: str,
    scope: str,
    is_shared: str,
    operation: str,
    kind: str,
) -> str:
    first = int(verb == "atom")
    name = {None: "Exch", "cas": "CAS"}.get(operation) or operation.capitalize()
    values = (instruction.typed(at, kind) for at in range(first + 1, len(instruction.operands)))
    address = f"({_TYPES[kind]} *){instruction.address(first, is_shared)}"
    call = f"atomic{name}{'_block' if scope == 'cta' else ''}({', '.join([address, *values])})"
    lines = [f"emulator::release({_scope(scope)});"] if order in ("release", "acq_rel") else []
    lines.append(f"{instruction.bits(0)} = P::operand({call});" if first else f"{call};")
    lines += [f"emulator::acquire({_scope(scope)});"] if order in ("acquire", "acq_rel") else []
    return " ".join(lines)


def _copy(instruction: Instruction, hints: str) -> str:
    size, has_count = instruction.bits(2), len(instruction.operands) > 3 + ("cache_hint" in hints)
    copied = instruction.bits(3) if has_count else size
    if copied.startswith(("ptx_r_", "!")):  # a predicate, which says to ignore the source
        raise UnknownPtxError("cp.async with a register of its own for the size")
    ends = f"{instruction.address(0, True)}, {instruction.address(1, False)}"
    return f"emulator::copy_async({ends}, {size}, uint32_t({copied}), {size});"


def _barrier(instruction: Instruction, name: str, verb: str, is_aligned: str) -> str:
    if instruction.operands[1:]:
        waits = str(verb == "sync").lower()
        return f"emulator::named_barrier({instruction.bits(0)}, {instruction.bits(1)}, {waits});"
    return (
        f"emulator::barrier(false, {0 if name == 'bar' or is_aligned else 'emulator::ANY_SITE'});"
    )


def _load_matrices(instruction: Instruction, flags: str) -> str:
    row = instruction.address(1, "shared" in flags)
    is_transposed = str("trans" in flags).lower()
    loads = (
        f"{part} = P::loaded_matrix(row, {at}, {is_transposed});"
        for at, part in enumerate(instruction.vector(0))
    )
    return f"char *row = {row}; {' '.join(loads)}"


def _multiply(instruction: Instruction, m: str, n: str, k: str, *kinds: str) -> str:
    run = _MATRIX_TYPES[kinds[1]][0]
    if int(k) < 4 * run:
        raise UnknownPtxError(instruction.opcode)
    lines = [f"emulator::Product<{m}, {n}, {k}, {run}> product = {{}};"]
    for operand, member in enumerate(("a", "b", "sums"), 1):
        count, form = _MATRIX_TYPES[kinds[operand]]
        parts = instruction.vector(operand)
        values = (
            form.format(f"{part} >> {32 // count * at}") for part in parts for at in range(count)
        )
        lines += (f"product.{member}[{at}] = {value};" for at, value in enumerate(values))
    lines.append("product.multiply();")
    for at, part in enumerate(instruction.vector(0)):
        low, high = (f"uint64_t(P::to_half(product.sums[{2 * at + half}]))" for half in (0, 1))
        results = {
            "f16": f"{low} | {high} << 16",
            "f32": f"P::bits(float(product.sums[{at}]))",
            "s32": f"int64_t(product.sums[{at}])",
        }
        lines.append(f"{part} = {results[kinds[0]]};")
    return " ".join(lines)


def _plain(form: str) -> Callable[..., str]:
    return lambda instruction, *_: form.format(
        *map(instruction.bits, range(len(instruction.operands)))
    )


_SPACE = rf"(?:\.global|\.({_SHARED}))?"
_INPUT = "(f16|bf16|tf32|s8|u8)"
_OTHERS: dict[str, Callable[..., str]] = {
    rf"mov\.{_TYPE}": _move,
    rf"cvt\.{_WHOLE}\.{_WHOLE}": _convert,
    rf"setp\.({'|'.join(_COMPARISONS)})\.{_TYPE}": _compare,
    rf"selp\.{_TYPE}": _plain("{0} = {3} ? {1} : {2};"),
    r"shfl\.sync\.(up|down|bfly|idx)\.b32": _shuffle,
    rf"(ld|st)(\.volatile)?{_SPACE}{_HINTS}(?:\.v[24])?\.{_TYPE}": _access,
    rf"ld\.(relaxed|acquire)\.(cta|gpu|sys){_SPACE}\.{_TYPE}": _strong_load,
    rf"(st|atom|red)(?:\.(relaxed|acquire|release|acq_rel))?(?:\.(cta|gpu|sys))?{_SPACE}"
    rf"(?:\.(add|min|max|and|or|xor|inc|dec|exch|cas))?\.{_TYPE}": _atomic,
    r"(?:membar|fence(?:\.sc|\.acq_rel)?)\.cta": _plain("__threadfence_block();"),
    r"(?:membar|fence(?:\.sc|\.acq_rel)?)\.(?:gl|gpu|sys)": _plain("__threadfence();"),
    r"(bar|barrier)(?:\.cta)?\.(sync|arrive)(\.aligned)?": _barrier,
    r"bar\.warp\.sync": _plain("__syncwarp({0});"),
    rf"cp\.async\.c[ag]\.{_SHARED}\.global((?:\.L2::\w+)*)": _copy,
    r"cp\.async\.commit_group": _plain("emulator::commit_copies();"),
    r"cp\.async\.wait_group": _plain("emulator::wait_for_copies({0});"),
    r"cp\.async\.wait_all": _plain("emulator::commit_copies(); emulator::wait_for_copies(0);"),
    rf"ldmatrix\.sync\.aligned((?:\.m8n8|\.x[124]|\.trans|\.{_SHARED})+)\.b16": _load_matrices,
    rf"mma\.sync\.aligned\.m(8|16)n(8)k(\d+)\.row\.col\.(f16|f32|s32)\.{_INPUT}\.{_INPUT}"
    r"\.(f16|f32|s32)": _multiply,
    "trap": _plain("__trap();"),
    r"(?:prefetchu?|nanosleep|griddepcontrol)\..*": lambda instruction: "",
}


def translated(instruction: Instruction) -> str:
    try:
        for pattern, form in _ARITHMETIC.items():
            if match := re.fullmatch(pattern, instruction.opcode):
                values = (
                    instruction.typed(at, match[1]) for at in range(1, len(instruction.operands))
                )
                result = f"{_TYPES[match[1]]}({form.format(*values)})"
                return f"{instruction.bits(0)} = P::operand({result});"
        for pattern, translate in _OTHERS.items():
            if match := re.fullmatch(pattern, instruction.opcode):
                return translate(instruction, *match.groups())
    except (IndexError, KeyError) as error:  # other operands than the known form has
        raise UnknownPtxError(instruction.opcode) from error
    raise UnknownPtxError(instruction.opcode)
