"""Instructions by which the lanes of a warp read each other's registers."""

from collections.abc import Callable

import numpy as np

from tui.engine.interpreter.sass.site import U32, Results, Site, words_of
from tui.engine.interpreter.words import ACTIVE, Bits, UnmodelledError, WarpWideError

_LANES = np.arange(32, dtype=np.int32).reshape(1, 1, 1, 32)
_REDUCTIONS: dict[str, np.ufunc] = {
    **{"SUM": np.add, "MIN": np.minimum, "MAX": np.maximum},
    **{"AND": np.bitwise_and, "OR": np.bitwise_or, "XOR": np.bitwise_xor},
}


def _for_all_lanes(read: Callable[[int], Bits]) -> Bits:
    """Read the first operand of an instruction that gives every lane the same result."""
    try:
        return read(0)
    except UnmodelledError as error:
        raise WarpWideError(str(error)) from None


def _shuffle(site: Site) -> Results:
    """The last operand has the mask of a segment above the last lane that can be read."""
    lane, limits = site.word(1).view(np.int32) & 31, site.word(2)
    segment, last = limits.view(np.int32) >> 8 & 31, limits.view(np.int32) & 31
    first = _LANES & segment if segment.any() else segment
    bound = first | last & ~segment
    if site.has("IDX"):
        source = first | lane & ~segment
    else:
        source = _LANES ^ lane if site.has("BFLY") else _LANES + (-lane if site.has("UP") else lane)
    is_inside = source >= bound if site.has("UP") else source <= bound
    if not is_inside.all():
        source = np.where(is_inside, source, _LANES)
    values = _for_all_lanes(site.word) if source.shape[-1] == 1 else site.word(0)
    if values.shape[-1] > 1:
        shape = np.broadcast_shapes(values.shape[:-1], source.shape[:-1])
        values, source = (np.broadcast_to(b, (*shape, b.shape[-1])) for b in (values, source))
        values = np.take_along_axis(values, source, -1)
    site.is_linear = site.data[1].register is None
    return [[is_inside], [values]]


def _ballot(lanes: Bits) -> Bits:
    return np.asarray((lanes.astype(U32) << _LANES.view(U32)).sum(-1, U32, keepdims=True))


def _vote(site: Site) -> Results:
    active = site.other(ACTIVE)
    ballot, everyone = _ballot(_for_all_lanes(site.flag) & active), _ballot(active)
    verdicts = {"ANY": ballot != 0, "ALL": ballot == everyone}
    verdict = verdicts.get(site.modifiers[0], (ballot == 0) | (ballot == everyone))
    return [[ballot], [verdict]][-len(site.operation.results) :]


def _reduce(site: Site) -> Results:
    name = next((modifier for modifier in site.modifiers if modifier in _REDUCTIONS), "AND")
    if site.has("F32"):
        raise ValueError("floats are not reduced")
    values = _for_all_lanes(site.word).view(np.int32 if site.has("S32") else U32)
    limits = np.iinfo(values.dtype)
    neutral = np.array({"MIN": limits.max, "MAX": limits.min, "AND": -1}.get(name, 0))
    lanes = np.where(site.other(ACTIVE), values, neutral.astype(values.dtype))
    return [words_of(_REDUCTIONS[name].reduce(lanes, -1, values.dtype, keepdims=True))]


def _elect(site: Site) -> Results:
    active = site.other(ACTIVE)
    leader = active.argmax(-1, keepdims=True)
    return [[leader == _LANES], [leader.astype(U32)]]


OPCODES: dict[str, Callable[[Site], Results]] = {
    **{"SHFL": _shuffle, "VOTE": _vote, "VOTEU": _vote},
    **{"REDUX": _reduce, "CREDUX": _reduce, "ELECT": _elect},
}
