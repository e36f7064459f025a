"""Gives kernels the launches that the user wrote for them, by name."""

from collections.abc import Sequence
from dataclasses import replace

from tui.engine.cpp.names import matches
from tui.engine.model import Kernel
from tui.engine.model.launch import LaunchEntry, LaunchFacts, Rank
from tui.engine.project.launch_order import with_facts
from tui.engine.project.options import Options


def with_entries(kernel: Kernel, entries: Sequence[LaunchEntry]) -> Kernel:
    """The most specific glob that has a block gives the blocks. Others only add to it."""
    own = [entry for entry in entries if matches(kernel, [entry.glob])]
    own.sort(key=lambda entry: -len(entry.glob.replace("*", "")))
    chosen = next((entry.glob for entry in own if entry.facts.block), None)
    blocks = {None, *(entry.facts.block for entry in own if entry.glob == chosen)}
    return with_facts(kernel, (entry.facts for entry in own if entry.facts.block in blocks))


def with_asked(kernel: Kernel, options: Options) -> Kernel:
    """Add what the command line and the app's form say of its launch and its GPU."""
    origin = options.sizes.origin if options.sizes else "--block"
    facts = [LaunchFacts(Rank.COMMAND_LINE, origin, options.block)] if options.block else []
    facts += [options.sizes] if options.sizes else []
    kernel = with_entries(with_facts(kernel, facts), options.launches)
    return replace(kernel, gpu=options.gpu) if any(options.gpu) else kernel
