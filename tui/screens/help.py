"""The keys, taken from the bindings themselves, and what the marks mean."""

from collections.abc import Iterable, Iterator, Mapping

from textual.binding import Binding, BindingType
from textual.keys import key_to_character

from tui.views.spans import Block, Paragraph, Row, plain

_MARKS = (
    ("▲ ●", "a warning, and a finding for information"),
    ("△ ○", "the same, read from a GPUscout result"),
    ("▸ ▎", "the cursor, and the rows that match it in another pane"),
    ("╭ │ ╰", "a loop; one line for each level of nesting"),
    ("~", "a figure that rests on an assumed block size; enter the real one in tab 4"),
    ("≤", "an occupancy with shared memory of unknown size; enter that in tab 4"),
    ("-", "not known; never a zero"),
    ("● ◆", "in a chart, the current point and the cursor"),
    ("◇ ┊", "a ridge point, and the end of a cache"),
)


def documented(bindings: Iterable[BindingType]) -> Iterator[Binding]:
    return (each for each in bindings if isinstance(each, Binding) and each.description)


def key_names(binding: Binding) -> str:
    keys = binding.key.split(",")
    characters = ("/" if key == "slash" else key_to_character(key) for key in keys)
    return " ".join(
        character if character and character.isprintable() and character != " " else key
        for key, character in zip(keys, characters, strict=True)
    )


def help_blocks(sections: Mapping[str, Iterable[BindingType]]) -> Iterator[Block]:
    for title, bindings in sections.items():
        yield plain(title, "info")
        for binding in documented(bindings):
            yield Paragraph([(binding.description, "")], f" {key_names(binding):<11} ")
        yield Row()
    yield plain("Marks", "info")
    yield from (Paragraph([(meaning, "")], f" {mark:<11} ") for mark, meaning in _MARKS)
