"""The CPU's inner loops, written as LLVM IR for the widest vectors that this host has.

No optimiser runs on them, only the code generator, so each load and operation stays as written.
Every loop is `loop(first, second, bytes, trials, one) -> checksum`:

- read adds up `first`. With no operations it adds the bits as integers, which no CPU does more
  slowly than it loads them.
- update adds to each element of `first`, in place.
- copy does the same from `first` to `second`, and back again in the next trial.
"""

import ctypes
import time
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from typing import Any

VECTORS_PER_STEP = 24
_PARAMETERS = "ptr %first, ptr %second, i64 %bytes, i64 %trials, double %one"


@dataclass(frozen=True)
class VectorUnit:
    name: str
    width: int  # in bytes
    chains: int  # more than the FMA pipes times their latency, and fewer than the registers

    @property
    def step_bytes(self) -> int:
        return self.width * VECTORS_PER_STEP


AVX512 = VectorUnit("AVX-512", 64, 24)
AVX2 = VectorUnit("AVX2", 32, 12)
NEON = VectorUnit("NEON", 16, 24)
PLAIN = VectorUnit("128-bit vectors", 16, 12)


@dataclass(frozen=True)
class Loop:
    pattern: str
    element_bytes: int
    operations: int
    streams: int = 1  # places that it reads at once, which keeps more prefetchers busy
    bypasses_cache: bool = False  # a plain store first reads the line that it overwrites


@cache
def _llvm() -> Any:
    from llvmlite import binding

    binding.initialize_native_target()
    binding.initialize_native_asmprinter()
    return binding


@cache
def host_unit() -> VectorUnit:
    if _llvm().get_process_triple().startswith(("aarch64", "arm64")):
        return NEON
    features = _llvm().get_host_cpu_features()
    if features.get("avx512f"):
        return AVX512
    return AVX2 if features.get("avx2") and features.get("fma") else PLAIN


