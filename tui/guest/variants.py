"""The launches that one call of a kernel becomes, through its autotune list and its heuristics."""

import inspect
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from .entries import OPTIONS

_DEEPEST = 16  # decorators
_TUNED_OPTIONS = ("num_warps", "num_stages")


class Variant(NamedTuple):
    arguments: dict[str, Any]
    tuned: tuple[str, ...] = ()  # the names that a configuration set
    hook: Any = None  # that configuration's


class MissingError(Exception):
    def __init__(self, names: Sequence[str]) -> None:
        super().__init__(", ".join(names))
        self.names = list(names)


def layers_of(kernel: Any) -> list[Any]:
    """List its decorators' objects, from the outermost down to the function that Triton runs."""
    layers = [kernel]
    while not inspect.isfunction(getattr(layers[-1], "fn", None)):
        inner = getattr(layers[-1], "fn", None) or getattr(layers[-1], "__wrapped__", None)
        if inner is None or len(layers) > _DEEPEST:
            raise TypeError("a decorator hides its Triton function. `gpulens capture` finds it")
        layers.append(inner)
    return layers


def _is_tuner(layer: Any) -> bool:
    return isinstance(getattr(layer, "configs", None), list | tuple)


def _heuristics_of(layer: Any) -> Mapping[str, Any]:
    values = getattr(layer, "values", None)
    return values if isinstance(values, dict) else {}


def _settings_of(config: Any) -> dict[str, Any]:
    options = {name: getattr(config, name, None) for name in OPTIONS}
    return {**config.kwargs, **{name: value for name, value in options.items() if value}}


def supplied_by(layers: Sequence[Any]) -> set[str]:
    names = {name for layer in layers for name in _heuristics_of(layer)}
    configs = (config for layer in filter(_is_tuner, layers) for config in layer.configs)
    return names | {name for config in configs for name in _settings_of(config)}


def variants_of(
    layers: Sequence[Any], given: Mapping[str, Any], fallbacks: Mapping[str, Any]
) -> list[Variant]:
    """`given` overrules the decorators, which overrule `fallbacks`."""
    supplied, parameters = supplied_by(layers), inspect.signature(layers[-1].fn).parameters
    defaults = {n: p.default for n, p in parameters.items() if p.default is not p.empty}
    others = {name: v for name, v in {**defaults, **fallbacks}.items() if name not in supplied}
    found = [Variant({**others, **given})]
    if missing := [name for name in parameters if name not in {*found[0].arguments, *supplied}]:
        raise MissingError([*missing, *_read_and_set(layers, {**defaults, **fallbacks, **given})])
    for layer in layers[:-1]:
        if _is_tuner(layer):
            found = [tuned for variant in found for tuned in _tuned(layer, variant, given)]
        for name, heuristic in _heuristics_of(layer).items():
            for variant in found if name not in given else ():
                known = {**defaults, **fallbacks, **variant.arguments}
                try:
                    variant.arguments[name] = heuristic(dict(known))
                except KeyError as error:  # it reads an argument of the name that it sets
                    if error.args != (name,):
                        raise
                    raise MissingError(_read_and_set(layers, known)) from error
                except AttributeError as error:  # it wants more of a tensor than its type
                    if name not in fallbacks:
                        raise MissingError([name]) from error
                    variant.arguments[name] = fallbacks[name]
    return [variant._replace(arguments={**defaults, **variant.arguments}) for variant in found]


def _read_and_set(layers: Sequence[Any], known: Mapping[str, Any]) -> list[str]:
    """Name the heuristics that lack an argument of their own name, for one message to have all."""
    names = []
    for name, heuristic in (own for layer in layers for own in _heuristics_of(layer).items()):
        with suppress(Exception):
            try:
                heuristic(dict(known))
            except KeyError as error:
                names += [name] if error.args == (name,) else []
    return names


def _tuned(tuner: Any, variant: Variant, given: Mapping[str, Any]) -> Iterator[Variant]:
    """Given constexprs choose among the configurations, or replace theirs if none has them."""
    names = {name for config in tuner.configs for name in config.kwargs}
    chosen = {name: value for name, value in given.items() if name in names}
    configs = tuner.configs if chosen else _pruned(tuner, variant.arguments)
    fitting = [c for c in configs if all(c.kwargs.get(n) == v for n, v in chosen.items())]
    is_replaced = not fitting and chosen.keys() == names
    seen = []
    for config in fitting or configs:
        settings = {} if is_replaced else _settings_of(config)
        arguments = {**variant.arguments, **settings, **given}
        if arguments not in seen:
            seen.append(arguments)
            hook = getattr(config, "pre_hook", None)
            yield Variant(arguments, (*config.kwargs, *_TUNED_OPTIONS), hook)


def _pruned(tuner: Any, arguments: dict[str, Any]) -> Sequence[Any]:
    """The kernel's own pruning may want real tensors. Without them, all of its list counts."""
    if len(tuner.configs) > 1 and getattr(tuner, "early_config_prune", None):
        with suppress(Exception):
            return list(tuner.early_config_prune(tuner.configs, arguments, **arguments)) or (
                tuner.configs
            )
    return list(tuner.configs)
