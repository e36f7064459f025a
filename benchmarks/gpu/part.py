"""`python -m benchmarks.gpu.part MODULE NAME FOLDER`: one part, which yields a line per verdict."""

import json
import subprocess
import sys
import time
from collections.abc import Iterator
from functools import cached_property
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple

from benchmarks.result import Result
from tui.engine.devices.gpu_choice import find_gpu
from tui.engine.model.architecture import Gpu

Verdicts = Iterator[Result | str]


class Done(NamedTuple):
    status: int
    output: str
    seconds: float
    verdict: str

    @property
    def cases(self) -> dict[str, Any]:
        return {case["name"]: case for case in json.loads(self.output or "{}").get("cases", ())}


def verdict(is_met: object, text: str) -> str:
    return f"{'met   ' if is_met else 'MISSED'} {' '.join(text.split())}"


class Part:
    def __init__(self, name: str, folder: Path) -> None:
        self.name, self.scratch = name, folder
        self.raw, self.demo = folder / "raw", folder / "demo"  # which are packed and kept

    @cached_property
    def gpu(self) -> Gpu:
        return find_gpu("cuda")

    def run(self, *words: object, label: str = "", status: int = 0, is_logged: bool = True) -> Done:
        """Run a program, and keep all that it prints."""
        command, began = [*map(str, words)], time.monotonic()
        with (self.raw / f"{self.name}.txt").open("a") as log:
            print(f"$ {' '.join(command)}", file=log, flush=True)
            done = subprocess.run(
                command, stdout=subprocess.PIPE, stderr=log, text=True, errors="replace"
            )
            print(f"{done.stdout if is_logged else ''}exit status {done.returncode}\n", file=log)
        line = label or " ".join(Path(word).name if word[:1] == "/" else word for word in command)
        said = verdict(done.returncode == status, f"{line}: exit status {done.returncode}")
        return Done(done.returncode, done.stdout, time.monotonic() - began, said)

    def gpulens(self, *words: object, status: int = 0) -> Done:
        shown = (word.name if isinstance(word, Path) else str(word) for word in words)
        label = " ".join(["gpulens", *shown])
        return self.run(sys.executable, "-m", "tui", *words, label=label, status=status)

    def on_gpu(self, command: str, *words: object, status: int = 0) -> Done:
        """Run `run`, `test` or `tune`, for its JSON."""
        device = f"--device={self.gpu.address}"
        return self.gpulens(command, *words, device, "--format=json", status=status)


if __name__ == "__main__":
    module, name, folder = sys.argv[1:]
    for line in getattr(import_module(f"benchmarks.gpu.{module}"), name)(Part(name, Path(folder))):
        print(line)
