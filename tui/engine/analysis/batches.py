"""Analyses many kernels, disassembling the next batch while this one is analysed."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate, chain, groupby, pairwise, repeat, takewhile

from tui.engine.base.jobs import in_parallel
from tui.engine.model import Analysis, Kernel, Listing

FEW_KERNELS = 32
# Kernels per run of the disassembler. The first runs are short, to get the analysis going, and the
# rest long, as each has a fixed cost. Only the memory that their text takes limits them.
_FIRST_BATCHES, _BATCH = (16, 56), 160


def analyse_all(
    kernels: Sequence[Kernel], is_bulk: bool | None = None, starts_early: bool = True
) -> Iterator[Analysis]:
    """Analyse in the order given.

    In bulk, a kernel whose grid is unknown is not modelled, as that would give it no time.
    `starts_early` suits a caller that has a processor to spare for the disassembler.
    """
    is_bulk = len(kernels) > FEW_KERNELS if is_bulk is None else is_bulk
    batches = _batches(kernels, _FIRST_BATCHES if starts_early else ())
    for batch in in_parallel(_read, batches, meanwhile=_import_rules):
        from tui.engine.analysis.kernels import analyse, program_of

        for kernel, listing in batch:
            yield analyse(kernel, program_of(kernel, listing), is_bulk)


def _import_rules() -> None:
    """With NumPy, they take about as long to import as the disassembler takes to start."""
    from tui.engine.rules import all_rules

    all_rules()


def _read(batch: list[Kernel]) -> Iterable[tuple[Kernel, Listing]]:
    return zip(batch, batch[0].code.listings([kernel.symbol for kernel in batch]), strict=True)


def _batches(kernels: Sequence[Kernel], first_sizes: Sequence[int]) -> Iterator[list[Kernel]]:
    for _, neighbours in groupby(kernels, lambda kernel: id(kernel.code)):
        group = list(neighbours)
        ends = accumulate(chain(first_sizes, repeat(_BATCH)))
        inner = takewhile(len(group).__gt__, ends) if len(group) > sum(first_sizes) else ()
        yield from (group[start:end] for start, end in pairwise([0, *inner, len(group)]))
