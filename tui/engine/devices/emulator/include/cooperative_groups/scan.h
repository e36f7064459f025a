#pragma once
#include "reduce.h"

namespace cooperative_groups {

template <class Group, class T, class Join = plus<T>> BUILT_IN T inclusive_scan(const Group &group, T value, Join join = {}) {
    return scanned(group, value, join);
}

template <class Group, class T, class Join = plus<T>> BUILT_IN T exclusive_scan(const Group &group, T value, Join join = {}) {
    T below = group.shfl_up(scanned(group, value, join), 1);
    return group.thread_rank() ? below : T{};
}

}  // namespace cooperative_groups
