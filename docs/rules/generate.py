"""Fills the pages of this folder with the snippets of examples.cu, and what gpulens says of them.

Run it as `python -m docs.rules.generate`. Only the text between a page's markers is replaced.
"""

import re
import subprocess
import sys
import textwrap
from pathlib import Path
from typing import NamedTuple

FOLDER = Path(__file__).parent
SOURCE = FOLDER / "examples.cu"
_SNIPPET = re.compile(r"^// ([\w-]+): (slow|fixed)\n(.*?^}\n)", re.MULTILINE | re.DOTALL)
_FINDING = re.compile(r"^  examples\.cu:(\d+): .* \[([\w-]+)\]\n(?: {6}.*\n)*", re.MULTILINE)
_MARKED = re.compile(r"(<!-- example: ([\w-]+) -->\n).*?(<!-- end -->)", re.DOTALL)


class Snippet(NamedTuple):
    lines: dict[int, str]  # by number in the source
    findings: dict[int, str]  # of its own rule, as printed, by line


def snippets() -> dict[tuple[str, str], Snippet]:
    """Analyse the examples, and return them by rule and by "slow" or "fixed"."""
    command = [sys.executable, "-m", "tui", "analyze", str(SOURCE), "--arch", "sm_90"]
    printed = list(_FINDING.finditer(subprocess.check_output(command, text=True)))
    source, found = SOURCE.read_text(), {}
    for match in _SNIPPET.finditer(source):
        rule, kind, code = match.groups()
        lines = dict(enumerate(code.splitlines(), source.count("\n", 0, match.start(3)) + 1))
        findings = {
            int(finding[1]): finding[0]
            for finding in printed
            if finding[2] == rule and int(finding[1]) in lines
        }
        found[rule, kind] = Snippet(lines, findings)
    return found


def pages(examples: dict[tuple[str, str], Snippet]) -> dict[Path, str]:
    def filled(marked: re.Match[str]) -> str:
        slow, fixed = examples[marked[2], "slow"], examples[marked[2], "fixed"]
        blocks = (_code(slow), _output(slow), "Fixed:\n", _code(fixed))
        return marked[1] + "\n".join(blocks) + marked[3]

    return {page: _MARKED.sub(filled, page.read_text()) for page in sorted(FOLDER.glob("*.md"))}


def _code(snippet: Snippet) -> str:
    lines = (
        f"{text}  // line {number}" if number in snippet.findings else text
        for number, text in snippet.lines.items()
    )
    return "\n".join(("```cpp", *lines, "```\n"))


def _output(snippet: Snippet) -> str:
    lines = (
        textwrap.fill(line[2:], 96, subsequent_indent=" " * 9, break_on_hyphens=False)
        for finding in snippet.findings.values()
        for line in finding.splitlines()
    )
    return "\n".join(("```text", *lines, "```\n"))


if __name__ == "__main__":
    for path, text in pages(snippets()).items():
        path.write_text(text)
