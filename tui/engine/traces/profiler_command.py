"""The command that collects the counters of one launch in a trace."""

import re
import shlex
from typing import NamedTuple

import numpy as np

from tui.engine.cpp.names import base_name, demangle, short_name
from tui.engine.model.trace import Event, Work
from tui.engine.traces.idle import GRAPH_LAUNCH
from tui.engine.traces.links import Links
from tui.engine.traces.parts import COMMUNICATION

PLACEHOLDER = "COMMAND"


class ProfilerCommand(NamedTuple):
    text: str
    caveats: tuple[str, ...]


def function_of(name: str) -> str:
    """Give the name that ncu's filter sees: no namespace, template arguments or parameters."""
    plain = short_name(demangle(name)).replace("(anonymous namespace)::", "")
    plain = plain.replace("<unnamed>::", "")
    while (bare := re.sub(r"<[^<>]*>", "", plain)) != plain:
        plain = bare
    return base_name(plain).rpartition(" ")[2].removesuffix(".kd") or name


def command_for(links: Links, launch: Event) -> ProfilerCommand:
    trace, work, function = launch.trace, launch.trace.activities, function_of(launch.name)
    device = int(work.device[launch.row])
    names = np.unique(work.name[work.kind == Work.KERNEL]).tolist()
    alike = [
        n for n in names if function in (text := trace.names[n]) and function_of(text) == function
    ]
    earlier = slice(launch.row)
    skipped = int((np.isin(work.name[earlier], alike) & (work.device[earlier] == device)).sum())
    output = re.sub(r"\W+", "_", function)[:40]
    if trace.vendor == "amd":
        words = ["rocprof-compute", "profile", "--name", output, "--kernel", function, "--"]
        caveats = [
            f"It measures every launch of that name, of which this is number {skipped + 1:,}."
        ]
    else:
        words = ["ncu", "--set", "full", "--import-source", "yes", "--kernel-name", function]
        if (work.device != device).any() or trace.rank is not None:
            words += ["--target-processes", "all", "--devices", str(device)]
        words += ["--launch-skip", str(skipped), "--launch-count", "1", "--export", output]
        caveats = [
            "--launch-skip counts from the trace's start. If the program ran this kernel before "
            "that, add those launches, or call cudaProfilerStart() where the trace began and give "
            "--profile-from-start off."
        ]
        if COMMUNICATION.search(launch.name):
            caveats.append("A collective waits for its peers, so ncu's replay of it may hang.")
        call = int(work.call[launch.row])
        if call >= 0 and links.named(GRAPH_LAUNCH)[trace.host.name[call]]:
            caveats.append("It is a graph's node, which ncu measures on its own by default.")
    if not trace.command:
        caveats.insert(
            0, f"Put your command in place of {PLACEHOLDER}: the trace does not hold it."
        )
    return ProfilerCommand(shlex.join([*words, *(trace.command or [PLACEHOLDER])]), tuple(caveats))
