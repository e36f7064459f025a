"""What the manual lets programs depend on, a line each. As a script, it stores new lines."""

import contextlib
import inspect
import io
import json
import re
import tempfile
from functools import cache
from pathlib import Path

import gpulens
from tests.helpers import ROOT, SAMPLES, STORED_ROOFLINES, spec_file
from tui.cli.main import COMMANDS, main, parser_of
from tui.engine.rules import rule_names
from tui.engine.spec import cases

STORED = ROOT / "tests" / "stored" / "interface.txt"
_NAMED_BY_THE_DATA = {
    "facts",
    "stalls",
    "metrics",
    "terms",
    "sysinfo",
    "settings",
    "caches",
    "bounds",
}
_EVERY_PAGE = tuple(page.stem for page in (ROOT / "docs").glob("*.md"))
_PAGES = {  # that tell of each command's JSON
    **dict.fromkeys(("analyze", "doctor"), ("commands",)),
    **dict.fromkeys(("run", "test", "tune", "plugins"), ("run", "commands")),
    **dict.fromkeys(("counters", "topology"), ("counters", "amd")),
    "trace": ("traces",),
    **{"diff": ("compare", "commands"), "occupancy": ("occupancy",), "roofline": ("roofline",)},
}


def _key_paths(value, path):
    if isinstance(value, list):
        for each in value:
            yield from _key_paths(each, f"{path}[]")
    elif isinstance(value, dict) and not path.endswith("rows[].inputs"):
        for key, each in value.items():
            yield f"{path}.{key}"
            if key not in _NAMED_BY_THE_DATA:
                yield from _key_paths(each, f"{path}.{key}")


def _json_keys(data, folder):
    saxpy = spec_file(folder, "[tune]\nblock = [256]")
    profile = data / "ncu" / "rtx3090_gemm_naive"
    for command, *words in (
        ("analyze", SAMPLES / "sgemm.cu", "-DX"),
        ("analyze", data / "defaults" / "gates" / "template"),
        ("diff", SAMPLES / "sgemm.cu", SAMPLES / "sgemm.cu", "--pair", "sgemm_slow=sgemm_cramped"),
        ("counters", f"{profile}.raw.csv", f"{profile}.details.csv"),
        ("counters", data / "amd" / "mi200_vcopy"),
        ("trace", data / "traces" / "h100_bert"),
        ("topology", data / "mt4g" / "NVIDIA_T1000.json"),
        ("occupancy", "--gpu=H100", "--threads=256", "--regs=72", "--smem=0", "--grid=999"),
        ("roofline", STORED_ROOFLINES),
        *((each, saxpy, "--device=emulator") for each in ("run", "test", "tune")),
        ("doctor",),
        ("plugins",),
    ):
        with contextlib.redirect_stdout(output := io.StringIO()):
            assert main([command, *map(str, words), "--format=json"]) == 0, command
        yield from _key_paths(json.loads(output.getvalue()), f"json {command} ")


def _options():
    for name in (None, *COMMANDS):
        yield f"command {name or 'app'}"
        for action in parser_of(name)._actions:
            start = f"option {name or 'app'}"
            yield from (f"{start} {each}" for each in action.option_strings)
            for choice in action.choices or ():
                yield f"{start} {(action.option_strings or [action.dest])[-1]} {choice}"


def _is_exception(thing):
    return isinstance(thing, type) and issubclass(thing, Exception)


def _python():
    for name in gpulens.__all__:
        yield f"python {name}"
        if callable(thing := getattr(gpulens, name)) and not _is_exception(thing):
            for place, each in enumerate(inspect.signature(thing).parameters.values()):
                where = "" if each.kind is each.KEYWORD_ONLY else f" at {place}"
                optional = " optional" * (each.default != each.empty)
                yield f"python {name} {each.name}{where}{optional}"


def current(data, folder):
    tables = (
        cases.Suite,
        cases.Case,
        cases.Arg,
        cases.Check,
        cases.Imitation,
        cases.Debug,
        cases.Tune,
    )
    keys = (f"spec {e.__name__.lower()} {key}" for e in tables for key in e.__struct_fields__)
    rules = (f"rule {each}" for each in rule_names())
    lines = {*_options(), *_json_keys(data, folder), *keys, *rules, *_python()}
    return set(filter(_is_documented, lines))


def _is_documented(line):
    """Only what the manual spells out, as code, is promised."""
    kind, *words = line.split()
    if kind == "json":
        names = re.findall(r"\w+", words[-1])
        return all(name in _documented(_PAGES[words[0]]) for name in names)
    names = words[1:] if kind in ("option", "spec") else words[:2]
    known = _documented(_EVERY_PAGE)
    if words[0] == "occupancy":  # its options are listed as its columns are
        known = known | {f"--{name}" for name in _documented(("occupancy",))}
    return all(name in known for name in names)


@cache
def _documented(pages):
    text = "".join((ROOT / "docs" / f"{page}.md").read_text() for page in pages)
    code = " ".join(re.findall(r"```.*?```|`[^`]+`", text, re.DOTALL))
    return {*re.findall(r"[\w-]+", code), "schema"}


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        lines = current(ROOT.parent / "shared" / "data", Path(scratch))
    STORED.write_text("\n".join(sorted(lines.union(STORED.read_text().splitlines()))) + "\n")
