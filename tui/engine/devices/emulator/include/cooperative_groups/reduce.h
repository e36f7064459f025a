#pragma once
#include "../cooperative_groups.h"

namespace cooperative_groups {

#define JOIN(name, joined) \
    template <class T> struct name { T operator()(T a, T b) const { return joined; } };
JOIN(plus, a + b) JOIN(less, b < a ? b : a) JOIN(greater, b > a ? b : a)
JOIN(bit_and, a & b) JOIN(bit_or, a | b) JOIN(bit_xor, a ^ b)
#undef JOIN

// By shuffles, as on a GPU, so that a lane that has exited gives no defined value.
template <class Group, class T, class Join> BUILT_IN T scanned(const Group &group, T value, Join join) {
    for (unsigned by = 1; by < group.size(); by *= 2) {
        T below = group.shfl_up(value, by);
        if (group.thread_rank() >= by) value = join(below, value);
    }
    return value;
}

template <class Group, class T, class Join> BUILT_IN T reduce(const Group &group, T value, Join join) {
    if constexpr (sizeof(T) > 8) {
        return group.shfl(scanned(group, value, join), group.size() - 1);
    } else {
        uint32_t mask = group.mask();
        const emulator::Exchange &all = emulator::exchange(mask, emulator::bits_as<uint64_t>(value), emulator::SHUFFLE);
        for (uint32_t rest = mask; rest; rest &= rest - 1) {
            unsigned lane = __builtin_ctz(rest);
            T other = emulator::bits_as<T>(all.lanes >> lane & 1 ? all.values[lane] : emulator::from_absent_lane(lane, mask));
            value = rest == mask ? other : T(join(value, other));
        }
        return value;
    }
}

}  // namespace cooperative_groups
