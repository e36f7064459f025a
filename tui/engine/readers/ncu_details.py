"""Nsight Compute's details page, as CSV: a row for each metric of a launch, and for each rule."""

from operator import itemgetter

from tui.engine.base.errors import InputError
from tui.engine.base.tables import Rows, columns_of
from tui.engine.model.launches import Dispatch, Profile, Rule
from tui.engine.readers.ncu_launches import LaunchColumns, no_launches
from tui.engine.readers.ncu_values import profile_of, rule_of

_RULE_COLUMNS = ("rule name", "rule type", "rule description", "estimated speedup")


def read(rows: Rows) -> Profile:
    columns, about = columns_of(rows.header), LaunchColumns(rows)
    if "metric value" not in columns:
        hint = "; --print-summary's averages are not read" if "average" in columns else ""
        raise InputError(f"{rows.path} has no column 'Metric Value'{hint}.")
    name_at, value_at = columns["metric name"], columns["metric value"]
    unit_at = columns.get("metric unit")
    keys = [columns.get(name, 0) for name in ("id", "process id", "kernel name")]
    identity, shortest = itemgetter(*keys), max(name_at, value_at, unit_at or 0, *keys) + 1
    dispatches: list[Dispatch] = []
    launches: dict[object, int] = {}
    places: dict[tuple[str, str], int] = {}  # a label and its unit, numbered
    cells: list[dict[int, str]] = []
    rules: dict[int, list[Rule]] = {}
    launch, last = 0, None
    for row in rows:
        if len(row) < shortest:
            raise rows.damaged("ends before its value, so the export is cut short")
        label = row[name_at]
        place = (
            places.setdefault((label, "" if unit_at is None else row[unit_at]), len(places))
            if label
            else -1
        )
        # With no column of ids, a metric that comes again starts the next launch.
        if (key := identity(row)) != last or ("id" not in columns and place in cells[launch]):
            if row == rows.header:  # where exports were concatenated
                places.popitem()
                continue
            last = key
            launch = launches.setdefault(key, len(cells)) if "id" in columns else len(cells)
            if launch == len(cells):
                padding = [""] * (len(rows.header) - len(row))  # ncu ends a metric's row early
                dispatches.append(about.dispatch(row + padding, launch))
                cells.append({})
        if label:
            cells[launch][place] = row[value_at]
        elif rule := _rule(row, columns):
            rules.setdefault(launch, []).append(rule)
    if not dispatches:
        raise no_launches(rows)
    if len(cells) > 1 and dispatches[-2].arch == dispatches[-1].arch:
        labels = [label for label, _ in places]
        whole, final = ([labels[place] for place in each] for each in cells[-2:])
        if len(final) < len(whole) and final == whole[: len(final)]:
            raise rows.damaged(
                f"ends a launch at {len(final)} of {len(whole)} metrics, so the export is cut short"
            )
    return profile_of(rows.path, dispatches, places, cells, rules)


def _rule(row: list[str], columns: dict[str, int]) -> Rule | None:
    places = (columns.get(name, len(row)) for name in _RULE_COLUMNS)
    name, kind, text, speedup = (row[at].strip() if at < len(row) else "" for at in places)
    return rule_of(name, kind, text, speedup) if text else None
