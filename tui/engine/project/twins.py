"""The two trees of a comparison, of which one may lack the settings that the other has."""

import os
from pathlib import Path
from typing import NamedTuple

from tui.engine.base.files import real_path


class Twin(NamedTuple):
    """The root of the side that is being opened, and that of the other side."""

    own: Path
    other: Path
    is_copy: bool = False  # of the other at an earlier revision, so every path into that moves

    @staticmethod
    def between(own: Path, other: Path) -> "Twin":
        """Find the roots: `old` and `new`, for old/src/k.cu and new/src/k.cu."""
        own, other = real_path(own), real_path(other)
        while own.name and own.name == other.name:
            own, other = own.parent, other.parent
        return Twin(own, other)

    @property
    def reversed(self) -> "Twin":
        return Twin(self.other, self.own)

    def counterpart(self, path: Path) -> Path:
        """Give the same place on the other side. One outside this side is shared by both."""
        path = real_path(path)
        return self.other / path.relative_to(self.own) if path.is_relative_to(self.own) else path

    def adopted(self, path: Path) -> Path:
        """Give this side's version of a path of the other, if there is one."""
        is_own = real_path(path).is_relative_to(self.own) and self.own.is_relative_to(self.other)
        if is_own or not real_path(path).is_relative_to(self.other):
            return path
        own = self.reversed.counterpart(path)
        return real_path(own) if self.is_copy or os.path.exists(own) else path
