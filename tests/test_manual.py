"""The manual's examples, links and keys."""

import os
import re
import shlex
import subprocess
import sys
import tomllib
from importlib import import_module

import pytest

from tests.helpers import ROOT, SAXPY_SOURCE, write
from tui.app import TABS, GpuLens
from tui.cli.main import COMMANDS, parser_of
from tui.engine.counters.amd.catalogue import catalogue_for
from tui.engine.project.settings_file import find_project
from tui.engine.rules import all_rules
from tui.engine.toolchain.tools import find as find_tool
from tui.engine.workspace.settings import Settings, read_settings, settings_file
from tui.screens.help import documented, key_names

PAGES = {each.name: each for each in (ROOT / "README.md", *(ROOT / "docs").glob("*.md"))}


def blocks(page, kind):
    return re.findall(rf"^```{kind}\n(.*?)^```", PAGES[page].read_text(), re.S | re.M)


def test_the_tour_goes_as_it_is_told(tmp_path, monkeypatch, run):
    monkeypatch.chdir(tmp_path)
    steps = r"^`(\S+)`:\n\n```\w+\n((?s:.*?))^```|^\$ (.*)\n((?:[^$`].*\n)*)"
    commands = 0
    for name, content, command, shown in re.findall(steps, PAGES["tour.md"].read_text(), re.M):
        if name:
            write(tmp_path / name, content)
        elif command.startswith("gpulens"):
            status, output, _ = run(*shlex.split(command)[1:])
            assert status == ("FAIL" in shown), command
            assert [each for each in shown.splitlines() if each not in output] == []
            commands += 1
        else:
            subprocess.run(command, shell=True, check=True)
    assert commands == PAGES["tour.md"].read_text().count("$ gpulens")


@pytest.mark.parametrize(
    "page",
    [name for name in PAGES if name != "tour.md" and blocks(name, "console")],
)
def test_the_output_shown_is_real(page, data, run, monkeypatch):
    """Three dots stand for any text. A file that the checkout lacks is in the outside data."""
    monkeypatch.chdir(ROOT)
    monkeypatch.setattr("tui.engine.toolchain.tools.find", without_ncu)
    for block in blocks(page, "console"):
        command, *shown = block.splitlines()
        words = shlex.split(command)[2:]
        if words[0] in ("counters", "topology", "trace"):
            words[1] = next(data.glob(f"*/{words[1]}"))
        printed = [line.rstrip() for line in run(*words)[1].splitlines()]
        for line in shown:
            pattern = ".*".join(map(re.escape, line.split("...")))
            assert any(re.fullmatch(pattern, other) for other in printed), line


def without_ncu(name):
    return None if name == "ncu" else find_tool(name)


def test_every_command_that_is_shown_parses():
    lines = [e for page in PAGES for block in blocks(page, "sh") for e in block.splitlines()]
    shown = [e.partition("gpulens ")[2].partition(" > ")[0] for e in lines if "gpulens " in e]
    assert len(shown) > 25
    for line in shown:
        words = shlex.split(re.sub(r" \[--.*?\]", "", line), comments=True)
        name = words.pop(0) if words[0] in COMMANDS else None
        parser_of(name).parse_args(words)


def test_the_examples_of_files_open(tmp_path, as_json):
    write(tmp_path / "saxpy.cu", SAXPY_SOURCE)
    spec = write(tmp_path / "saxpy.toml", blocks("specs.md", "toml")[0])
    assert as_json("test", spec)["cases"][0]["outcome"] == "pass"
    write(settings_file(), blocks("app.md", "toml")[0])
    assert read_settings() == Settings("light", True, False)
    metrics = write(tmp_path / "metrics.toml", blocks("amd.md", "toml")[0])
    assert "Stores" in catalogue_for("gfx942", [metrics]).sections["mine"].metrics
    write(tmp_path / "gpulens.toml", blocks("inputs.md", "toml")[0])
    assert find_project(tmp_path).options.block == (32, 8, 1)


def test_the_python_example_runs(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    write(tmp_path / "gemm.cu", "__global__ void k(float *y) { y[threadIdx.x * TILE] = 0; }")
    exec(blocks("commands.md", "python")[0], {})
    assert re.fullmatch(r"k \d+ \['uncoalesced-access'\]\n", capsys.readouterr().out)


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_somewhere(page):
    for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", PAGES[page].read_text()):
        target = PAGES[page].parent / (name or page)
        assert target.exists(), name
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", e).lower().replace(" ", "-") for e in headings]


def test_every_command_rule_and_key_is_in_it():
    commands, findings = (PAGES[each].read_text() for each in ("commands.md", "findings.md"))
    assert [each for each in COMMANDS if f"`{each}`" not in commands] == []
    assert [each.name for each in all_rules() if f"`{each.name}`" not in findings] == []
    assert f"{len(all_rules())} rules" in PAGES["README.md"].read_text()
    owners = {"app": GpuLens}
    for name in TABS.values():
        owners[name.lower()] = getattr(import_module(f"tui.screens.{name.lower()}"), f"{name}Tab")
    for name, owner in owners.items():
        heading = "Everywhere" if name == "app" else f"{name.capitalize()} tab"
        everywhere, _, rest = PAGES["keys.md"].read_text().partition(f"## {heading}\n")
        text = everywhere.partition("## Findings")[0] + rest.partition("\n## ")[0]
        keys = (key_names(each).split()[0] for each in documented(owner.BINDINGS))
        assert [e for e in keys if re.fullmatch(r"\D", e) and f"`{e}`" not in text] == [], name


@pytest.mark.exhaustive
def test_the_screenshots_are_made_by_their_script(tmp_path):
    script = ROOT / "docs" / "screenshots.py"
    subprocess.run(
        [sys.executable, script, tmp_path], check=True, env={**os.environ, "NO_COLOR": ""}
    )
    assert {e.name for e in tmp_path.iterdir()} == {e.name for e in ROOT.glob("docs/images/*")}
    assert "Spills" in (tmp_path / "findings.svg").read_text()
    assert "STL" in (tmp_path / "code.svg").read_text()


def test_the_developers_page_matches_the_tree():
    text = PAGES["developing.md"].read_text()
    contracts = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["importlinter"]
    for contract in (each for each in contracts["contracts"] if each["type"] == "layers"):
        folder = contract["containers"][0].replace(".", "/")
        table = text.partition(f"| In `{folder}/` |")[2].partition("\n\n")[0]
        rows = [set(re.findall(r"\w+", row.split("|")[1])) for row in table.splitlines()[2:]]
        assert rows == [set(re.findall(r"\w+", layer)) for layer in contract["layers"]]
    for name, path in re.findall(r"(?:`(\w+)` in )?`([\w/.]+/[\w.]*)`", text):
        places = [root / path for root in (ROOT, ROOT / "tui") if (root / path).exists()]
        assert places or path.startswith(".."), path
        assert not name or re.search(rf"^(def|class) {name}\b", places[0].read_text(), re.M), name
