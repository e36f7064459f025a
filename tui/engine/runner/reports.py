"""Results as JUnit XML, as one page of HTML, and as JSON."""

import os
import re
from collections import Counter
from collections.abc import Sequence
from html import escape
from itertools import groupby
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from tui.engine.analysis.descriptions import unchecked_lines
from tui.engine.base.words import printable
from tui.engine.runner import phrases
from tui.engine.runner.hazards import Hazard
from tui.engine.runner.result import Result
from tui.engine.spec.cases import Spec

_TAGS = {"fail": "failure", "error": "error", "skip": "skipped"}
JUNIT_START = "<?xml version='1.0' encoding='utf-8'?>\n<testsuites name=\"gpulens\""
HTML_START = '<!doctype html>\n<html lang="en"><meta charset="utf-8"><title>gpulens test</title>'
_STYLE = """<style>
:root { color-scheme: light dark } body { font: 15px system-ui, sans-serif; margin: 2em }
table { border-collapse: collapse } tr { border-top: 1px solid #8886 } small { opacity: .75 }
td, th { padding: .4em .8em; text-align: left; vertical-align: top }
.pass { color: #2a2 } .skip { color: #c80 } .fail, .error { color: #d33; font-weight: bold }
</style>"""


def _text(text: str) -> str:
    """XML has no way to hold a control character."""
    return re.sub("[\ufffe\uffff]", "\ufffd", printable(text))


def _tag(result: Result) -> str | None:
    """CI takes `skipped` for a success, which only a skip that was asked for is."""
    return "error" if result.unchecked and result.outcome != "fail" else _TAGS.get(result.outcome)


def _counts(results: Sequence[Result]) -> dict[str, str]:
    tags = {"failures": "failure", "errors": "error", "skipped": "skipped"}
    counts = {name: str(sum(_tag(e) == tag for e in results)) for name, tag in tags.items()}
    return {"tests": str(len(results)), **counts, "time": f"{sum(e.wall_s for e in results):.3f}"}


def _titles(results: Sequence[Result]) -> dict[Spec, str]:
    """Name each spec. CI merges the cases of suites with one name, so those add their paths."""
    specs = list(dict.fromkeys(result.spec for result in results))
    counts, titles = Counter(spec.name for spec in specs), {spec: spec.name for spec in specs}
    for name in (name for name, count in counts.items() if count > 1):
        paths = {spec: spec.path.absolute() for spec in specs if spec.name == name}
        above = os.path.commonpath([path.parent for path in paths.values()])
        titles |= {spec: f"{name} ({os.path.relpath(path, above)})" for spec, path in paths.items()}
    return titles


def _places(found: Result | Hazard) -> dict[str, str | int | None]:
    own, other = found.location, found.other_location
    return {
        "file": own.file if own else None,
        "line": own.line if own else None,
        "other_file": other.file if other else None,
        "other_line": other.line if other else None,
    }


def junit(results: Sequence[Result]) -> bytes:
    """JUnit's XML. Times are the host's, for all of a case, as in any other suite."""
    root = Element("testsuites", {"name": "gpulens", **_counts(results)})
    titles = _titles(results)
    for spec, group in groupby(results, lambda each: each.spec):
        own, title = list(group), _text(titles[spec])
        suite = SubElement(root, "testsuite", {"name": title, **_counts(own)})
        for each in own:
            names = {
                "name": _text(each.case.name),
                "classname": title,
                "file": _text(str(spec.path)),
            }
            case = SubElement(suite, "testcase", {**names, "time": f"{each.wall_s:.3f}"})
            if places := {key: value for key, value in _places(each).items() if value}:
                properties = SubElement(case, "properties")
                for key, value in places.items():
                    SubElement(properties, "property", name=key, value=_text(str(value)))
            if tag := _tag(each):
                element = SubElement(case, tag, message=_text(each.message))
                if tag == "failure" and each.hazards and each.hazards[0].severity == "error":
                    element.set("type", each.hazards[0].kind)
                element.text = _text("\n".join(unchecked_lines(each.unchecked)) or each.message)
            lines = [
                phrases.device(each),
                *(": ".join(e) for e in phrases.facts(each)),
                *each.notes,
            ]
            SubElement(case, "system-out").text = _text("\n".join([*lines, each.printed]).strip())
    indent(root)
    document: bytes = tostring(root, "utf-8", xml_declaration=True)
    return document


def html(results: Sequence[Result]) -> str:
    def safe(text: str) -> str:
        return escape(printable(text))

    parts = [HTML_START + _STYLE, f"<h1>{phrases.tally(results)}</h1>"]
    titles = _titles(results)
    for spec, group in groupby(results, lambda each: each.spec):
        own = list(group)
        parts.append(f"<h2>{safe(titles[spec])}</h2><p>{safe(phrases.device(own[0]))}</p><table>")
        for each in own:
            lines = [
                each.case.description,
                *(": ".join(e) for e in phrases.facts(each)),
                *each.notes,
            ]
            parts += [
                f'<tr><td class="{each.outcome}">{each.outcome}</td>',
                f"<th>{safe(each.case.name)}</th><td>{safe(each.message)}<br>",
                f"<small>{'<br>'.join(map(safe, filter(None, lines)))}</small>",
                (f"<pre>{safe(each.printed)}</pre>" if each.printed else "") + "</td></tr>",
            ]
        parts.append("</table>")
    return "\n".join([*parts, "</html>\n"])


def as_json(result: Result) -> dict[str, object]:
    kernel, timing, placed = result.kernel, result.timing, result.placed
    return {
        "name": result.case.name,
        "spec": str(result.spec.path),
        "outcome": result.outcome,
        "message": result.message,
        "device": result.device,
        "device_name": result.device_name or None,
        "time_ms": result.time_ms,
        **_places(result),
        "hazards": [
            {
                "kind": found.kind,
                "severity": found.severity,
                "message": found.message,
                **_places(found),
            }
            for found in result.hazards
        ],
        "notes": result.notes,
        "printed": result.printed,
        "registers": kernel.resources.registers if kernel else None,
        "spill_bytes": kernel.resources.spill_store_bytes if kernel else None,
        "occupancy": result.occupancy.share if result.occupancy else None,
        "timing": timing
        and {
            "samples_ms": [1000 * each for each in timing.seconds],
            "spread": timing.spread,
            "warmups": timing.warmups,
            "cache": timing.cache,
            "launches_per_sample": timing.launches_per_sample,
            "floor_ms": timing.floor_s and 1000 * timing.floor_s,
            "near_floor": timing.is_near_floor,
            "gflops": placed.gflops if placed else None,
            "intensity": placed.intensity if placed else None,
            "sms": timing.sms,
            "blocks_per_sm": timing.blocks_per_sm,
            "transfers": timing.transfers and timing.transfers._asdict(),
            "readings": [each._asdict() for each in timing.readings],
            "host_cpu_s": timing.host_cpu_s,
            "host_bytes": timing.host_bytes,
        },
    }
