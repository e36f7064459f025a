#pragma once
#include "cuda_awbarrier_primitives.h"

BUILT_IN void __pipeline_memcpy_async(void *to, const void *from, size_t size, size_t zeros = 0) {
    if (size != 4 && size != 8 && size != 16) emulator::trap("starts a copy that is not of 4, 8 or 16 bytes");
    emulator::copy_async(to, from, size, size - zeros, size);
}
BUILT_IN void __pipeline_commit() { emulator::commit_copies(); }
BUILT_IN void __pipeline_wait_prior(size_t groups_left) { emulator::wait_for_copies(groups_left); }
BUILT_IN void __pipeline_arrive_on(__mbarrier_t *barrier) { emulator::hand_copies_to(barrier); }
