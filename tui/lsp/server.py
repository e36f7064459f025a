"""Compiles a source when it is opened or saved, and answers the editor from the result."""

import asyncio
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from lsprotocol import types
from pygls.lsp.server import LanguageServer
from pygls.uris import to_fs_path

from tui import __version__
from tui.engine.base.errors import Cancelled
from tui.engine.base.files import has_changed
from tui.engine.base.jobs import Job
from tui.engine.project.options import Options
from tui.engine.workspace.watcher import Watcher
from tui.lsp.results import Compiled

_SUFFIXES = (".cu", ".cuh")


def _path(uri: str) -> Path:
    return Path(to_fs_path(uri) or "")


class Server(LanguageServer):
    def __init__(self, options: Options) -> None:
        super().__init__("gpulens", __version__)
        self._options = options
        self._compiled: dict[Path, Compiled] = {}
        self._jobs: dict[Path, Job] = {}
        self._uris: dict[Path, str] = {}  # as the editor spells them
        self._published: set[Path] = set()
        self._watcher: Watcher | None = None
        self._refreshes: set[asyncio.Task[None]] = set()
        handlers: dict[str, Callable[..., object]] = {
            types.TEXT_DOCUMENT_DID_OPEN: self._saved,
            types.TEXT_DOCUMENT_DID_SAVE: self._saved,
            types.TEXT_DOCUMENT_DID_CLOSE: self._closed,
            types.TEXT_DOCUMENT_DID_CHANGE: self._look,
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

    async def _saved(
        self, params: types.DidOpenTextDocumentParams | types.DidSaveTextDocumentParams
    ) -> None:
        path = _path(params.text_document.uri)
        self._uris[path] = params.text_document.uri
        outdated = self._outdated()
        # A header is seen through the sources that include it, if one is open.
        is_included = any(e.includes(path) for e in self._compiled.values())
        is_own = path.suffix.lower() in _SUFFIXES and (path in self._compiled or not is_included)
        await asyncio.gather(*map(self._compile, outdated | {path} if is_own else outdated))

    def _outdated(self) -> set[Path]:
        return {each.path for each in self._compiled.values() if has_changed(each.stamps)}

    def _refresh(self) -> None:
        """Pick up changes that the editor does not tell of, such as a checkout's."""
        for path in self._outdated() - self._jobs.keys():  # a compile looks again when it ends
            self._refreshes.add(task := asyncio.create_task(self._compile(path)))
            task.add_done_callback(self._refreshes.discard)

    def _look(self, params: object = None) -> None:
        if self._watcher:
            self._watcher.look()

    def _watch(self) -> None:
        if self._watcher is None:
            self._watcher = Watcher(
                partial(asyncio.get_running_loop().call_soon_threadsafe, self._refresh)
            )
        self._watcher.follow([each.stamps for each in self._compiled.values()])

    async def _compile(self, path: Path) -> None:
        self._jobs.get(path, Job()).cancel()
        job = self._jobs[path] = Job()
        try:
            compiled = await asyncio.to_thread(job.run, partial(Compiled.of, path, self._options))
        except Cancelled:
            return
        if not job.is_cancelled:
            self._compiled[path] = compiled.after(self._compiled.get(path))
            del self._jobs[path]
            self._publish(path)
            self._watch()

    def _closed(self, params: types.DidCloseTextDocumentParams) -> None:
        path = _path(params.text_document.uri)
        self._jobs.pop(path, Job()).cancel()
        if self._compiled.pop(path, None):
            self._watch()
        self._publish(path)

    def _publish(self, changed: Path) -> None:
        found: dict[Path, list[types.Diagnostic]] = {e: [] for e in (*self._published, changed)}
        for compiled in self._compiled.values():
            for path, own in compiled.diagnostics().items():
                found[path] = found.get(path, []) + [e for e in own if e not in found.get(path, [])]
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

    def _hover(self, params: types.HoverParams) -> types.Hover | None:
        self._look()
        path, line = _path(params.text_document.uri), params.position.line + 1
        parts = [text for each in self._compiled.values() for text in each.hovers(path, line)]
        text = "\n\n---\n\n".join(list(dict.fromkeys(parts))[:4])
        return types.Hover(types.MarkupContent(types.MarkupKind.Markdown, text)) if text else None

    def _lenses(self, params: types.CodeLensParams) -> list[types.CodeLens]:
        self._look()
        path = _path(params.text_document.uri)
        return [lens for each in self._compiled.values() for lens in each.lenses(path)]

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
