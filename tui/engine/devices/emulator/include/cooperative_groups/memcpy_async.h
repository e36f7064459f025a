#pragma once
#include "../cooperative_groups.h"
#include "../group_copies.h"

namespace cooperative_groups {

template <class Group, class Size> BUILT_IN void memcpy_async(const Group &group, void *to, const void *from, const Size &bytes) {
    emulator::copy_together(group, to, from, bytes), emulator::commit_copies();
}

template <class Group, class T> BUILT_IN void memcpy_async(const Group &group, T *to, size_t room, const T *from, size_t count) {
    memcpy_async(group, to, from, sizeof(T) * (room < count ? room : count));
}

template <unsigned LEFT, class Group> BUILT_IN void wait_prior(const Group &group) { emulator::wait_for_copies(LEFT), group.sync(); }
template <class Group> BUILT_IN void wait(const Group &group) { wait_prior<0>(group); }

}  // namespace cooperative_groups
