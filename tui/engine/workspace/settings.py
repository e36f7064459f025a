"""The user's own settings, which say how the app looks."""

from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

from tui.engine.base.errors import InputError, check_keys
from tui.engine.base.files import read_text
from tui.engine.base.glyphs import locale_lacks_unicode
from tui.engine.base.outputs import changing, store, store_folder

VERSION = 1


@dataclass(frozen=True)
class Settings:
    theme: str | None = None  # None leaves it to the terminal's colours
    ascii: bool | None = None  # None leaves it to the locale
    mouse: bool = True

    @property
    def is_ascii(self) -> bool:
        return locale_lacks_unicode() if self.ascii is None else self.ascii


def settings_file() -> Path:
    return store_folder("config") / "settings.toml"


def read_settings() -> Settings:
    try:
        text = read_text(settings_file())
    except OSError:
        return Settings()
    import tomli

    try:
        return _settings(tomli.loads(text))
    except (ValueError, RecursionError, InputError) as error:
        raise InputError(f"{settings_file()}: {error}") from error


def _settings(document: dict[str, Any]) -> Settings:
    if (version := document.pop("version", VERSION)) != VERSION:
        raise InputError(f"this gpulens reads version {VERSION}, not {version!r}.")
    check_keys(document, [each.name for each in fields(Settings)])
    for key, value in document.items():
        if not isinstance(value, str if key == "theme" else bool):
            wanted = "a name in quotes" if key == "theme" else "true or false"
            raise InputError(f"'{key}' must be {wanted}.")
    return Settings(**document)


def save_setting(key: str, value: str | bool) -> None:
    """The rest of the file stays as the user wrote it."""
    import tomlkit

    file = settings_file()
    try:
        with changing(file):
            document = tomlkit.parse(read_text(file) if file.exists() else f"version = {VERSION}\n")
            document[key] = value
            store(file, document.as_string())
    except (OSError, ValueError) as error:
        why = error.strerror if isinstance(error, OSError) else error
        raise InputError(f"It is not saved in {file}: {why}.") from error
