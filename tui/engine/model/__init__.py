"""What readers produce and screens show, as frozen dataclasses. Unknown is None, never 0.

The types that every layer uses are here by name. Those that need NumPy stay in their modules, so
that the first frame does not wait for it.
"""

from tui.engine.model.code import Code, Instruction, Listing, Location, PtxLine, Schedule, Source
from tui.engine.model.findings import Finding, Remedy, Severity, Unchecked
from tui.engine.model.kernel import AccessSite, Analysis, Kernel, LambdaBody
from tui.engine.model.launch import Launch
from tui.engine.model.measured import Executed, Metric, Samples
from tui.engine.model.report import Build, Definition, Flag, Report
from tui.engine.model.resources import MOST_REGISTERS, Dim3, Parameter, Resources

__all__ = [
    "MOST_REGISTERS",
    "AccessSite",
    "Analysis",
    "Build",
    "Code",
    "Definition",
    "Dim3",
    "Executed",
    "Finding",
    "Flag",
    "Instruction",
    "Kernel",
    "LambdaBody",
    "Launch",
    "Listing",
    "Location",
    "Metric",
    "Parameter",
    "PtxLine",
    "Remedy",
    "Report",
    "Resources",
    "Samples",
    "Schedule",
    "Severity",
    "Source",
    "Unchecked",
]
