"""`make screenshots`: drives the demo by its keys, and saves the README's pictures."""

import asyncio
import os
import re
import sys
import tempfile
from pathlib import Path

from tui.app import GpuLens
from tui.demo import Demo
from tui.engine.project.options import Options
from tui.engine.workspace.settings import Settings

# Each goes on from the one before.
KEYS = {
    "trace": [],
    "code": ["enter"],
    "findings": ["1"],
    "fix": ["t", "r"],
    "compare": ["w", "r", "7"],
}


async def take(folder: Path) -> None:
    demo = Demo()
    app = GpuLens(demo.paths, Options("sm_90"), settings=Settings("dark", False), demo=demo)
    async with app.run_test(size=(120, 30)) as pilot:

        async def settle() -> None:
            await pilot.pause(0.2)
            while any(not each.is_finished for each in app.workers):
                await pilot.pause(0.2)

        await settle()
        for name, keys in KEYS.items():
            for key in keys:
                await pilot.press(key)
                await settle()
            # The picture must not fetch a font from the web.
            picture = re.sub(r"@font-face \{.*?\}", "", app.export_screenshot(), flags=re.DOTALL)
            picture = picture.replace("Fira Code,", "DejaVu Sans Mono, Menlo, Consolas,")
            picture = picture.replace("<svg ", '<svg xml:space="preserve" ', 1)
            (folder / f"{name}.svg").write_text(picture, encoding="utf-8")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as state:
        os.environ["XDG_STATE_HOME"] = state  # or the samples would join the recent files
        asyncio.run(take(Path(sys.argv[1])))
