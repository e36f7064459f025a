"""Short names, on the spellings of each library and profiler."""

import json
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tui.engine.cpp.labels import distinct, label_of
from tui.engine.cpp.names import demangle, matches, short_name, told_apart
from tui.engine.model import Kernel

ADD = (
    "at::native::vectorized_elementwise_kernel<4, at::native::CUDAFunctor_add<float>, "
    "std::array<char*, 3ul> >"
)
LABELS = {
    "physics::tiled<32, true>": "physics::tiled<32, true>",
    ADD: "add<float> (vectorized)",
    "at::native::elementwise_kernel<128, 2, at::native::gpu_kernel_impl<at::native::exp_kernel_cuda"
    "(at::TensorIteratorBase&)::{lambda()#2}::operator()() const::{lambda(double)#1}>"
    "(at::TensorIteratorBase&)::{lambda(int)#1}>": "exp<double> (elementwise)",
    "Kokkos::Impl::cuda_parallel_launch_local_memory<Kokkos::Impl::ParallelFor<md::Force::compute"
    "(int)::{lambda(int)#2}, Kokkos::RangePolicy<Kokkos::Cuda>, Kokkos::Cuda> >": (
        "Force::compute #2"
    ),
    "forall<run<float>(int)::[lambda(int) (instance 3)]>": "run<float> #3",
    "tile<(int)64, (bool)1, (Mode)2>": "tile<64, true, (Mode)2>",
    "forall<main::'lambda0'(int)>": "main #2",
    "forall<__nv_dl_wrapper_t<__nv_dl_tag<void (*)(int), &(sweep(int)), 2u>, int> >": "sweep #2",
    "cub::_V_300500_SM_900::detail::transform::transform_kernel<cub::detail::policy_hub<true>, "
    "long, cuda::std::__4::tuple<Saxpy, float*> >": "transform_kernel<Saxpy>",
    "cutlass::Kernel<cutlass::gemm::kernel::Gemm<cutlass::MmaMultistage<cutlass::gemm::GemmShape"
    "<128, 256, 32>, cutlass::half_t> > >": "Gemm<half_t> 128x256x32",
}


@pytest.mark.parametrize("name", LABELS, ids=LABELS.get)
def test_a_label_keeps_what_the_kernel_does(name):
    assert label_of(name) == LABELS[name]


def test_the_kernels_of_real_traces_get_short_and_distinct_labels(data):
    for path in (data / "traces").glob("*/expected.json"):
        kernels = json.loads(path.read_text())["kernels"]
        names = [*{short_name(demangle(kernel["name"])) for kernel in kernels}]
        labels = distinct([*map(label_of, names)], names)
        assert len({*labels}) == len(names)
        assert all(len(label) <= 120 for label in labels)


def test_a_pattern_matches_the_label_and_the_name():
    kernel = Kernel("trace.csv", "symbol", ADD, f"void {ADD}(int)", None, None)
    other = replace(kernel, name=ADD.replace("<4", "<2"))
    four, two = told_apart([kernel, other])
    assert (four.label, two.label) == ("add<float> (vectorized) [4]", "add<float> (vectorized) [2]")
    for pattern in ("add", "add<float>", four.label, "vectorized_elementwise_kernel", "*3ul*"):
        assert matches(four, [pattern])
    assert not matches(four, [two.label])


@settings(max_examples=60, deadline=None)
@given(st.sampled_from([*LABELS]), st.integers(0, 200), st.integers(0, 200), st.integers(1, 2000))
def test_a_cut_or_damaged_name_still_gets_a_label(name, start, end, copies):
    names = [name, name[:start] + name[start : start + 9] * copies + name[end:] + "…"]
    assert len({*distinct([*map(label_of, names)], names)}) == 2
