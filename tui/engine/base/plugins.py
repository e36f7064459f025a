"""Rules, readers and checks that other packages add through entry points."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from tui.engine.base.errors import Cancelled, InputError

if TYPE_CHECKING:
    from importlib.metadata import EntryPoint

KINDS = ("rules", "readers", "checks")
Result = TypeVar("Result")


@dataclass(eq=False)
class Plugin:
    kind: str
    entry: "EntryPoint"
    problem: str | None = None  # once it has broken, it is not called again

    @property
    def name(self) -> str:
        return self.entry.name

    @property
    def package(self) -> str:
        return f"{self.entry.dist.name} {self.entry.dist.version}" if self.entry.dist else ""

    @cached_property
    def function(self) -> Any:
        return self.guarded(self.entry.load)

    def guarded(self, work: Callable[[], Result]) -> Result | None:
        try:
            return None if self.problem else work()
        except Cancelled:
            raise
        except (Exception, SystemExit) as error:
            self.problem = self.problem or f"{type(error).__name__}: {error}"
            return None


@cache
def installed() -> list[Plugin]:
    from importlib.metadata import entry_points

    every = entry_points()
    return [Plugin(kind, each) for kind in KINDS for each in every.select(group=f"gpulens.{kind}")]


def working(kind: str) -> Iterator[Plugin]:
    return (
        each for each in installed() if each.kind == kind and each.function and not each.problem
    )


def broken(kind: str) -> list[Plugin]:
    return [each for each in installed() if each.kind == kind and each.problem]


def breakages() -> list[str]:
    """The errors of the plugins that have been used so far."""
    used = installed() if installed.cache_info().currsize else ()
    return [f"The plugin {e.name} ({e.package}) is skipped: {e.problem}" for e in used if e.problem]


def converted(path: Path) -> bytes | None:
    """A file that gpulens does not know, as one that it does."""

    def as_bytes(plugin: Plugin) -> bytes | None:
        content = plugin.function(path)
        return content.encode() if isinstance(content, str) else content and bytes(content)

    for plugin in working("readers"):
        if content := plugin.guarded(lambda plugin=plugin: as_bytes(plugin)):  # type: ignore[misc]
            return content
    return None


def run_check(name: str, values: Any, before: Mapping[str, Any], options: Mapping[str, Any]) -> str:
    """The check's complaint, if it has one. A case whose check has broken must not pass."""
    plugin = next(
        (each for each in installed() if (each.kind, each.name) == ("checks", name)), None
    )
    if plugin is None:
        raise InputError(f"No plugin has a check '{name}'. `gpulens plugins` lists them.")
    copies = {key: each.copy() for key, each in before.items()}
    complaint = plugin.guarded(lambda: plugin.function(values.copy(), copies, **options))
    if problem := plugin.problem:
        plugin.problem = None if plugin.function else problem  # other options may suit it
        raise InputError(f"The plugin {name} ({plugin.package}) broke: {problem}")
    return str(complaint or "")
