"""What `analyze` adds for Triton's kernels."""

from collections.abc import Sequence

from tui.cli.output import say
from tui.engine.analysis.configurations import tables_of
from tui.engine.model import Analysis, Kernel
from tui.views.configuration_rows import pruning_note, table_rows, title_of


def print_tables(analyses: Sequence[Analysis]) -> None:
    for table in tables_of(analyses):
        rows = (f"  {row.whole}" for row in table_rows(table))
        say("\n".join([title_of(table), *rows, pruning_note(table)]))
        say(f"{table.as_python}\n" if table.kept else "")


def tables_json(analyses: Sequence[Analysis]) -> list[dict[str, object]]:
    return [
        {
            "function": table.kernel.triton and table.kernel.triton.function,
            "arch": table.kernel.arch,
            "rows": [
                {
                    "name": row.analysis.kernel.name,
                    "python": row.as_python,
                    "fits": row.why_unfit is None,
                    "occupancy": row.occupancy,
                    "time_ns": row.time_ns,
                    "pruned": row.why_pruned,
                }
                for row in table.configurations
            ],
            "python": table.as_python,
        }
        for table in tables_of(analyses)
    ]


def variant_json(kernel: Kernel) -> dict[str, object] | None:
    if (variant := kernel.triton) is None:
        return None
    return {
        "function": variant.function,
        "settings": dict(variant.settings),
        "arguments": dict(variant.arguments),
        "num_warps": variant.num_warps,
        "num_stages": variant.num_stages,
        "operators": variant.operators,
        "stale": variant.is_stale,
    }
