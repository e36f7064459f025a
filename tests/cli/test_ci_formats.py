"""What code hosts and CI servers require of SARIF and JUnit."""

import json
from xml.etree import ElementTree

from tests.helpers import COLUMN, spec_file, write
from tui.cli.line_hashes import line_hashes
from tui.cli.sarif import summaries
from tui.engine.rules import all_rules


def test_line_hashes_are_those_of_githubs_action():
    assert line_hashes("") == ["c129715d7a2bc9a3:1"]
    for end in ("\n", "\r\n", "\r"):
        assert line_hashes(end.join([" a", "b", "  \t\tc", " d"])) == [
            *("271789c17abda88f:1", "54703d4cd895b18:1", "180aee12dab6264:1", "a23a3dc5e078b07b:1")
        ]
    first, second, *_ = line_hashes("x = 1;\n" * 50)
    assert (first[-2:], second) == (":1", f"{first[:-2]}:2")


def test_sarif_describes_its_rules_and_follows_a_line_that_moves(tmp_path, run, data):
    def sarif(*paths):
        return json.loads(run("analyze", *paths, "--format=sarif")[1])["runs"][0]

    before, after = (sarif(write(tmp_path / "k.cu", text)) for text in (COLUMN, f"\n{COLUMN}"))
    (old,), (new,) = before["results"], after["results"]
    assert old["locations"] != new["locations"]
    assert old["partialFingerprints"] == new["partialFingerprints"]
    assert old["partialFingerprints"]["primaryLocationLineHash"] == line_hashes(COLUMN)[1]
    for found in (before, sarif(*(data / "ncu").glob("a40*"))):
        rules = {rule["id"]: rule for rule in found["tool"]["driver"]["rules"]}
        assert rules
        for result in found["results"]:
            assert result["partialFingerprints"]["primaryLocationLineHash"]
            for key in ("shortDescription", "fullDescription", "help"):
                assert 0 < len(rules[result["ruleId"]][key]["text"]) <= 1024
    assert len(set(summaries().values())) == len(all_rules())


def test_junit_tells_namesakes_apart_and_outlives_bad_specs(tmp_path, run):
    budgets = dict.fromkeys(("grid", "block", "args", "checks")) | {"max_registers": 64}
    for folder in ("a", "b"):
        spec_file(tmp_path / "specs" / folder, **budgets)
    write(tmp_path / "specs" / "c" / "saxpy.toml", 'source = "k.cu"\nkernel = ')
    spec_file(tmp_path / "specs" / "d", **budgets, report='"../../../../outside.xml"')
    spec_file(tmp_path / "specs" / "e", source="no C++", **budgets)
    assert run("test", tmp_path / "specs", "--junit", tmp_path / "r.xml")[0] == 2
    cases = ElementTree.parse(tmp_path / "r.xml").findall(".//testcase")
    assert {case.get("classname"): case.find("error") is None for case in cases} == {
        f"saxpy ({folder}/saxpy.toml)": folder in "ab" for folder in "abcde"
    }
