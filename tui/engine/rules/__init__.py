"""A module for each finding, holding its detection and its advice.

A module takes part by defining `RULE`.
"""

from functools import cache
from importlib import import_module
from pkgutil import iter_modules

from tui.engine.rules.subject import Rule


@cache
def all_rules() -> tuple[Rule, ...]:
    modules = (import_module(f"{__name__}.{found.name}") for found in iter_modules(__path__))
    return tuple(module.RULE for module in modules if hasattr(module, "RULE"))
