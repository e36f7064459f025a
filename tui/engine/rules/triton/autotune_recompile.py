"""A constexpr in an autotune key that only bounds masks and loops."""

from collections.abc import Iterator

from tui.engine.base.words import listed
from tui.engine.model import Location
from tui.engine.python.uses import autotune_key, only_bounds
from tui.engine.rules.subject import Observation, Rule, Subject
from tui.engine.rules.triton.ir import ir_of


def check(subject: Subject) -> Iterator[Observation]:
    ir = ir_of(subject)
    if not (ir.functions and ir.head and (found := autotune_key(ir.functions[0]))):
        return
    (function, helpers), (line, key) = ir.functions, found
    names = [n for n in key if n in function.constexprs and only_bounds(n, function, helpers)]
    if spelled := listed(f"`{name}`" for name in names):
        yield Observation(
            [0],
            f"Each new value of {spelled} compiles and times every configuration again",
            "It is a constexpr and in the autotune key, and it only bounds masks or loops, or is a "
            "pitch: it sizes no tensor. With a size that varies, such as a sequence's length, "
            "each step can wait for the compiler.",
            "Drop its `tl.constexpr`. To stop the timing too, key on a bucket of it, such as "
            "`triton.next_power_of_2(n)`, passed as an argument of its own.",
            loop_depth=0,
            locations=(Location(ir.head.file, line),),
            is_of_kernel=True,
        )


RULE = Rule("autotune-recompile", check)
