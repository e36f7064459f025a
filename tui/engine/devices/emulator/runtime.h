// What emulated kernels and their caller need of the scheduler.
#pragma once
#include <cstdint>

namespace emulator {

struct Index {
    unsigned x, y, z;
};
inline Index thread_index, block_index, block_size, grid_size;

struct Entry {
    const char *name;
    void (*enter)(void **arguments);
};
extern const Entry entries[];  // ends with an empty one

// Waits for every thread of the block that has not ended. Returns how many voted true.
int barrier(bool vote);

struct Exchange {
    uint32_t lanes;  // those of the mask that have not ended
    uint64_t values[32];
};
// Waits for those lanes of this thread's warp, and returns what each brought.
const Exchange &exchange(uint32_t mask, uint64_t value);

unsigned lane();

enum Outcome { DONE, NO_SUCH_KERNEL, BAD_ADDRESS, DEADLOCK };

}  // namespace emulator

// Unless it is done, `message` then says what went wrong, and in which thread.
extern "C" emulator::Outcome emulator_launch(const char *kernel, emulator::Index grid, emulator::Index block,
                                             void **arguments, const char **message);