class _Writer:
    def __init__(self, loop: Loop, unit: VectorUnit) -> None:
        self.loop, self.unit = loop, unit
        self.lanes = unit.width // loop.element_bytes
        self.scalar = "double" if loop.element_bytes == 8 else "float"
        self.vector = f"<{self.lanes} x {self.scalar}>"
        self.integers = f"<{self.lanes} x i32>"
        if not loop.operations:
            self.lanes = unit.width // 4
            self.vector = self.integers = f"<{self.lanes} x i32>"
        self.fma = f"@llvm.fmuladd.v{self.lanes}f{8 * loop.element_bytes}"
        self.lines: list[str] = []

    def value(self, instruction: str) -> str:
        name = f"%v{len(self.lines)}"
        self.lines.append(f"{name} = {instruction}")
        return name

    def address(self, base: str, index: int) -> str:
        """Address one of a step's vectors. A stream's vectors lie side by side."""
        stream, place = divmod(index, VECTORS_PER_STEP // self.loop.streams)
        start = self.value(f"mul i64 %length, {stream}")
        row = self.value(f"getelementptr i8, ptr {base}, i64 {start}")
        return self.value(f"getelementptr i8, ptr {row}, i64 {place * self.unit.width}")

    def load(self, index: int) -> str:
        address = self.address("%source", index)
        return self.value(f"load {self.vector}, ptr {address}, align {self.unit.width}")

    def multiply_add(self, factor: str, addend: str) -> str:
        kind = self.vector
        return self.value(f"call {kind} {self.fma}({kind} {factor}, {kind} %ones, {kind} {addend})")

    def read_step(self, sums: list[str]) -> list[str]:
        """Successive operations go to different sums, so that none waits for another."""
        turn, (multiply_adds, adds) = 0, divmod(self.loop.operations, 2)
        for index in range(VECTORS_PER_STEP):
            loaded = self.load(index)
            for number in range(max(multiply_adds + adds, 1)):
                chain, turn = turn % len(sums), turn + 1
                if number < multiply_adds:
                    sums[chain] = self.multiply_add(loaded, sums[chain])
                else:
                    add = "fadd" if adds else "add"
                    sums[chain] = self.value(f"{add} {self.vector} {sums[chain]}, {loaded}")
        return sums

    def write_step(self) -> None:
        """Each element is a chain, so as many are held at once as there are registers for."""
        multiply_adds, adds = divmod(self.loop.operations, 2)
        hint = ", !nontemporal !0" if self.loop.bypasses_cache else ""
        for start in range(0, VECTORS_PER_STEP, self.unit.chains):
            held = [self.load(start + index) for index in range(self.unit.chains)]
            for _ in range(multiply_adds):
                held = [self.multiply_add(each, "%ones") for each in held]
            if adds:
                held = [self.value(f"fadd {self.vector} {each}, %ones") for each in held]
            for index, each in enumerate(held, start):
                place = f"ptr {self.address('%target', index)}, align {self.unit.width}"
                self.lines.append(f"store {self.vector} {each}, {place}{hint}")

    def total(self, sums: list[str]) -> str:
        """Take the sums as integers after each trial, while the floats are still exact."""
        total = "%total"
        for each in sums:
            if self.loop.operations:
                each = self.value(f"fptosi {self.vector} {each} to {self.integers}")
            total = self.value(f"add {self.integers} {total}, {each}")
        return total

    def _constants(self) -> Iterator[str]:
        yield f"%length = udiv i64 %bytes, {self.loop.streams}"
        if self.loop.operations:
            cast = "bitcast" if self.scalar == "double" else "fptrunc"
            yield f"%unit = {cast} double %one to {self.scalar}"
            yield f"%lane = insertelement {self.vector} poison, {self.scalar} %unit, i32 0"
            yield (
                f"%ones = shufflevector {self.vector} %lane, {self.vector} poison, "
                f"{self.integers} zeroinitializer"
            )

    def text(self) -> str:
        loop, kind, integers = self.loop, self.vector, self.integers
        chains = self.unit.chains if loop.operations else 4  # an integer add takes one cycle
        sums = [f"%sum{chain}" for chain in range(chains * (loop.pattern == "read"))]
        if sums:
            later = self.read_step(list(sums))
        else:
            later = []
            self.write_step()
        step = len(self.lines)
        total = self.total(later)
        there, back = ("%to", "%from") if loop.pattern == "copy" else ("%from", "%to")
        stride = self.unit.step_bytes // loop.streams
        lines = [
            f"define i32 @loop({_PARAMETERS}) #0 {{",
            "entry:",
            *self._constants(),
            "br label %trial",
            "trial:",
            "%left = phi i64 [%trials, %entry], [%fewer, %tally]",
            f"%from = phi ptr [%first, %entry], [{there}, %tally]",
            f"%to = phi ptr [%second, %entry], [{back}, %tally]",
            f"%total = phi {integers} [zeroinitializer, %entry], [{total}, %tally]",
            "%end = getelementptr i8, ptr %from, i64 %length",
            "br label %step",
            "step:",
            "%source = phi ptr [%from, %trial], [%next, %step]",
            f"%target = phi ptr [{there}, %trial], [%onward, %step]",
            *(
                f"{name} = phi {kind} [zeroinitializer, %trial], [{after}, %step]"
                for name, after in zip(sums, later, strict=True)
            ),
            *self.lines[:step],
            f"%next = getelementptr i8, ptr %source, i64 {stride}",
            f"%onward = getelementptr i8, ptr %target, i64 {stride}",
            "%swept = icmp eq ptr %next, %end",
            "br i1 %swept, label %tally, label %step",
            "tally:",
            *self.lines[step:],
            "%fewer = sub i64 %left, 1",
            "%finished = icmp eq i64 %fewer, 0",
            "br i1 %finished, label %exit, label %trial",
            "exit:",
            "fence seq_cst",  # stores that bypass the cache are done before the clock is read
            f"%checksum = call i32 @llvm.vector.reduce.add.v{self.lanes}i32({integers} {total})",
            "ret i32 %checksum",
            "}",
            f"declare i32 @llvm.vector.reduce.add.v{self.lanes}i32({integers})",
            f"declare {kind} {self.fma}({kind}, {kind}, {kind})" if loop.operations else "",
            # Or LLVM halves 512-bit vectors on CPUs that slow their clock for them.
            'attributes #0 = { nounwind "min-legal-vector-width"="512" }',
            "!0 = !{i32 1}",
        ]
        return "\n".join(lines)


def loop_text(loop: Loop, unit: VectorUnit) -> str:
    return _Writer(loop, unit).text()


# Waiting and timing are native too: woken in Python, threads would start one by one, each as it
# got the GIL. A null loop only waits.
_TOGETHER = f"""
declare i32 @sched_yield()
declare i32 @clock_gettime(i32, ptr)
define i32 @together(ptr %arrived, i64 %everyone, ptr %times, ptr %loop, {_PARAMETERS}) {{
entry:
  %before = atomicrmw add ptr %arrived, i64 1 seq_cst
  br label %wait
wait:
  %count = load atomic i64, ptr %arrived acquire, align 8
  %complete = icmp uge i64 %count, %everyone
  br i1 %complete, label %start, label %yield
yield:
  call i32 @sched_yield()
  br label %wait
start:
  call i32 @clock_gettime(i32 {time.CLOCK_MONOTONIC}, ptr %times)
  %idle = icmp eq ptr %loop, null
  br i1 %idle, label %skip, label %work
work:
  %checksum = call i32 %loop({_PARAMETERS})
  %later = getelementptr i64, ptr %times, i64 2
  call i32 @clock_gettime(i32 {time.CLOCK_MONOTONIC}, ptr %later)
  ret i32 %checksum
skip:
  ret i32 0
}}
"""
_engines: list[Any] = []  # they own the machine code


def _compiled(text: str, name: str) -> int:
    llvm = _llvm()
    machine = llvm.Target.from_triple(llvm.get_process_triple()).create_target_machine(
        llvm.get_host_cpu_name(), llvm.get_host_cpu_features().flatten(), opt=2, jit=True
    )
    _engines.append(engine := llvm.create_mcjit_compiler(llvm.parse_assembly(text), machine))
    engine.finalize_object()
    address: int = engine.get_function_address(name)
    return address


@cache
def address_of(loop: Loop) -> int:
    return _compiled(loop_text(loop, host_unit()), "loop")


@cache
def together() -> Any:
    """Callable as `_TOGETHER` declares it. ctypes releases the GIL for the call."""
    pointer, count = ctypes.c_void_p, ctypes.c_int64
    signature = ctypes.CFUNCTYPE(
        ctypes.c_uint32, pointer, count, *[pointer] * 4, count, count, ctypes.c_double
    )
    return signature(_compiled(_TOGETHER, "together"))
