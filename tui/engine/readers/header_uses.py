"""The instantiations that a project makes of a header's template kernels."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

from tui.engine.base.errors import InputError
from tui.engine.base.files import real_path
from tui.engine.base.user_files import Limit, reading, text_in
from tui.engine.cpp.names import base_name
from tui.engine.model import Definition
from tui.engine.project.checkout import is_checkout
from tui.engine.project.folders import walk
from tui.engine.project.settings_file import FILE_NAME, root_of

_LIMIT = Limit(1 << 20, "source")
_MOST_FOLDERS, _MOST_FILES = 500, 3000
_INNER_FOLDERS = ("include", "inc", "src", "csrc", "kernels", "cuda")


def used_instantiations(
    header: Path, templates: Iterable[Definition], suffixes: tuple[str, ...]
) -> dict[str, tuple[str, ...]]:
    """By the template's name, from the project's files with those suffixes. Nothing is compiled."""
    from tui.engine.cpp.template_uses import arguments_given

    found: dict[str, dict[str, None]] = {template.name: {} for template in templates}
    own = _text_of(header)
    for path in islice(_files_around(header, suffixes), _MOST_FILES):
        text = "" if real_path(path) == real_path(header) else _text_of(path)
        for name, uses in found.items():
            # A function of the header's own may do the launching.
            if not text or base_name(name) in text or header.name in text:
                uses |= {
                    name + given: None for given in arguments_given(base_name(name), own, text)
                }
    return {name: tuple(uses) for name, uses in found.items() if uses}


def _text_of(path: Path) -> str:
    with suppress(InputError), reading(path):
        return text_in(path, _LIMIT)
    return ""


def _files_around(header: Path, suffixes: tuple[str, ...]) -> Iterator[Path]:
    root = root_of(header)
    while root.name in _INNER_FOLDERS and not (is_checkout(root) or (root / FILE_NAME).exists()):
        root = root.parent
    with suppress(InputError):
        for folder, names in islice(walk(root, lambda *_: None), _MOST_FOLDERS):
            yield from (folder / name for name in names if name.lower().endswith(suffixes))
