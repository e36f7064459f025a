"""The manual's page for each family of rules, against the compiler and the rules."""

import re

import pytest

from docs.rules import generate
from tui.engine.rules import all_rules

RULES = sorted(rule.name for rule in all_rules())


@pytest.fixture(scope="module")
def examples():
    return generate.snippets()


@pytest.mark.exhaustive
def test_each_slow_snippet_is_reported_and_no_fixed_one(examples):
    assert {key: bool(snippet.findings) for key, snippet in examples.items()} == {
        (rule, kind): kind == "slow" for rule in RULES for kind in ("slow", "fixed")
    }


def test_the_pages_are_current_and_show_each_rule_once(examples):
    pages = generate.pages(examples)
    for path, text in pages.items():
        assert path.read_text() == text, "Run `python -m docs.rules.generate`."
    assert sorted(re.findall(r"<!-- example: (\S+) -->", "".join(pages.values()))) == RULES
