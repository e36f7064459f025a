"""Textual's driver, made fit for a remote terminal.

Its own wakes ten times a second, loses an Escape that has a key close behind it, ends the app on a
byte that is not UTF-8, and spins if the terminal goes with no hang-up signal.
"""

import os
import re
import select
import signal
from codecs import getincrementaldecoder
from collections.abc import Iterator
from contextlib import suppress
from threading import Event
from typing import Any

from textual._xterm_parser import XTermParser
from textual.drivers.linux_driver import LinuxDriver
from textual.events import Key
from textual.message import Message

_TICK_S = 0.06
_TICKS_AFTER_INPUT = 8  # for the parser to give up on a sequence that never ends
_ESCAPE_KEY = "\x1b[27u"  # kitty's spelling, which no other key begins with
# Alt with b, f or Backspace edits by words in a field.
_LONE_ESCAPE = re.compile(r"\x1b(?=[^\[Obf\x7f])")


class _Stop(Event):
    """An event that `select` can wait for."""

    def __init__(self) -> None:
        super().__init__()
        self.readable, self._writable = os.pipe()

    def set(self) -> None:
        super().set()
        os.write(self._writable, b".")


class _Screen:
    """Drops what is written once the terminal has gone, or Textual's writer would die and block."""

    def write(self, text: str) -> None:
        data = memoryview(text.encode(errors="replace"))
        with suppress(OSError):
            while data:
                data = data[os.write(self.fileno(), data) :]

    def flush(self) -> None:
        pass

    def fileno(self) -> int:
        return 1


def _messages(parser: XTermParser, text: str) -> Iterator[Message]:
    for number, part in enumerate(text.split(_ESCAPE_KEY)):
        if number:
            yield Key("escape", "\x1b")
        if part:
            yield from parser.feed(part)
    yield from parser.tick()


class Terminal(LinuxDriver):
    exit_event: _Stop

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self.exit_event = _Stop()
        self._file = _Screen()  # type: ignore[assignment]
        for ending in (signal.SIGHUP, signal.SIGTERM):
            signal.signal(ending, self._end)

    def _end(self, number: int, frame: object) -> None:
        """Exit as if by the quit key, so that the terminal is restored and children are stopped."""
        signal.signal(signal.SIGCONT, signal.SIG_IGN)  # a hang-up sends it too
        with suppress(RuntimeError):  # the app has ended already
            self._loop.call_soon_threadsafe(self._app.exit, None, 128 + number)

    def run_input_thread(self) -> None:
        parser, decoder = XTermParser(), getincrementaldecoder("utf-8")("replace")
        stop, ticks, held = self.exit_event, 0, ""
        while not stop.is_set():
            wait_s = _TICK_S if ticks else None
            ready, _, _ = select.select([self.fileno, stop.readable], [], [], wait_s)
            if stop.readable in ready:
                os.read(stop.readable, 1)
                continue
            if not ready:
                text, held, ticks = _ESCAPE_KEY if held else "", "", ticks - 1
            elif data := self._read():
                text = _LONE_ESCAPE.sub(_ESCAPE_KEY, held + decoder.decode(data))
                held, ticks = "\x1b" if text.endswith("\x1b") else "", _TICKS_AFTER_INPUT
                text = text.removesuffix(held)  # the rest of a sequence may be on its way
            else:
                os.kill(os.getpid(), signal.SIGHUP)
                return
            for message in _messages(parser, text):
                self.process_message(message)

    def _read(self) -> bytes:
        try:
            return os.read(self.fileno, 4096)
        except OSError:
            return b""
