"""Writing results where the user says, in the form that the name's ending asks for."""

import csv
from collections.abc import Iterable, Sequence
from dataclasses import asdict
from io import StringIO
from pathlib import Path

from tui.engine.base.errors import InputError
from tui.engine.base.outputs import Outputs
from tui.engine.base.words import printable
from tui.engine.model.roofline import Roofline
from tui.engine.roofline import ert_files, phrases, stored
from tui.engine.roofline.diagrams import Diagram
from tui.engine.roofline.gables import model_of

_IMAGES = (".svg", ".png", ".pdf")
ENDINGS = {
    ".ert.json": "the roofs, as ERT's roofline.json",
    ".json": "the whole result, which gpulens reopens",
    ".points.csv": "every timed point",
    ".csv": "the roofs",
    **dict.fromkeys(_IMAGES, "the chart"),
}


def ending_of(path: Path) -> str | None:
    """Tell the format from the name. None is a folder, where each result gets its own file."""
    if path.is_dir() or not path.suffix[1:].isalpha():  # as in nodes.1234
        return None
    for ending in ENDINGS:
        if path.name.lower().endswith(ending):
            return ending
    raise InputError(f"{path} is neither a folder nor a name that ends in {', '.join(ENDINGS)}.")


def export(
    path: Path, outputs: Outputs, results: Sequence[Roofline], diagram: Diagram | None
) -> list[Path]:
    ending = ending_of(path)
    contents: dict[Path, str | bytes]
    if ending is None:
        contents = {}
        for each in results:  # those from files have no time to tell them apart
            place = path / stored.file_name(each)
            place = place.with_stem(f"{place.stem}-{len(contents)}") if place in contents else place
            contents[place] = stored.encoded([each])
    else:
        contents = {path: _content(ending, results, diagram)}
    for place, content in contents.items():
        outputs.write(place, content)
    return list(contents)


def _content(ending: str, results: Sequence[Roofline], diagram: Diagram | None) -> str | bytes:
    if ending in _IMAGES:
        from tui.engine.roofline.image import image_of

        if diagram is None:
            raise InputError("There is no chart to draw: that takes a compute and a memory roof.")
        subject = "" if diagram.legend or not results else phrases.title(results[0])
        return image_of(diagram, diagram.subject or subject, ending[1:])
    if not results:
        raise InputError("There is no result to write.")
    if ending == ".json":
        return stored.encoded(results)
    if ending == ".ert.json":
        return ert_files.as_json(results)
    records_of = ceiling_records if ending == ".csv" else _point_records
    return as_csv([record for each in results for record in records_of(each)])


def _about(result: Roofline) -> dict[str, object]:
    return {
        "device": result.address or (result.kind if result.source == "file" else result.device),
        "device_name": result.device,
        "source": result.source,
        "host": result.host,
        "rank": result.rank,
        "loop": result.loop,
    }


def ceiling_records(result: Roofline) -> Iterable[dict[str, object]]:
    about = _about(result)
    for each in result.ceilings:
        yield {**asdict(each), "unit": each.unit, **about, "device": each.device or about["device"]}


def _point_records(result: Roofline) -> Iterable[dict[str, object]]:
    for point in result.points:
        yield {
            **asdict(point.case),
            "trials": point.runs[-1].trials,
            "seconds_a_trial": point.trial_s,
            "gbytes_a_second": point.gbytes or None,
            "gflops": point.gflops or None,
            "spread": point.spread,
            "flags": point.flags,
            **_about(result),
        }
    for split in result.mix.splits if result.mix else ():
        modelled = model_of(result.mix, split.offload).gflops if result.mix else None
        yield {**asdict(split), "model_gflops": modelled, **_about(result)}


def as_csv(records: Sequence[dict[str, object]]) -> str:
    def cell(value: object) -> object:
        text = "; ".join(value) if isinstance(value, tuple) else value
        if not isinstance(text, str):
            return text
        # Or a spreadsheet would run a name as a formula.
        return ("'" if text.lstrip().startswith(("=", "+", "-", "@")) else "") + printable(text)

    if not records:
        raise InputError("This result has no such rows to write.")
    content = StringIO()
    columns = list(dict.fromkeys(key for record in records for key in record))
    writer = csv.DictWriter(content, columns, lineterminator="\n")
    writer.writeheader()
    writer.writerows({key: cell(value) for key, value in each.items()} for each in records)
    return content.getvalue()
