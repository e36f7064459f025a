"""Which Python files the server may load. Opening one in an editor is no consent to run it."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from lsprotocol import types
from pygls.exceptions import JsonRpcException
from pygls.lsp.server import LanguageServer

from tui.engine.base.files import real_path
from tui.engine.readers.triton.source import defines_kernels

LOAD, LEAVE = "Load it", "Not now"


class Consent:
    def __init__(self, server: LanguageServer, places: Sequence[Path]) -> None:
        self._server, self._places = server, [*map(real_path, places)]
        self._asked: set[Path] = set()  # each once, unless it is closed and opened again

    def is_given(self, path: Path) -> bool:
        return any(map(real_path(path).is_relative_to, self._places))

    def forget_refusal(self, path: Path) -> None:
        self._asked.discard(path)

    async def ask(self, path: Path) -> bool:
        """Ask about a file that defines kernels. An editor that cannot ask has said no."""
        if self.is_given(path) or path in self._asked:
            return self.is_given(path)
        self._asked.add(path)
        question = types.ShowMessageRequestParams(
            types.MessageType.Info,
            f"gpulens can compile the Triton kernels of {path.name}. That runs its imports and "
            "its kernels' constants, now and at each save.",
            [types.MessageActionItem(LOAD), types.MessageActionItem(LEAVE)],
        )
        with suppress(JsonRpcException):
            answer = await self._server.window_show_message_request_async(question)
            if answer and answer.title == LOAD:
                self._places.append(real_path(path))
        return self.is_given(path)


def is_triton_file(path: Path) -> bool:
    with suppress(OSError):
        return path.suffix.lower() == ".py" and path.is_file() and defines_kernels(path)
    return False
