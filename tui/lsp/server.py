"""Compiles a source when it is opened or saved, and answers the editor from the result."""

import asyncio
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TypeVar

from attrs import evolve
from lsprotocol import types
from pygls.lsp.server import LanguageServer
from pygls.uris import to_fs_path

from tui import __version__
from tui.engine.base.errors import Cancelled, InputError
from tui.engine.base.files import has_changed
from tui.engine.base.jobs import Job
from tui.engine.base.user_files import text_in
from tui.engine.project.options import Options
from tui.engine.readers.cuda_source import CPP_SUFFIXES, LIMIT
from tui.engine.workspace.watcher import Watcher
from tui.lsp.consent import Consent, is_triton_file
from tui.lsp.line_map import lines_of, shown_lines
from tui.lsp.results import Compiled

_SUFFIXES = (".cu", ".cuh", ".hip")
Ranged = TypeVar("Ranged", types.Diagnostic, types.CodeLens)


def _path(uri: str) -> Path:
    return Path(to_fs_path(uri) or "")


def _is_device_source(path: Path) -> bool:
    """HIP's kernels are often in plain C++ files."""
    if path.suffix.lower() not in CPP_SUFFIXES or path.suffix.lower() in _SUFFIXES:
        return path.suffix.lower() in _SUFFIXES
    try:
        text = text_in(path, LIMIT)
    except (InputError, OSError):
        return False
    return "hip/hip_" in text and ("__global__" in text or path.name.endswith(".hip.cpp"))


