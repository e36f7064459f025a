"""Reading a spec, in TOML or JSON. Reading one runs nothing."""

import json
import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from difflib import get_close_matches
from pathlib import Path
from typing import Any, TypeVar

import msgspec
import tomli

from tui.engine.discovery import head_of
from tui.engine.errors import InputError
from tui.engine.files import read_text
from tui.engine.runner import gpumkat
from tui.engine.runner.spec import VERSION, Arg, Case, Check, Debug, Imitation, Spec, Suite, Tune

MOST_BYTES = 16 << 20
MOST_CASES = 10_000
Table = Mapping[str, Any]
Made = TypeVar("Made")
_PARTS = {"args": Arg, "checks": Check, "imitate": Imitation, "debug": Debug, "tune": Tune}
_MERGED = ("defines", "template", "imitate", "debug")
_WORDS = ("type", "bind", "filter", "edge", "read", "relation", "cache", "break_on", "log_level")


def read_spec(path: Path, source: Path | None = None) -> Spec:
    """`source` stands in for the file's own, as it must for a gpumkat file's Metal library."""
    head_of(path)
    if path.stat().st_size > MOST_BYTES:
        raise InputError(f"{path} is over {MOST_BYTES >> 20} MiB. Put large data in .npy files.")
    try:
        text = read_text(path)
        if "\0" in text:
            raise InputError("it is not UTF-8 text. Save it as that.")
        is_json = text.lstrip().startswith("{") or path.suffix.lower() == ".json"
        document = json.loads(text) if is_json else tomli.loads(text)
        if not (isinstance(document, dict) and document):
            raise InputError("it is empty, or no spec. One has a source and a kernel at the least.")
        if "\\u0000" in json.dumps(document, default=str):  # which no path or flag can hold
            raise InputError("one of its texts has a NUL character.")
        notes: list[str] = []
        if is_gpumkats := gpumkat.is_gpumkats(document):
            document, notes = gpumkat.converted(document, path, source)
        elif source:
            document["source"] = str(source.absolute())
        spec, notes = _spec(path, _lowered(document, "")), [f"{path.name}: {e}" for e in notes]
        return replace(spec, notes=tuple(notes), is_gpumkats=is_gpumkats)
    except (ValueError, RecursionError, InputError) as error:
        raise InputError(f"{path}: {error}") from error


def _lowered(table: Table, key: str) -> dict[str, Any]:
    """Keys and the words that they choose among are taken in any case, unlike macros."""

    def inner(name: str, value: Any) -> Any:
        if name in (*_PARTS, "cases", "kernel") and isinstance(value, list | dict):
            each = (_lowered(e, name) if isinstance(e, dict) else e for e in _listed(value))
            return list(each) if isinstance(value, list) else next(each)
        return value.lower() if name in _WORDS and isinstance(value, str) else value

    if twice := [name for name, count in Counter(map(str.lower, table)).items() if count > 1]:
        raise InputError(f"'{twice[0]}' is given twice{f' in {key}' * bool(key)}.")
    return {name.lower(): inner(name.lower(), value) for name, value in table.items()}


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _spec(path: Path, document: dict[str, Any]) -> Spec:
    _check_keys(document, (*Case.__struct_fields__, *Suite.__struct_fields__), "")
    suite = _converted(
        {e: document.pop(e) for e in Suite.__struct_fields__ if e in document}, Suite
    )
    if suite.version != VERSION:
        raise InputError(f"this gpulens reads version {VERSION}, not {suite.version}.")
    if len(suite.cases) > MOST_CASES:
        raise InputError(f"it has over {MOST_CASES:,} cases.")
    title = str(document.pop("name", "") if suite.cases else document.get("name", ""))
    cases, seen = [], Counter[str]()
    for number, own in enumerate(suite.cases or [{}], 1):
        try:
            case = case_from(merged(document, own))
        except InputError as error:
            raise InputError(
                f"case {own.get('name', number)}: {error}" if own else error
            ) from error
        seen[name := case.name or case.kernel] += 1
        cases.append(
            msgspec.structs.replace(case, name=name + f" #{seen[name]}" * (seen[name] > 1))
        )
    return Spec(path, title or path.stem, tuple(cases), suite.stop_on_failure, suite.report)


