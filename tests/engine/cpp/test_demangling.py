"""Kernel names from symbols."""

import pytest

from tui.engine.cpp.names import demangle


@pytest.mark.parametrize(
    ("symbol", "name"),
    [
        ("_Z1kPDF16_PDF16b", "k(_Float16*, std::bfloat16_t*)"),
        ("_Z1kI1AI1BIiEEEvv", "void k<A<B<int> > >()"),
        ("_Z1kIZ4mainEUlifE0_EvT_", "void k<X>(X)".replace("X", "main::{lambda(int, float)#2}")),
        ("_Z1kIZ1fIiEPivEUlvE_Evv", "void k<f<int>()::{lambda()#1}>()"),
        ("_Z1kIN1SUt_EEvv", "void k<S::{unnamed type#1}>()"),
        ("_Z1kIXadL_Z1fiEEEvv", "void k<&(f(int))>()"),
        ("_ZN12_GLOBAL__N_11kEv", "k()"),
        ("_ZN08NumbaEnv1kEv", "NumbaEnv::k()"),
    ],
)
def test_names_are_spelled_as_cxxfilt_spells_them(symbol, name):
    assert demangle(symbol) == name


@pytest.mark.parametrize("symbol", ["f", "saxpy", "_Z", "_Zbroken", "_Z1k\0v", "_Z\udc80"])
def test_what_is_not_mangled_is_kept(symbol):
    assert demangle(symbol) == symbol