class Server(LanguageServer):
    def __init__(self, options: Options, allowed: Sequence[Path] = ()) -> None:
        super().__init__("gpulens", __version__)
        self._options, self._consent = options, Consent(self, allowed)
        self._compiled: dict[Path, Compiled] = {}
        self._jobs: dict[Path, Job] = {}
        self._uris: dict[Path, str] = {}  # as the editor spells them
        self._open: set[Path] = set()
        self._edited: set[Path] = set()  # since they were opened or saved
        self._published: set[Path] = set()
        self._watcher: Watcher | None = None
        self._refreshes: set[asyncio.Task[None]] = set()
        self.was_shut_down = False
        handlers: dict[str, Callable[..., object]] = {
            types.SHUTDOWN: self._shut_down,
            types.TEXT_DOCUMENT_DID_OPEN: self._saved,
            types.TEXT_DOCUMENT_DID_SAVE: self._saved,
            types.TEXT_DOCUMENT_DID_CLOSE: self._closed,
            types.TEXT_DOCUMENT_DID_CHANGE: self._changed,
            types.TEXT_DOCUMENT_HOVER: self._hover,
            types.TEXT_DOCUMENT_CODE_LENS: self._lenses,
            types.TEXT_DOCUMENT_CODE_ACTION: self._actions,
        }
        for method, handler in handlers.items():
            self.feature(method)(partial(handler))  # pygls sets attributes, which a method refuses

    def stop_compiling(self) -> None:
        for job in self._jobs.values():
            job.cancel()
        if self._watcher:
            self._watcher.stop()

    def _shut_down(self, params: object = None) -> None:
        self.was_shut_down = True
        self.stop_compiling()

    async def _saved(
        self, params: types.DidOpenTextDocumentParams | types.DidSaveTextDocumentParams
    ) -> None:
        path = _path(params.text_document.uri)
        if not params.text_document.uri.startswith("file:"):  # as an untitled buffer's
            return
        self._uris[path] = params.text_document.uri
        self._open.add(path)
        self._edited.discard(path)
        outdated = self._outdated()
        # A header is seen through the sources that include it, if one is open.
        is_included = any(e.includes(path) for e in self._compiled.values())
        is_own = _is_device_source(path) and (path in self._compiled or not is_included)
        await asyncio.gather(*map(self._compile, outdated | {path} if is_own else outdated))
        if path not in outdated and await self._may_load(path):
            await self._compile(path)

    async def _may_load(self, path: Path) -> bool:
        is_allowed = await asyncio.to_thread(is_triton_file, path) and await self._consent.ask(path)
        return is_allowed and path in self._open  # as it may be closed before the user answers

    def _changed(self, params: types.DidChangeTextDocumentParams) -> None:
        self._edited.add(_path(params.text_document.uri))
        self._look()

    def _outdated(self) -> set[Path]:
        return {each.path for each in self._compiled.values() if has_changed(each.stamps)}

    def _refresh(self) -> None:
        """Pick up changes that the editor does not tell of, such as a checkout's."""
        for path in self._outdated() - self._jobs.keys():  # a compile looks again when it ends
            self._refreshes.add(task := asyncio.create_task(self._compile(path)))
            task.add_done_callback(self._refreshes.discard)

    def _look(self) -> None:
        if self._watcher:
            self._watcher.look()

    def _watch(self) -> None:
        if self._watcher is None:
            self._watcher = Watcher(partial(self._wake, asyncio.get_running_loop()))
        self._watcher.follow([each.stamps for each in self._compiled.values()])

    def _wake(self, loop: asyncio.AbstractEventLoop) -> None:
        with suppress(RuntimeError):  # the server has ended
            loop.call_soon_threadsafe(self._refresh)

    async def _compile(self, path: Path) -> None:
        self._jobs.get(path, Job()).cancel()
        job = self._jobs[path] = Job()
        options = self._options
        if self._consent.is_given(path):
            options = replace(options, triton=options.triton.allowing(path))
        try:
            compiled = await asyncio.to_thread(job.run, partial(Compiled.of, path, options))
        except Cancelled:
            return
        except asyncio.CancelledError:  # the server is ending, and would wait for the thread
            job.cancel()
            raise
        if not job.is_cancelled:
            self._compiled[path] = compiled.after(self._compiled.get(path))
            del self._jobs[path]
            self._publish(path)
            self._watch()

    def _closed(self, params: types.DidCloseTextDocumentParams) -> None:
        path = _path(params.text_document.uri)
        self._open.discard(path)
        self._consent.forget_refusal(path)
        self._jobs.pop(path, Job()).cancel()
        if self._compiled.pop(path, None):
            self._watch()
        self._publish(path)

    def _publish(self, changed: Path) -> None:
        found: dict[Path, list[types.Diagnostic]] = {e: [] for e in (*self._published, changed)}
        for compiled in self._compiled.values():
            for path, own in compiled.diagnostics().items():
                text, shown = self._texts(compiled, path)
                # An editor loads a file that has changed on disk, unless it has edits of its own.
                moved = self._moved(own, text, shown if path in self._edited else text)
                earlier = found.setdefault(path, [])
                earlier += [new for new in moved if new not in earlier]
        self._published = {path for path, own in found.items() if own}
        for path, own in found.items():
            self.text_document_publish_diagnostics(
                types.PublishDiagnosticsParams(self._uri(path), own)
            )
        workspace = self.client_capabilities.workspace
        if workspace and workspace.code_lens and workspace.code_lens.refresh_support:
            self.workspace_code_lens_refresh(None)

    def _uri(self, path: Path) -> str:
        return self._uris.get(path) or path.absolute().as_uri()

    def _texts(self, compiled: Compiled, path: Path) -> tuple[str, str]:
        """A file's text as it was compiled, and as the editor has it now."""
        text, document = compiled.texts.get(path), self.workspace.get_text_document(self._uri(path))
        shown = (text or "") if document.version is None else document.source
        return shown if text is None else text, shown

    def _moved(self, items: Iterable[Ranged], text: str, shown: str) -> Iterator[Ranged]:
        """Put each on the text of its line in the editor, and drop those of edited lines."""
        places, lines = shown_lines(text, shown), lines_of(shown)
        units = self.workspace.position_codec.client_num_units  # of the encoding agreed on
        last = len(lines_of(text)) - 1
        for item in items:
            if (number := places.get(min(item.range.start.line, last))) is not None:
                line = lines[number]
                start = types.Position(number, units(line) - units(line.lstrip()))
                yield evolve(item, range=types.Range(start, types.Position(number, units(line))))

    def _hover(self, params: types.HoverParams) -> types.Hover | None:
        self._look()
        path, parts = _path(params.text_document.uri), list[str]()
        for compiled in self._compiled.values():
            for was, now in shown_lines(*self._texts(compiled, path)).items():
                if now == params.position.line:
                    parts += compiled.hovers(path, was + 1)
        text = "\n\n---\n\n".join(list(dict.fromkeys(parts))[:4])
        return types.Hover(types.MarkupContent(types.MarkupKind.Markdown, text)) if text else None

    def _lenses(self, params: types.CodeLensParams) -> list[types.CodeLens]:
        self._look()
        path = _path(params.text_document.uri)
        return [
            lens
            for compiled in self._compiled.values()
            for lens in self._moved(compiled.lenses(path), *self._texts(compiled, path))
        ]

    def _actions(self, params: types.CodeActionParams) -> list[types.CodeAction]:
        return list({each.title: each for each in self._fixes(params)}.values())

    def _fixes(self, params: types.CodeActionParams) -> Iterator[types.CodeAction]:
        """Offer none for a file with unsaved edits, whose lines may have moved."""
        first, last = params.range.start.line + 1, params.range.end.line + 1
        for compiled in self._compiled.values():
            for title, path, text, changes in compiled.actions(
                _path(params.text_document.uri), first, last
            ):
                shown = self.workspace.get_text_document(uri := self._uri(path))
                if shown.version is None or shown.source.splitlines() == text.splitlines():
                    edit = types.WorkspaceEdit({uri: changes})
                    yield types.CodeAction(title, types.CodeActionKind.QuickFix, edit=edit)
