"""The selected kernel built alone, to show while the rest of its file is being built."""

from dataclasses import replace

from tui.engine.analysis.batches import analyse_all
from tui.engine.analysis.inputs import open_all
from tui.engine.base.errors import InputError
from tui.engine.model import Analysis, Kernel, Report
from tui.engine.project.options import Options
from tui.engine.readers.triton import python_file


def built_alone(kernel: Kernel, report: Report, options: Options) -> Analysis | None:
    """Analyse what the kernel has become. None if only the whole build can tell."""
    # A spec has flags of its own, and a profile or a link needs the whole build.
    is_source = report.kind in ("source", python_file.KIND)
    if not is_source or report.spec or report.linked or kernel.launches or kernel.body:
        return None
    alone = replace(options, arch=kernel.arch, more_archs=(), only_kernel=kernel.name)
    if report.build and report.build.virtual_arch:  # which --arch does not name
        alone = replace(options, only_kernel=kernel.name)
    kernels = open_all([report.path], alone)[report.path].kernels
    if kernel.triton:  # alone, it has no siblings to be labelled apart from
        kernels = tuple(replace(new, short_name=kernel.short_name) for new in kernels)
    same = [new for new in kernels if (new.name, new.arch) == (kernel.name, kernel.arch)]
    try:
        return next(analyse_all(same)) if len(same) == 1 else None
    except InputError:
        return None
