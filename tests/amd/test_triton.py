"""Triton's kernels, built for AMD's targets."""

import pytest

from tests.helpers import KERNELS
from tui.engine.dataflow.tiles import buffer_of
from tui.engine.isa.ttgir.module import VERBS, Module

FAULTS = KERNELS / "triton" / "faults.py"
TENSOR = "tensor<64x32xf16, #blocked>"


@pytest.mark.parametrize(
    ("kernel", "rules"),
    [
        ("streams", {"narrow-access", "uncoalesced-access", "accidental-fp64", "integer-division"}),
        # Its matrix cores multiply FP32 exactly, so that dot is no fault here.
        pytest.param("products", {"not-pipelined"}, marks=pytest.mark.exhaustive),
    ],
)
def test_tritons_rules_hold_on_gfx942(kernel, rules, as_json):
    (found,) = as_json("analyze", FAULTS, "--arch", "gfx942", "--kernel", kernel)["kernels"]
    lines = FAULTS.read_text().splitlines()
    assert {finding["rule"] for finding in found["findings"]} == rules and found["vgprs"]
    assert all(lines[f["line"] - 1].endswith(f"# {f['rule']}") for f in found["findings"])


@pytest.mark.parametrize(
    ("line", "verb", "others"),
    [
        (f"%x = amdg.buffer_load %a[%i], %m stride = %n : !tt.ptr<f16> -> {TENSOR}", "load", "m"),
        (f"%x = amdgpu.buffer_load %a[%i] : {TENSOR}", "load", ""),
        (f"amdg.buffer_store %v, %a[%i], %m : !tt.ptr<f16> -> {TENSOR}", "store", "vm"),
        (f"%x = amdg.buffer_atomic_rmw fadd, acq_rel, gpu, %v, %a[%i] : {TENSOR}", "atomic", "v"),
        (
            "%t = amdg.buffer_load_to_local %a[%i] mask = %m into %s : "
            "<f16>[tensor<64x32xi32, #blocked>] -> <64x32xf16, #shared, #smem, mutable>",
            "load",
            "ms",
        ),
    ],
)
def test_a_buffer_access_is_one_through_pointers(line, verb, others):
    module = Module(f'tt.func public @k(%a: !tt.ptr<f16> loc("a"(#loc))) {{\n{line}\n}}')
    (access,) = module.having(*VERBS)
    address, *rest = access.operands
    assert (VERBS[access.role], buffer_of(address)) == (verb, "a")
    assert "".join(value.name[1:] for value in rest) == others
    assert access.tensors[0].is_of_pointers and access.tensors[0].size == 64 * 32 * 2