def merged(base: Table, own: Table) -> dict[str, Any]:
    """A case's keys over the file's. Its arguments are matched by name."""
    _check_keys(own, Case.__struct_fields__, "")
    whole = {**base, **own}
    for key in _MERGED:
        if isinstance(base.get(key), dict) and isinstance(own.get(key), dict):
            whole[key] = {**base[key], **own[key]}
    for key, other in (("grid", "threads"), ("threads", "grid")):
        if key in own and other not in own:
            whole.pop(other, None)
    old, new = (_by_name(each.get("args")) for each in (base, own))
    if old and new:  # only a list that names them all, or a new one, gives the order
        names = old if new.keys() < old.keys() else new
        whole["args"] = [{**old.get(name, {}), **new.get(name, {})} for name in names]
    return whole


def _by_name(args: Any) -> dict[str, Table]:
    is_sound = isinstance(args, list) and all(isinstance(e, dict) and "name" in e for e in args)
    return {str(each["name"]): each for each in args} if is_sound else {}


def case_from(table: Table) -> Case:
    for key, kind in _PARTS.items():
        for part in (each for each in _listed(table.get(key)) if isinstance(each, dict)):
            _check_keys(part, kind.__struct_fields__, key)
    case = _converted(table, Case)
    if twice := [name for name, n in Counter(e.name for e in case.args or ()).items() if n > 1]:
        raise InputError(f"two arguments are named '{twice[0]}'.")
    for arg in case.args or ():
        if arg.is_buffer == (arg.value is not None):
            raise InputError(f"'{arg.name}' needs a value, or else a shape or a fill.")
    for check in case.checks:
        given = [e for e in (check.expect, check.file, check.kernel, check.plugin) if e is not None]
        if len(given) > 1 or not (given or check.finite):
            ways = "one of expect, file, kernel, plugin or finite = true"
            raise InputError(f"the check of '{check.buffer}' needs {ways}.")
    if case.is_launched and ((case.grid is None) == (case.threads is None) or case.block is None):
        raise InputError("a launch needs a block, and either a grid or threads.")
    if not (case.is_launched or case.has_budgets or case.skip) or (case.checks and not case.args):
        raise InputError("it needs args, a grid and a block, or else only budgets to check.")
    return case


def varied(case: Case, own: Table) -> Case:
    """The same, but for some keys."""
    base = {key: each for key, each in msgspec.to_builtins(case).items() if each is not None}
    return case_from(merged(base, own))


def _converted(table: Table, kind: type[Made]) -> Made:
    try:
        return msgspec.convert(table, kind, strict=False)  # so that 4.0 can be a count
    except msgspec.ValidationError as error:
        what, _, where = str(error).partition(" - at `$.")
        what = re.sub(r"Object missing required field `(\w+)`", r"the key '\1' is missing", what)
        what = what.replace("Invalid enum value", "there is no choice").replace(" | null", "")
        place = f"{where.rstrip('`')}: " * bool(where)
        raise InputError(f"{place}{what[:1].lower()}{what[1:]}.") from error


def _check_keys(table: Table, known: tuple[str, ...], part: str) -> None:
    for key in (each for each in table if each not in known):
        close = get_close_matches(key, known, n=1)
        hint = f"Did you mean '{close[0]}'?" if close else f"The keys are {', '.join(known)}."
        if part and key in Case.__struct_fields__:
            hint = f"It belongs above the [{part}] heading, or outside that table."
        raise InputError(f"unknown key '{key}'{f' in {part}' * bool(part)}. {hint}")
