"""What tuning a Triton kernel adds to a sweep."""

from typing import Any

import msgspec
from msgspec.structs import replace

from tui.engine.analysis.times import estimate_of
from tui.engine.model.estimate import Estimate
from tui.engine.model.launch import LaunchFacts, Rank
from tui.engine.readers.triton.spec_calls import settings_of
from tui.engine.runner.session import Session
from tui.engine.runner.trials import Settings
from tui.engine.runner.triton.builds import tuned_settings
from tui.engine.spec.cases import Case, Spec
from tui.engine.spec.launch_facts import facts_of_plan, with_values


def with_constexprs(case: Case, settings: Settings) -> Case:
    """Set a trial's values, wherever the case has its own of those names."""
    values = {**settings.get("defines", {}), **settings.get("template", {})}
    if "block" in settings:
        kept = {name: value for name, value in settings_of(case).items() if name != "num_warps"}
        case = replace(case, template=kept, defines={})
    numbers = {name: value for name, value in values.items() if not isinstance(value, str)}
    return replace(with_values(case, numbers), template={**settings_of(case), **values})


def _with_first_values(case: Case) -> Case:
    """Give it the first of each swept value that it has none for."""
    swept, own = {**case.tune.defines, **case.tune.template}, settings_of(case)
    passed = {arg.name for arg in case.args or ()}
    firsts = {name: values[0] for name, values in swept.items() if values and name not in passed}
    return replace(case, template={**firsts, **own})


def autotune_list(session: Session, spec: Spec, case: Case) -> list[Settings]:
    """List the configurations of its decorator, less what the sweep or the case sets."""
    fixed = {*case.tune.defines, *case.tune.template, *settings_of(case)}
    fixed |= {"num_warps"} if case.tune.block or case.block else set()
    found: list[Settings] = []
    for built in session.configurations(spec, _with_first_values(case)):
        own = {n: value for n, value in tuned_settings(built.kernel).items() if n not in fixed}
        found += [own] if own and own not in found else []
    return found


def as_written(session: Session, spec: Spec, case: Case) -> dict[str, Any]:
    """Give the keys that turn any trial back into the case's own launch."""
    whole = _with_first_values(case)
    template = session.configurations(spec, whole)[0].configured(whole).template
    return {"block": None, "template": template, "args": msgspec.to_builtins(case.args)}


def estimate(session: Session, spec: Spec, case: Case) -> Estimate | None:
    """Other sizes can be other code, so it is compiled for them."""
    kernel, sizes = session.compiled(spec, case).kernel, session.options.sizes
    planned = facts_of_plan(session.planned(spec, case), Rank.SPEC)
    facts = LaunchFacts(
        Rank.SPEC,
        planned.origin,
        planned.sides,
        (sizes and sizes.grid) or planned.grid,
        planned.dynamic_shared_bytes,
        kernel.arguments,
    )
    return estimate_of(kernel, facts)
