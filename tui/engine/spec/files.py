"""Reading a spec, in TOML or JSON. Reading one runs nothing."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from difflib import get_close_matches
from functools import partial
from itertools import compress
from pathlib import Path
from typing import Any, TypeVar

import msgspec
import tomli

from tui.engine.base.errors import InputError
from tui.engine.base.files import stamp_of
from tui.engine.base.user_files import Limit, head_of, text_in
from tui.engine.spec import gpumkat
from tui.engine.spec.cases import VERSION, Arg, Case, Check, Debug, Imitation, Spec, Suite, Tune
from tui.engine.spec.sources import with_kernels_source_first

LIMIT = Limit(16 << 20, "a spec. Put large data in .npy files")
MOST_CASES = 10_000
_MOST_DEPTH = 32
_MOST_VALUES = 1 << 24  # of all cases, each with its own copy of the file's keys
Table = Mapping[str, Any]
Made = TypeVar("Made")
_PARTS = {
    **{"args": Arg, "members": Arg, "checks": Check},
    **{"imitate": Imitation, "debug": Debug, "tune": Tune},
}
_MERGED = ("defines", "template", "imitate", "debug")
_WORDS = ("type", "bind", "filter", "edge", "read", "relation", "cache", "break_on", "log_level")
_TELLING_KEYS = (
    *("source", "kernel", "cases", "metallib_path"),
    *("args", "checks", "block", "grid", "threads", "function_name", "test_cases"),
    *("max_registers", "max_spill_bytes", "min_occupancy"),
)
_KEY = re.compile(r'(?:^\W*?|[{,]\s*)"?(\w+)"?\s*(?:[=:]|\]\])', re.MULTILINE)
_TOO_DEEP = f"it is nested over {_MOST_DEPTH} deep."


def read_spec(path: Path, source: Path | None = None) -> Spec:
    """`source` stands in for the file's own, as it must for a gpumkat file's Metal library."""
    stamp, text = stamp_of(path), text_in(path, LIMIT)
    try:
        document = _parsed(text, text.lstrip().startswith("{") or path.suffix.lower() == ".json")
        notes, are_inert = list[str](), list[bool]()
        if is_gpumkats := gpumkat.is_gpumkats(document):
            converted, notes = gpumkat.converted(document, path, source)
            document, are_inert = converted, gpumkat.has_inert_checks(document)
        document = _lowered(document, "")
        if source:
            for table in (document, *_listed(document.get("cases"))):
                if isinstance(table, dict):
                    table["source"] = str(source.absolute())
        spec, notes = _spec(path, document), [f"{path.name}: {e}" for e in notes]
        inert = tuple(case.name for case in compress(spec.cases, are_inert))
        spec = replace(spec, with_inert_checks=inert)
        return replace(spec, notes=tuple(notes), is_gpumkats=is_gpumkats, stamp=stamp)
    except InputError as error:
        raise InputError(f"{path}: {error}") from error


def is_meant_as_spec(path: Path) -> bool:
    """Tell whether a file in a folder is a spec, even a misspelt or damaged one."""
    if path.suffix.lower() not in (".toml", ".json") or path.name.startswith("."):
        return False
    try:
        head = head_of(path)
    except InputError:
        return path.suffix.lower() == ".toml"
    try:
        document = _parsed(text_in(path, LIMIT), path.suffix.lower() == ".json")
    except InputError:
        text = head.replace(b"\0", b"").decode(errors="replace")
        keys = {key.lower() for key in _KEY.findall(text)}
        is_cut = path.suffix.lower() == ".toml" and "[" not in text  # before any table of its own
        least = 1 if is_cut else 2
        return not keys.isdisjoint(_TELLING_KEYS[:4]) and len(keys & {*_TELLING_KEYS}) >= least
    keys = {key.lower() for key in document}
    cases = (case for key in document if key.lower() == "cases" for case in _listed(document[key]))
    keys.update(key.lower() for case in cases if isinstance(case, dict) for key in case)
    return gpumkat.is_gpumkats(document) or len(keys.intersection(_TELLING_KEYS)) > 1


def _parsed(text: str, is_json: bool) -> dict[str, Any]:
    try:
        loads = partial(json.loads, object_pairs_hook=_table) if is_json else tomli.loads
        document = loads(text) if text.strip() else {}
    except RecursionError as error:
        raise InputError(_TOO_DEEP) from error
    except ValueError as error:
        raise InputError(f"it is not valid {'JSON' if is_json else 'TOML'}. {error}.") from error
    if not (isinstance(document, dict) and document):
        raise InputError("it is empty or not a spec. A spec needs a source and a kernel.")
    _checked_size(document)
    return document


def _table(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if twice := _repeated(key for key, _ in pairs):
        raise InputError(f"'{twice}' is given twice.")
    return dict(pairs)


def _repeated(names: Iterable[str]) -> str | None:
    return next((name for name, count in Counter(names).items() if count > 1), None)


def _checked_size(value: Any, depth: int = 0) -> int:
    """How many values it holds."""
    if depth > _MOST_DEPTH:
        raise InputError(_TOO_DEEP)
    if isinstance(value, str) and re.search("[\0\ud800-\udfff]", value):  # no path or flag can
        raise InputError("one of its texts has a NUL, or half of a character.")
    if isinstance(value, int) and abs(value) >> 64:
        raise InputError("one of its whole numbers does not fit in 64 bits.")
    if not isinstance(value, dict | list):
        return 1
    inside = [*value, *value.values()] if isinstance(value, dict) else value
    return 1 + sum(_checked_size(each, depth + 1) for each in inside)


def _lowered(table: Table, key: str) -> dict[str, Any]:
    """Keys and the words that they choose among are taken in any case, unlike macros."""

    def inner(name: str, value: Any) -> Any:
        if name in (*_PARTS, "cases", "kernel") and isinstance(value, list | dict):
            each = (_lowered(e, name) if isinstance(e, dict) else e for e in _listed(value))
            return list(each) if isinstance(value, list) else next(each)
        return value.lower() if name in _WORDS and isinstance(value, str) else value

    if twice := _repeated(map(str.lower, table)):
        raise InputError(f"'{twice}' is given twice{f' in {key}' if key else ''}.")
    return {name.lower(): inner(name.lower(), value) for name, value in table.items()}


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _spec(path: Path, document: dict[str, Any]) -> Spec:
    own_keys = {key: document.pop(key) for key in Suite.__struct_fields__ if key in document}
    # First, as a newer file can have any other key.
    if (version := own_keys.get("version", VERSION)) not in (VERSION, str(VERSION)):
        hint = (
            " A newer gpulens reads it." if isinstance(version, int) and version > VERSION else ""
        )
        raise InputError(f"this gpulens reads version {VERSION}, not {version}.{hint}")
    _check_keys(document, (*Case.__struct_fields__, *Suite.__struct_fields__), "")
    suite = _converted(own_keys, Suite)
    if len(suite.cases) > MOST_CASES:
        raise InputError(f"it has over {MOST_CASES:,} cases.")
    if len(suite.cases) * _checked_size(document) > _MOST_VALUES:
        raise InputError(
            f"its cases hold over {_MOST_VALUES:,} values. Put large data in .npy files."
        )
    title = str(document.pop("name", "") if suite.cases else document.get("name", ""))
    cases, seen = [], Counter[str]()
    for number, own in enumerate(suite.cases or [{}], 1):
        try:
            case = with_kernels_source_first(case_from(merged(document, own)), path.parent)
        except InputError as error:
            raise InputError(
                f"case {own.get('name', number)}: {error}" if own else error
            ) from error
        seen[name := case.name or case.kernel] += 1
        cases.append(
            msgspec.structs.replace(case, name=name + (f" #{seen[name]}" if seen[name] > 1 else ""))
        )
    return Spec(path, title or path.stem, tuple(cases), suite.stop_on_failure, suite.report)


def merged(base: Table, own: Table) -> dict[str, Any]:
    """A case's keys over the file's. Its arguments are matched by name."""
    _check_keys(own, Case.__struct_fields__, "")
    whole = {**base, **own}
    for key in _MERGED:
        if isinstance(base.get(key), dict) and isinstance(own.get(key), dict):
            whole[key] = {**base[key], **own[key]}
    if "source" in own:
        whole["more_sources"] = own.get("more_sources", [])
    for key, other in (("grid", "threads"), ("threads", "grid")):
        if key in own and other not in own:
            whole.pop(other, None)
    if "args" in own:
        whole["args"] = _merged_args(base.get("args"), own["args"])
    return whole


def _merged_args(base: Any, own: Any) -> Any:
    old, new = _by_name(base), _by_name(own)
    if not (old and new):
        return own
    # Only a list that names them all, or a new one, gives the order.
    whole = {
        e: {**old.get(e, {}), **new.get(e, {})} for e in (old if new.keys() < old.keys() else new)
    }
    for name, arg in new.items():
        # A case can pass null where the file has a buffer, and the reverse.
        replaced = (
            ("shape", "fill", "gpu_value")
            if "value" in arg
            else ("value", "gpu_value")
            if arg.keys() & {"shape", "fill"}
            else ()
        )
        whole[name] = {
            key: value for key, value in whole[name].items() if key in arg or key not in replaced
        }
    for name in (each for each in new if "members" in new[each]):
        whole[name]["members"] = _merged_args(
            old.get(name, {}).get("members"), new[name]["members"]
        )
    return list(whole.values())


def _by_name(args: Any) -> dict[str, Table]:
    if not (isinstance(args, list) and all(isinstance(e, dict) and "name" in e for e in args)):
        return {}
    if twice := _repeated(str(each["name"]) for each in args):
        raise InputError(f"two arguments are named '{twice}'.")
    return {str(each["name"]): each for each in args}


def _check_parts(table: Table) -> None:
    for key, kind in _PARTS.items():
        for part in (each for each in _listed(table.get(key)) if isinstance(each, dict)):
            _check_keys(part, kind.__struct_fields__, key)
            _check_parts(part)


def _check_args(args: Sequence[Arg], owner: Arg | None = None) -> None:
    if twice := _repeated(each.name for each in args):
        raise InputError(f"two arguments are named '{twice}'.")
    for arg in args:
        if not arg.name.isidentifier():
            hint = f" Name it in one word, with symbol = '{arg.name}'." if "::" in arg.name else ""
            raise InputError(f"'{arg.name}' is not a valid C identifier.{hint}")
        if (arg.value is not None) + arg.is_buffer + bool(arg.members) != 1:
            raise InputError(f"'{arg.name}' needs a value, or else a shape or a fill, or members.")
        if not (arg.type or arg.members or arg.is_null):
            raise InputError(f"'{arg.name}' needs a type.")
        if arg.bind in ("texture", "surface") and not arg.is_buffer:
            raise InputError(f"'{arg.name}' is a {arg.bind}, which needs a shape or a fill.")
        if arg.symbol and arg.bind != "symbol":
            raise InputError(f"'{arg.name}' names a symbol, so needs bind = 'symbol'.")
        if owner and (arg.bind == "symbol" or (owner.bind == "symbol" and _has_buffers(arg))):
            raise InputError(f"'{arg.name}': a member cannot be a symbol, or a symbol's buffer.")
        _check_args(arg.members, arg)


def _has_buffers(arg: Arg) -> bool:
    return any(each.is_buffer for each in arg.leaves)


def case_from(table: Table) -> Case:
    _check_parts(table)
    if isinstance(sources := table.get("source"), list):
        if not (sources and all(isinstance(source, str) for source in sources)):
            raise InputError("source must be a file's name, or a list of them.")
        table = {**table, "source": sources[0], "more_sources": sources[1:]}
    case = _converted(table, Case)
    _check_args(case.args or ())
    for check in case.checks:
        given = [e for e in (check.expect, check.file, check.kernel, check.plugin) if e is not None]
        if len(given) > 1 or not (given or check.finite):
            ways = "one of expect, file, kernel, plugin or finite = true"
            raise InputError(f"the check of '{check.buffer}' needs {ways}.")
    lacks_block = case.block is None and not case.is_of_triton
    if case.is_launched and ((case.grid is None) == (case.threads is None) or lacks_block):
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
        place = f"{where.rstrip('`')}: " if where else ""
        raise InputError(f"{place}{what[:1].lower()}{what[1:]}.") from error


def _check_keys(table: Table, known: tuple[str, ...], part: str) -> None:
    for key in (each for each in table if each not in known):
        close = get_close_matches(key, known, n=1)
        hint = f"Did you mean '{close[0]}'?" if close else f"The keys are {', '.join(known)}."
        if part and key in Case.__struct_fields__:
            hint = f"It belongs above the [{part}] heading, or outside that table."
        raise InputError(f"unknown key '{key}'{f' in {part}' if part else ''}. {hint}")
