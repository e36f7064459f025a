"""A launch's work, from the counts and the traffic that a profile measured."""

from collections.abc import Mapping

import numpy as np

from tui.engine.access_model.costs import SECTOR
from tui.engine.gpu.machine import Figure
from tui.engine.model import Executed
from tui.engine.model.estimate import Traffic
from tui.engine.timing.code import LANES, LINE, TimedCode
from tui.engine.timing.work import Counts, Work, weighted_sum

_TRAFFIC = (
    ("l1tex__m_xbar2l1tex_read_bytes.sum", "lts__t_sectors_srcunit_tex_op_read.sum"),
    ("l1tex__m_l1tex2xbar_write_bytes.sum", "lts__t_sectors_srcunit_tex_op_write.sum"),
    ("dram__bytes_read.sum", "dram__bytes_op_read.sum", "dram__sectors_read.sum"),
    ("dram__bytes_write.sum", "dram__bytes_op_write.sum", "dram__sectors_write.sum"),
)
_GATHERED_FROM_DRAM = 0.25  # at most, as scattered loads mostly come back to the same table
_MOSTLY_FULL, _FEWEST = 0.6, 0.25  # shares of the lanes
_NOT_RUN = Executed(0, None, {})


def measured_traffic(figure: Figure) -> tuple[float | None, ...]:
    """Give the fields of `Traffic`, each None if the profile lacks it."""

    def first(names: tuple[str, ...]) -> float | None:
        for name in names:
            if (value := figure(name)) is not None and 0 <= value < np.inf:
                return value * (SECTOR if "sectors" in name else 1)
        return None

    return tuple(map(first, _TRAFFIC))


def by_hit_rates(
    code: TimedCode, work: Work, figure: Figure, derived: Traffic, is_scattered: bool
) -> Traffic:
    """Correct the reads by the caches' hit rates, where addresses cannot tell of any reuse."""
    in_l1, in_l2 = (figure(f"{cache}__t_sector_hit_rate.pct") for cache in ("l1tex", "lts"))
    loaded = SECTOR * weighted_sum(work.sectors, code.memory.loads)
    from_l2 = derived.l2_read if in_l1 is None else loaded * max(1 - in_l1 / 100, 0)
    from_dram = min(derived.dram_read, from_l2 * (_GATHERED_FROM_DRAM if is_scattered else 1))
    if in_l2 is not None:
        from_dram = from_l2 * max(1 - in_l2 / 100, 0)
    return derived._replace(l2_read=from_l2, dram_read=from_dram)


def executed_in_all(figure: Figure) -> float | None:
    names = ("smsp__inst_executed.sum", "sm__inst_executed.sum", "inst_executed")
    return next(filter(None, map(figure, names)), None)


def counted_work(code: TimedCode, counts: Mapping[int, Executed], blocks: int, warps: int) -> Work:
    """Make it with no traffic. What the page lacks for an access is taken at its ideal."""
    rows = [counts.get(each.offset, _NOT_RUN) for each in code.program.instructions]
    memory, executed = code.memory, np.array([row.warps for row in rows], float)
    lanes = np.array([LANES * r.warps if r.threads is None else r.threads for r in rows], float)
    requests = np.minimum(executed, lanes)

    def column(name: str, part: int = 0) -> Counts:
        return np.array([row.traffic.get(name, (0, 0))[part] or 0 for row in rows], float)

    sectors, wavefronts = column("global") + column("local"), column("shared")
    least_sectors = np.maximum(lanes * memory.size / SECTOR, requests) * memory.through_l1
    least_wavefronts = np.maximum(lanes * memory.size / LINE, requests) * memory.shared
    is_counted = (sectors > 0) | (sectors.any() & (memory.local == 0))
    sectors = np.where(is_counted, sectors, least_sectors)
    wavefronts = wavefronts if wavefronts.any() else least_wavefronts
    is_global = memory.through_l1 * (1 - memory.shared)
    requests = np.where(is_global, np.minimum(requests, sectors), requests)
    lines = _either(
        np.array([row.tags for row in rows], float),
        np.maximum(sectors / 4, requests * memory.through_l1),
    )
    return Work(
        blocks,
        warps,
        1,
        executed,
        executed,
        lanes,
        requests,
        sectors,
        np.minimum(_either(column("global", 1), least_sectors), sectors),
        lines,
        wavefronts,
        np.minimum(_either(column("shared", 1), least_wavefronts), wavefronts),
        np.zeros_like(executed),
    )


def _either(counted: Counts, otherwise: Counts) -> Counts:
    return np.where(counted > 0, counted, otherwise)


def without_polling(code: TimedCode, work: Work) -> Work:
    """Take a loop that waits to go round once. Its count follows from the time."""
    kept = np.ones_like(work.reached)
    for loop in code.polling_loops:
        kept[loop.indices] = 1 / max(code.iterations(loop, work.reached), 1)
    return work.scaled(kept)


def longest_block(code: TimedCode, work: Work) -> float:
    """Estimate its work over the mean, which counts summed over the grid do not show.

    In a loop that data ends, lanes idle until the slowest is done. Where most do, blocks are taken
    to differ as much as the lanes of one warp.
    """
    program = code.program
    uneven = [
        loop
        for loop in program.graph.loops
        if work.reached[loop.header.start] and not program.has_barrier(loop)
        if any(
            program.lanes.varies(test) and program.comes_from_memory(test)
            for block, _ in loop.exits
            for test, _ in program.values.branch_conditions(block)
        )
    ]
    heads = [loop.header.start for loop in uneven]
    full = work.lanes[0] / work.reached[0] * work.reached[heads].sum()
    if not heads or not 0 < (active := float(work.lanes[heads].sum() / full)) < _MOSTLY_FULL:
        return 1
    inside = code.mask(index for loop in uneven for index in loop.indices)
    share = float(weighted_sum(work.executed, inside) / work.executed.sum())
    return 1 + share * (1 / max(active, _FEWEST) - 1)
