"""Tells a row pitch, which is large, from a stride, which may well be 1."""

import re

from tui.engine.dataflow.expressions import ShiftRight
from tui.engine.dataflow.polynomials import Polynomial, Term
from tui.engine.dataflow.program import MemoryAccess, Program
from tui.engine.dataflow.values import Value

_NAMED_A_STRIDE = re.compile(r"(?i)stride|step|(\b|_)inc")
_NAMED_A_THICKNESS = re.compile(r"(?i)(\b|_)n?(halo|ghost|depth|radius)s?\b")


def is_named_a_stride(label: str) -> bool:
    return bool(_NAMED_A_STRIDE.search(label))


def is_named_a_thickness(label: str) -> bool:
    """A halo's rows are a cell or two long, so its pitch is as small as a stride."""
    return bool(_NAMED_A_THICKNESS.search(label))


def _unshifted(program: Program, address: Polynomial, factor: Value) -> Polynomial:
    """Read `bytes / sizeof(T)` as the argument itself."""

    def plain(value: Value) -> Value:
        shift = program.semantics.meaning(value)
        shifted = program.polynomials.of(shift.operands[0]) if isinstance(shift, ShiftRight) else {}
        return factor if shifted == {(factor,): 1} else value

    return {tuple(map(plain, term)): scale for term, scale in address.items()}


def may_be_one(program: Program, place: MemoryAccess, name: tuple[int, int], label: str) -> bool:
    """`n` in `a[row * n + k]` is a pitch: `k` runs along the row, so rows of 1 would overlap.

    In `a[b * b_stride + c * c_stride]` no index is left for a row, so either can be the innermost.
    """
    if is_named_a_thickness(label):
        return True
    constants, factor = program.semantics.constants, program.semantics.constant(*name)
    addresses = (
        _unshifted(program, address, factor)
        for address in program.polynomials.alternatives(place.address)
    )
    terms = next((found for found in addresses if any(factor in term for term in found)), {})

    def arguments_in(term: Term) -> set[Value]:
        return {value for value in term if value in constants}

    scaled = [term for term in terms if factor in term and any(map(program.lanes.varies, term))]
    is_named_so = is_named_a_stride(label)
    if not scaled:  # it divides, or the address is not understood
        return is_named_so
    common = set.intersection(*map(arguments_in, scaled))
    bases = program.bases(place)
    inner = [
        term
        for term in terms
        if term and factor not in term and not (len(term) == 1 and term[0] in bases)
    ]
    # What counts in bytes is no column of wider elements: it is an offset, or a hidden pointer.
    least = min(place.access.size, 2)
    has_index = any(
        common >= arguments_in(term) != set(term)
        for term in inner
        if abs(terms[term]) >= least or not is_named_so
    )
    # An argument that is only added can be a column, or the start of a strided vector.
    # In a convolution, the padding is subtracted, and the dilation also scales an index.
    scales = {value for term in inner if arguments_in(term) != set(term) for value in term}
    has_offset = any(
        len(set(term) - common) == 1 == len(arguments_in(term) - common)
        for term in inner
        if terms[term] >= least and scales.isdisjoint(set(term) - common)
    )
    return not (has_index or (has_offset and not is_named_so))
