"""The flags that a PyTorch extension's `setup.py` gives a file."""

import ast
import os
import re
import warnings
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from tui.engine.base.errors import InputError
from tui.engine.base.files import real_path, stamp_of
from tui.engine.base.user_files import Limit, reading, text_in
from tui.engine.base.words import shortened
from tui.engine.project.checkout import folders_above, is_trusted
from tui.engine.project.setup_script.expressions import TooLongError
from tui.engine.project.setup_script.library import items_of, joined
from tui.engine.project.setup_script.statements import extensions_in
from tui.engine.project.setup_script.values import Doubtful, Imported, Unknown, Value, is_known
from tui.engine.toolchain import pytorch
from tui.engine.toolchain.command_words import Words
from tui.engine.toolchain.compile_commands import Recorded
from tui.engine.toolchain.flags import ARCH, FOLDERS, GENCODE, Setting
from tui.engine.toolchain.nvcc_flags import parse_nvcc_flags

NAME = "setup.py"
_LIMIT = Limit(1 << 20, "a setup script")
_UNREAD = re.compile(r"GPULENS_UNREAD_(\d+)")
_Extension = Mapping[str, Value]


def extension_flags(source: Path) -> Recorded:
    """The commands of the nearest script that builds the file as a `CUDAExtension`."""
    source, recorded = real_path(source), Recorded([], {})
    for script in (folder / NAME for folder in folders_above(source)):
        recorded.stamps[script] = stamp_of(script)
        if not (os.path.isfile(script) and is_trusted(script, source)):
            continue
        try:
            extensions = _extensions(script)
        except InputError as error:
            recorded.commands.append([Setting(str(script), None, NAME).lost(str(error))])
            break
        for extension in _building(source, extensions, script.parent):
            recorded.commands.append(_settings(extension, script.parent, recorded))
        if recorded.commands:
            break
    return recorded


def _extensions(script: Path) -> Sequence[_Extension]:
    with reading(script):
        text = text_in(script, _LIMIT)
    if "CUDAExtension" not in text:
        return []
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(text)
        found = extensions_in(tree, script)
    except (SyntaxError, ValueError) as error:
        raise InputError(f"it does not parse: {error}") from error
    except (TooLongError, RecursionError, MemoryError) as error:
        raise InputError("it is too involved to read without running it") from error
    return found or [{"sources": Unknown("sources"), "**": Unknown("CUDAExtension(...)")}]


def _building(source: Path, extensions: Sequence[_Extension], folder: Path) -> list[_Extension]:
    """Those that list the file, else those that may. A header is built as its neighbours are."""

    def sources_of(extension: _Extension) -> list[Value]:
        items = items_of(extension.get("sources"), "sources")
        return [item.item if isinstance(item, Doubtful) else item for item in items]

    def paths_of(extension: _Extension) -> list[str]:
        named = (item for item in sources_of(extension) if isinstance(item, str | Path))
        return [str(real_path(folder / name)) for name in named if "\0" not in str(name)]

    def nearness(extension: _Extension) -> int:
        return max((len(os.path.commonpath((source, p))) for p in paths_of(extension)), default=0)

    if listing := [found for found in extensions if str(source) in paths_of(found)]:
        return listing
    if source.suffix == ".cu":
        extensions = [found for found in extensions if not is_known(sources_of(found))]
    return [max(extensions, key=nearness)] if extensions else []


def _settings(extension: _Extension, folder: Path, recorded: Recorded) -> list[Setting]:
    unread: list[str] = []

    def spelled(item: Value) -> str:
        """What is not known becomes a mark, which then shows what flag it is part of."""
        if is_known(item) and not isinstance(item, list | dict):
            return str(item)
        unknown = item if isinstance(item, Unknown) else Unknown(getattr(item, "name", "a flag"))
        unread.append(unknown.code)
        return f"{unknown.prefix or '-'}GPULENS_UNREAD_{len(unread) - 1}"

    settings: list[Setting] = []
    for condition, items in _by_condition(list(_arguments(extension))):
        words = Words(map(spelled, items), NAME, folder)
        for setting in parse_nvcc_flags(words, is_whole_command=False):
            settings.append(_as_far_as_read(setting, condition, unread))
        recorded.stamps.update(words.stamps)
    if not any(setting.name in (ARCH, GENCODE) for setting in settings):
        settings += pytorch.listed_targets()
    folders = [Path(s.value or "") for s in settings if s.name in FOLDERS and not s.ignored_because]
    return list(pytorch.under(settings, pytorch.added_settings(folders)))


def _arguments(extension: _Extension) -> Iterator[Value]:
    """The extension's arguments as nvcc's words."""
    for key, flag in (("include_dirs", "-I"), ("define_macros", "-D"), ("undef_macros", "-U")):
        for item in items_of(extension.get(key) or [], key):
            inner = item.item if isinstance(item, Doubtful) else item
            parts = [inner]
            if isinstance(inner, list) and len(inner) == 2:  # a macro and its value
                parts = inner[:1] if inner[1] is None else [inner[0], "=", inner[1]]
            word = joined([flag, *parts], inner.code if isinstance(inner, Unknown) else key)
            yield replace(item, item=word) if isinstance(item, Doubtful) else word
    extra = extension.get("extra_compile_args") or []
    extra = extra.get("nvcc", []) if isinstance(extra, dict) else extra
    yield from items_of(extra, extra.name if isinstance(extra, Imported) else "extra_compile_args")
    if "**" in extension:
        yield extension["**"]


def _by_condition(items: Sequence[Value]) -> list[tuple[str | None, list[Value]]]:
    """Group the words, those that are certain first. A value's doubt extends to its flag."""
    phrases: list[tuple[str | None, list[Value]]] = []
    for item in items:
        condition, word = (
            (item.condition, item.item) if isinstance(item, Doubtful) else (None, item)
        )
        start = word.prefix if isinstance(word, Unknown) else str(word)
        if not phrases or start[:1] in ("", "-"):
            phrases.append((condition, [word]))
        elif len((last := phrases[-1])[1]) == 1:
            phrases[-1] = (condition or last[0], [*last[1], word])
        else:  # the value that the flag has in another branch
            phrases.append((condition, [last[1][0], word] if condition else [word]))
    groups: dict[str | None, list[Value]] = {None: []}
    for condition, words in phrases:
        groups.setdefault(condition, []).extend(words)
    return list(groups.items())


def _as_far_as_read(setting: Setting, condition: str | None, unread: Sequence[str]) -> Setting:
    is_harmless = setting.name in FOLDERS or (setting.ignored_because and not setting.is_lost)
    if match := _UNREAD.search(setting.text):
        start = "-I" if setting.name in FOLDERS else setting.text[: match.start()].removesuffix("-")
        name = f"{start}`{shortened(unread[int(match[1])], 60)}`"
        reason = "it cannot be read without running the script"
        return Setting(name, None, NAME, reason, is_lost=not is_harmless)
    if condition is None or is_harmless:
        return setting
    if setting.name == GENCODE and not setting.ignored_because:
        return replace(setting, condition=shortened(condition, 60))
    return setting.lost(f"it depends on `{shortened(condition, 60)}`")
