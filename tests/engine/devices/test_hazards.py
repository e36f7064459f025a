"""The emulator's verdict on kernels whose result is mostly right, and the lines that it names."""

import re

import pytest

from tests.helpers import RUNNING, in_ci, write
from tui.engine.project.options import Options
from tui.engine.runner.case_run import run_case
from tui.engine.runner.session import Session
from tui.engine.spec.files import read_spec

SPEC = """
grid = 4
block = 64
args = [
    { name = "x", type = "float32", shape = 256, fill = "random" },
    { name = "y", type = "float32", shape = 256 },
    { name = "work", type = "float32", shape = 256, fill = 0 },
    { name = "flag", type = "int32", shape = 4, fill = 0 },
    { name = "n", type = "int32", value = 256 },
]
checks = [{ buffer = "y", expect = "x" }]
"""
QUICK = ("hazards.cu", "modern.cu", "primitives.cu")
WARNINGS = ("lockstep", "unfenced-read")


def planted_in(source):
    """Map each kernel to its kind and its two lines. A comment is of the kernel that ends next."""
    planted, marks, name = {}, {}, None
    for number, line in enumerate(source.read_text().splitlines(), 1):
        if comment := re.search(r";  // ([a-z -]+)$", line):
            marks |= dict.fromkeys(comment[1].split(), number)
        if kernel := re.match(r"KERNEL\((\w+)", line):
            name = kernel[1]
        if name and (line == "}" or (kernel and line.endswith("}"))):
            other = marks.pop("other", None)
            kind, own = next(iter(marks.items()), (None, None))
            planted[name], marks, name = (kind, {own, other} - {None}), {}, None
    return planted


def seen_in(result):
    first = next(iter(result.hazards), None)
    kind = (
        first.kind if first else {"fail": "fault", "pass": None}.get(result.outcome, result.outcome)
    )
    places = (first.location, first.other_location) if first else (result.location,)
    assert result.outcome == ("pass" if kind in (None, *WARNINGS) else "fail") or not first
    return kind, {place.line for place in places if place}


@pytest.mark.parametrize("name", in_ci(*QUICK, of=(*QUICK, "more_primitives.cu")))
def test_each_planted_hazard_is_found_at_its_lines_and_sound_kernels_have_none(tmp_path, name):
    planted = planted_in(RUNNING / name)
    cases = ", ".join(f'{{ kernel = "{kernel}" }}' for kernel in planted)
    text = f'source = "{RUNNING / name}"\ncases = [{cases}]{SPEC}'
    spec = read_spec(write(tmp_path / "spec.toml", text))
    with Session(None, Options()) as session:
        results = {case.name: run_case(session, spec, case) for case in spec.cases}
    assert all((kind is None) == name.startswith("sound") for name, (kind, _) in planted.items())
    wrong = [
        f"{name}: {seen_in(result)} {result.message}"
        for name, result in results.items()
        if seen_in(result) != planted[name]
    ]
    assert not wrong, "\n".join(wrong)
