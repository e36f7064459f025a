"""What programs can depend on, a line each. As a script, it adds new lines to the stored list."""

import contextlib
import inspect
import io
import json
import tempfile
from pathlib import Path

import gpulens
from tests.helpers import ROOT, SAMPLES, STORED_ROOFLINES, spec_file
from tui.cli.main import COMMANDS, main, parser_of
from tui.engine.rules import all_rules
from tui.engine.runner import spec

STORED = ROOT / "tests" / "stored" / "interface.txt"
_NAMED_BY_THE_DATA = {"facts", "stalls", "metrics", "terms", "sysinfo", "settings"}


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
        ("diff", SAMPLES / "sgemm.cu", SAMPLES / "sgemm.cu", "--pair", "sgemm_slow=sgemm_cramped"),
        ("counters", f"{profile}.raw.csv", f"{profile}.details.csv"),
        ("counters", data / "amd" / "mi200_vcopy"),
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


def _python():
    for name in gpulens.__all__:
        yield f"python {name}"
        if callable(thing := getattr(gpulens, name)) and thing is not gpulens.InputError:
            for place, each in enumerate(inspect.signature(thing).parameters.values()):
                where = "" if each.kind is each.KEYWORD_ONLY else f" at {place}"
                optional = " optional" * (each.default != each.empty)
                yield f"python {name} {each.name}{where}{optional}"


def current(data, folder):
    tables = spec.Suite, spec.Case, spec.Arg, spec.Check, spec.Imitation, spec.Debug, spec.Tune
    keys = (f"spec {e.__name__.lower()} {key}" for e in tables for key in e.__struct_fields__)
    rules = (f"rule {each.name}" for each in all_rules())
    return {*_options(), *_json_keys(data, folder), *keys, *rules, *_python()}


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        lines = current(ROOT.parent / "shared" / "data", Path(scratch))
    STORED.write_text("\n".join(sorted(lines.union(STORED.read_text().splitlines()))) + "\n")
