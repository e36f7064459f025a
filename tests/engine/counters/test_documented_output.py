"""The output that the manual shows for `counters` and `topology` is what they print."""

import re
import shlex

import pytest

from tests.helpers import ROOT


@pytest.mark.parametrize("page", ["counters.md", "amd.md"])
def test_the_output_shown_is_real(page, data, run):
    text = (ROOT / "docs" / page).read_text()
    examples = re.findall(r"^```console\n\$ gpulens (.*?)\n(.*?)^```", text, re.S | re.M)
    assert examples
    for command, shown in examples:
        name, file, *options = shlex.split(command)
        printed = run(name, next(data.glob(f"*/{file}")), *options)[1]
        assert set(shown.splitlines()) - {*map(str.rstrip, printed.splitlines()), "..."} == set()
