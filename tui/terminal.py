"""Reading the terminal, in place of Textual's way.

That wakes ten times a second, ends the app on a byte that is not UTF-8, and spins once the
terminal has gone without a hang-up signal, as it does under nohup.
"""

import os
import select
import signal
from codecs import getincrementaldecoder
from threading import Event
from typing import Any

from textual._xterm_parser import XTermParser
from textual.drivers.linux_driver import LinuxDriver
from textual.message import Message

_TICK_S = 0.02
_TICKS_AFTER_INPUT = 25  # longer than a lone Escape waits to be told from a sequence


class _Stop(Event):
    """An event that `select` can wait for."""

    def __init__(self) -> None:
        super().__init__()
        self.readable, self._writable = os.pipe()

    def set(self) -> None:
        super().set()
        os.write(self._writable, b".")


class Terminal(LinuxDriver):
    exit_event: _Stop

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self.exit_event = _Stop()

    def run_input_thread(self) -> None:
        parser, decoder = XTermParser(), getincrementaldecoder("utf-8")("replace")
        stop, ticks = self.exit_event, 0
        while not stop.is_set():
            ready, _, _ = select.select(
                [self.fileno, stop.readable], [], [], _TICK_S if ticks else None
            )
            ticks, messages = max(ticks - 1, 0), list[Message]()
            if stop.readable in ready:
                os.read(stop.readable, 1)
            elif ready and (data := self._read()):
                ticks = _TICKS_AFTER_INPUT
                if text := decoder.decode(data):
                    messages += parser.feed(text)
            elif ready:
                os.kill(os.getpid(), signal.SIGHUP)
                return
            for message in (*messages, *parser.tick()):
                self.process_message(message)

    def _read(self) -> bytes:
        try:
            return os.read(self.fileno, 4096)
        except OSError:
            return b""
