"""Driving the app by keyboard, and reading its screen."""

import asyncio
import time
from contextlib import asynccontextmanager
from pathlib import Path

from tui.app import GpuLens
from tui.engine.project.options import Options


class User:
    def __init__(self, pilot):
        self.pilot, self.app = pilot, pilot.app

    @property
    def screen(self):
        return "\n".join(strip.text for strip in self.app.screen._compositor.render_strips())

    def cursor_row(self, pane):
        widget = self.app.screen.query_one(f"#{pane}")
        rows = (widget.render_line(y).text for y in range(widget.size.height))
        return next((row for row in rows if row.startswith("▸")), None)

    def marked_rows(self, pane):
        widget = self.app.screen.query_one(f"#{pane}")
        rows = (widget.render_line(y).text for y in range(widget.size.height))
        return [row for row in rows if row.startswith(("▸", "▎"))]

    async def press(self, *keys):
        for key in keys:
            await self.pilot.press(key)
            await self.settle()

    async def type(self, text):
        await self.pilot.press(*text)
        await self.settle()

    async def settle(self):
        await self.pilot.pause()
        while any(not worker.is_finished for worker in self.app.workers):
            await asyncio.sleep(0.02)
            await self.pilot.pause()

    async def sees(self, text):
        await self.waits_for(text)
        await self.settle()

    async def waits_for(self, text):
        """While work may still be going on."""
        deadline = time.monotonic() + 60  # only so that a failure ends
        while text not in self.screen:
            assert time.monotonic() < deadline, f"{text!r} is not in\n{self.screen}"
            await asyncio.sleep(0.05)


@asynccontextmanager
async def running(*paths, size=(80, 24), baseline=(), demo=None, **options):
    app = GpuLens([*map(Path, paths)], Options(**options), baseline, demo=demo)
    async with app.run_test(size=size) as pilot:
        user = User(pilot)
        await user.settle()
        await user.settle()
        yield user
