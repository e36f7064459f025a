"""The metrics of one AMD architecture, from our own file and the user's."""

import re
from collections.abc import Mapping, Sequence
from functools import cache
from graphlib import CycleError, TopologicalSorter
from importlib.resources import files
from pathlib import Path
from typing import Literal

import msgspec
import tomli

from tui.engine.base import formulas
from tui.engine.base.errors import InputError
from tui.engine.base.user_files import Limit, text_in
from tui.engine.counters.figures import DIVISOR
from tui.engine.model.amd_metrics import Catalogue, Section
from tui.engine.model.metric_definition import MetricDefinition

VERSION = 1
LIMIT = Limit(1 << 20, "a file of metrics")
_MOST_NESTED = 20  # terms within terms
_MOST_EXPANDED = 5000  # names in a formula once its terms are written out
ByArchitecture = str | dict[str, str]


class _WrittenMetric(msgspec.Struct, forbid_unknown_fields=True):
    formula: ByArchitecture
    unit: str = ""
    meaning: str = ""
    peak: ByArchitecture = ""
    name: ByArchitecture = ""
    key: str = ""
    on: str = ""
    only: str = ""  # elsewhere it is left out, where `on` leaves it blank
    better: Literal["", "more", "less"] = ""


class _WrittenTable(msgspec.Struct, forbid_unknown_fields=True):
    metrics: dict[str, _WrittenMetric]
    title: str = ""
    on: str = ""
    is_rounded: bool = False


class _Written(msgspec.Struct, forbid_unknown_fields=True):
    version: int = VERSION
    groups: dict[str, list[str]] = {}
    terms: dict[str, ByArchitecture] = {}
    tables: dict[str, _WrittenTable] = {}


@cache
def _own() -> _Written:
    text = files(__package__).joinpath("metrics.toml").read_text(encoding="utf-8")
    return msgspec.convert(tomli.loads(text), _Written)


def known_architectures() -> list[str]:
    return sorted({arch for members in _own().groups.values() for arch in members})


def catalogue_for(arch: str, own_files: Sequence[Path] = ()) -> Catalogue:
    """Merge the built-in metrics, if they cover this architecture, with the user's."""
    is_known, groups = arch in known_architectures(), dict(_own().groups)
    terms: dict[str, str] = {}
    sections: dict[str, Section] = {}
    if is_known:
        _add(_own(), arch, groups, terms, sections)
    for path in own_files:
        text = text_in(path, LIMIT)
        try:
            document = tomli.loads(text)
            # First, as a later version's new keys would be reported as typos.
            if (version := document.get("version", VERSION)) != VERSION:
                raise InputError(f"this gpulens reads version {VERSION}, not {version!r}.")
            _add(msgspec.convert(document, _Written), arch, groups, terms, sections)
            _check(terms, sections)
        except (ValueError, msgspec.ValidationError, RecursionError, InputError) as error:
            raise InputError(f"{path}: {error}") from error
    return Catalogue(arch, is_known, terms, sections)


def _add(
    written: _Written,
    arch: str,
    groups: dict[str, list[str]],
    terms: dict[str, str],
    sections: dict[str, Section],
) -> None:
    groups.update(written.groups)

    def holds(name: str) -> bool:
        if name not in groups and not re.fullmatch(r"gfx\w+|", name):
            raise InputError(f"'{name}' is no architecture, nor one of {', '.join(groups)}.")
        return name in ("", arch) or arch in groups.get(name, ())

    def chosen(text: ByArchitecture) -> str:
        if isinstance(text, str):
            return text
        fitting = [each for name, each in text.items() if name != "default" and holds(name)]
        return fitting[-1] if fitting else text.get("default", "")

    terms.update({name: own for name, text in written.terms.items() if (own := chosen(text))})
    keyed = {e.key: e for table in written.tables.values() for e in table.metrics.values() if e.key}
    terms.update({key: own for key, each in keyed.items() if (own := chosen(each.formula))})
    for number, table in written.tables.items():
        old = sections.get(number, Section(number, "Your metrics", {}, table.is_rounded))
        sections[number] = old._replace(title=table.title or old.title)
        for key, row in table.metrics.items():
            if not holds(row.only):
                continue
            whole = keyed.get(chosen(row.formula), row)
            sections[number].metrics[key] = MetricDefinition(
                key,
                chosen(row.name) or key,
                row.unit or whole.unit,
                chosen(whole.formula) or "0",
                row.meaning or whole.meaning,
                chosen(row.peak or whole.peak),
                row.better or whole.better,
                holds(table.on) and holds(row.on) and bool(chosen(whole.formula)),
            )


def _check(terms: Mapping[str, str], sections: Mapping[str, Section]) -> None:
    if DIVISOR in terms:
        raise InputError(f"{DIVISOR} is set by the normalization, so cannot be a term.")
    uses = {name: _names_in(formula, name) for name, formula in terms.items()}
    depths: dict[str, int] = {}
    sizes: dict[str, int] = {}
    try:
        for name in TopologicalSorter(uses).static_order():
            depths[name] = 1 + max((depths[each] for each in uses.get(name, ())), default=0)
            if depths[name] > _MOST_NESTED:
                raise InputError(f"terms are nested more than {_MOST_NESTED} deep.")
            sizes[name] = 1 + sum(sizes[each] for each in uses.get(name, ()))
            _check_size(sizes[name], name)
    except CycleError as error:
        raise InputError(f"{' needs '.join(error.args[1][::-1])}, which has no end.") from error
    for metric in (each for section in sections.values() for each in section.metrics.values()):
        for formula in filter(None, (metric.formula, metric.peak)):
            _check_size(sum(sizes.get(e, 1) for e in _names_in(formula, metric.name)), metric.name)


def _check_size(size: int, name: str) -> None:
    if size > _MOST_EXPANDED:
        raise InputError(f"{name} has over {_MOST_EXPANDED:,} names with its terms written out.")


def _names_in(formula: str, owner: str) -> list[str]:
    """List the names in a formula, with repeats."""
    try:
        return formulas.mentions_in(formula)
    except InputError as error:
        raise InputError(f"{owner}: {error}") from error
