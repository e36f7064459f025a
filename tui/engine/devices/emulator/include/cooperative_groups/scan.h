#pragma once
#include "reduce.h"

namespace cooperative_groups {

template <class Tile, class T, class Join = plus<T>> BUILT_IN T exclusive_scan(const Tile &tile, T value, Join join = {}) {
    static_assert(sizeof(T) <= 8, "the emulator scans values of up to 8 bytes");
    const emulator::Exchange &all = emulator::exchange(tile.mask(), emulator::bits_as<uint64_t>(value));
    unsigned below = all.lanes & ((1u << emulator::lane()) - 1);
    if (!below) return T{};
    T result = emulator::bits_as<T>(all.values[__builtin_ctz(below)]);
    while (below &= below - 1) result = join(result, emulator::bits_as<T>(all.values[__builtin_ctz(below)]));
    return result;
}

template <class Tile, class T, class Join = plus<T>> BUILT_IN T inclusive_scan(const Tile &tile, T value, Join join = {}) {
    T below = exclusive_scan(tile, value, join);
    return tile.thread_rank() ? join(below, value) : value;
}

}  // namespace cooperative_groups
