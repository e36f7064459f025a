"""A case as a gate: with no GPU to decide the target, it must hold on all that the build has."""

from dataclasses import replace

from msgspec.structs import replace as replace_keys

from tui.engine.devices.cuda import installed_gpu
from tui.engine.runner.case_run import run_case
from tui.engine.runner.result import Result
from tui.engine.runner.session import Session
from tui.engine.runner.triton.gate import run_every_configuration
from tui.engine.spec.build_options import as_asked
from tui.engine.spec.cases import Case, Spec
from tui.engine.toolchain.recipe import recipes_for


def run_on_every_target(session: Session, spec: Spec, case: Case) -> Result:
    """The likeliest target's result, unless another's is worse."""
    if case.is_of_triton:
        return run_every_configuration(session, spec, case)
    result = run_case(session, spec, case)
    if session.gpu or result.kernel is None or result.is_bad:
        return result
    built = session.compiled(spec, as_asked(case, session.options))
    # The emulator runs the same code for every target, unless the source asks which it is.
    asks = "__CUDA_ARCH" in built.code
    if built.report.kind != "source" or not (asks or case.has_budgets):
        return result
    _, recipes, gaps = recipes_for(built.path, built.options, installed_gpu)
    other_case = case if asks else replace_keys(case, races=False)
    for arch in dict.fromkeys(recipe.arch for recipe in recipes):
        if arch not in (built.kernel.arch, (built.kernel.arch or "").removesuffix("a")):
            session.target = arch
            try:
                other = run_case(session, spec, other_case)
            finally:
                session.target = None
            if other.is_bad or (other.unchecked and not result.unchecked):
                result = replace(other, case=result.case, message=f"On {arch}: {other.message}")
            if result.is_bad:
                return result
    if unbuilt := [gap for gap in gaps if gap.kind == "target"]:
        result.unchecked += unbuilt
        said = (f"{gap.name} is unchecked: {gap.reason} {gap.advice}" for gap in unbuilt)
        result.outcome, result.message = "skip", " ".join([result.message, *said])
    return result
