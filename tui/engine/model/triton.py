"""A Triton function compiled with one set of constexprs and options."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

OPTIONS = ("num_warps", "num_stages", "num_ctas", "maxnreg")
"""Given to a launch as constexprs are, and to `triton.Config` beside them."""
_SHORT = {"num_warps": "warps", "num_stages": "stages", "num_ctas": "CTAs"}


def short_names(names: Sequence[str]) -> list[str]:
    """Make BLOCK_SIZE_M and BLOCK_SIZE_N into M and N, as labels and tables have little room."""
    ends = [name.rpartition("_")[2] for name in names]
    return [
        end
        if name.startswith("BLOCK_") and len(end) < 3 and ends.count(end) == 1
        else _SHORT.get(name, name)
        for name, end in zip(names, ends, strict=True)
    ]


class Setting(NamedTuple):
    name: str
    text: str  # its value, as Python writes it

    def __str__(self) -> str:
        return f"{self.name}={self.text}"


class TritonParameter(NamedTuple):
    """One that is left in the machine code, which a constexpr or an argument of 1 is not."""

    name: str | None
    type: str  # as in C


@dataclass(frozen=True)
class Variant:
    function: str
    settings: tuple[Setting, ...]  # its constexprs, as far as they are known, and then its options
    num_warps: int
    num_stages: int | None
    num_ctas: int = 1
    tensor_memory_columns: int = 0
    scratch_bytes: int = 0  # of global memory for each program, as tensor descriptors need
    is_cooperative: bool = False
    parameters: tuple[TritonParameter, ...] = ()
    names: tuple[str, ...] = ()  # of all that a launch can give it: parameters in order, options
    arguments: tuple[Setting, ...] = ()  # those that are no constexprs, as --arg takes them
    tuned: tuple[str, ...] = ()  # the settings that an autotune list or a sweep chose
    operators: tuple[str, ...] = ()  # that Inductor fused into it
    is_generated: bool = False  # by Inductor, so its text is not the user's to change
    is_stale: bool = False  # a cache's entry, older than its source
    ttgir: str = field(default="", repr=False)

    @property
    def tuned_settings(self) -> tuple[Setting, ...]:
        return tuple(setting for setting in self.settings if setting.name in self.tuned)

    @property
    def family(self) -> object:
        """What the configurations of one launch have in common."""
        fixed = tuple(setting for setting in self.settings if setting.name not in self.tuned)
        return self.function, fixed, self.arguments
