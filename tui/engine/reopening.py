"""Opening files for the app, where a failure is an outcome and the selected kernel carries over."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from tui.engine.analysis import analyse_all
from tui.engine.errors import InputError
from tui.engine.files import stamp_of
from tui.engine.jobs import in_parallel
from tui.engine.model import Analysis, Kernel, Report
from tui.engine.names import base_name
from tui.engine.opening import open_path
from tui.engine.options import Options


def reopen(
    paths: Sequence[Path],
    options: Options,
    previous: Mapping[Path, Report],
    selected: Kernel | None,
) -> tuple[dict[Path, Report | InputError], Analysis | None]:
    """Also analyses what the selected kernel has become, so that the screen changes in one step."""

    def attempt(path: Path) -> Report | InputError:
        stamp = stamp_of(path)
        try:
            return open_path(path, options, previous.get(path))
        except InputError as error:
            error.stamps = {path: stamp, **error.stamps}
            return error

    outcomes = dict(zip(paths, in_parallel(attempt, paths), strict=True))
    kernels = [k for each in outcomes.values() if isinstance(each, Report) for k in each.kernels]
    successor = _successor(selected, kernels) if selected else None
    try:
        return outcomes, next(analyse_all([successor])) if successor else None
    except InputError:
        return outcomes, None  # selecting it says why


def _successor(old: Kernel, kernels: Sequence[Kernel]) -> Kernel | None:
    """The same kernel, or else the same under other parameters or template arguments."""
    kin = (k for k in kernels if k.input == old.input and base_name(k.name) == base_name(old.name))
    return max(
        kin,
        key=lambda k: (k.signature == old.signature, k.name == old.name, k.arch == old.arch),
        default=None,
    )
