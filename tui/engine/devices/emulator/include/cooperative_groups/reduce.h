#pragma once
#include "../cooperative_groups.h"

namespace cooperative_groups {

#define JOIN(name, joined) \
    template <class T> struct name { T operator()(T a, T b) const { return joined; } };
JOIN(plus, a + b) JOIN(less, b < a ? b : a) JOIN(greater, b > a ? b : a)
JOIN(bit_and, a & b) JOIN(bit_or, a | b) JOIN(bit_xor, a ^ b)
#undef JOIN

template <class Tile, class T, class Join> BUILT_IN T reduce(const Tile &tile, T value, Join join) {
    static_assert(sizeof(T) <= 8, "the emulator reduces values of up to 8 bytes");
    return emulator::reduce(tile.mask(), value, join);
}

}  // namespace cooperative_groups
