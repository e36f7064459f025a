"""A module for each finding, holding its detection and its advice.

A module takes part by defining `RULE`.
"""

from functools import cache
from importlib import import_module
from pkgutil import iter_modules

from tui.engine.rules.subject import Rule


@cache
def all_rules() -> tuple[Rule, ...]:
    """List those for C++, whose detection other languages share."""
    return _rules_in(__name__)


@cache
def triton_rules() -> tuple[Rule, ...]:
    return _rules_in(f"{__name__}.triton")


@cache
def amd_rules() -> tuple[Rule, ...]:
    return _rules_in(f"{__name__}.amd")


def rule_names() -> list[str]:
    return sorted({rule.name for rule in (*all_rules(), *triton_rules(), *amd_rules())})


def _rules_in(package: str) -> tuple[Rule, ...]:
    names = (found.name for found in iter_modules(import_module(package).__path__))
    modules = (import_module(f"{package}.{name}") for name in names)
    return tuple(module.RULE for module in modules if hasattr(module, "RULE"))
