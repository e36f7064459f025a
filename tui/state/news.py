"""What the app says after a load, and which tab it turns to."""

from collections.abc import Sequence

from tui.engine.analysis import descriptions, time_text
from tui.engine.base.words import counted
from tui.engine.model import Analysis, Kernel, Report


def of_one_kernel(before: Analysis | None, after: Analysis) -> str:
    changes = f": {_changes(before, after)}" if before else ""
    return f"Rebuilt this kernel{changes}. The rest follow."


def of_reload(
    before: Analysis,
    old_kernels: Sequence[Kernel],
    selected: Kernel | None,
    after: Analysis | None,
    kernels: Sequence[Kernel],
) -> str:
    if after is None and selected and selected.key == before.kernel.key:
        return "Reloaded."  # the user went to it during the build, and it is being analysed
    if after is None:
        return f"Reloaded. {before.kernel.label} is gone."
    old = {kernel.key: kernel.resources for kernel in old_kernels}
    others = sum(
        old.get(kernel.key) != kernel.resources
        for kernel in kernels
        if kernel is not after.kernel and kernel.arch == before.kernel.arch
    )
    more = f"; {counted(others, 'other kernel')} changed" if others else ""
    return f"Reloaded: {_changes(before, after)}{more}"


def _changes(before: Analysis, after: Analysis) -> str:
    changes = ", ".join(descriptions.changes(before, after)) or "same resources and findings"
    time = time_text.change_by_edit(before, after)
    return ", ".join(filter(None, [time, changes]))


def invitation(fresh: Sequence[Report]) -> str | None:
    """Name the kind of input among these that has a tab of its own."""
    if any(file.spec for file in fresh):
        return "run"
    if any(file.kind == "trace" for file in fresh):
        return "trace"
    is_profile = any(export.profile for file in fresh for export in file.exports)
    if is_profile or any(kernel.is_of_workload for file in fresh for kernel in file.kernels[:1]):
        return "counters"
    if any(file.kernels for file in fresh):
        return None
    return "topology" if any(file.topology for file in fresh) else "roofline" if fresh else None
