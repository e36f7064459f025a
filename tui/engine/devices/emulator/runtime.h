// What emulated kernels and their caller need of the runtime. launcher.py mirrors the structs.
#pragma once
#include <cstddef>
#include <cstdint>

namespace emulator {

struct Index {
    unsigned x, y, z;
};
extern Index thread_index, block_index, block_size, grid_size;

// A kernel, or a variable on the device.
struct Entry {
    const char *name;
    void (*enter)(void **arguments);
    void *address;
    uint64_t size;
};
extern const Entry entries[];  // ends with an empty one

struct Region {
    char *start;
    uint64_t size;
    const char *name;
};

// INTERLEAVED changes thread before every store, and lets blocks run as if all at once.
enum Order : uint32_t { FORWARD, REVERSE, INTERLEAVED };

struct Launch {
    const char *kernel;
    void **arguments;
    const Region *buffers;  // ends with an empty one; with none, addresses are not checked
    const uint32_t *blocks;  // their order, if not the linear one
    Index grid, block;
    uint32_t shared_bytes;
    Order order;
    double timeout_s;
};

// Places are offsets in the library, the likeliest first.
struct Report {
    char message[512];
    uint64_t places[2];
    char hazard[512];  // the first doubtful read of shared memory, with {0} and {1} for its places
    uint64_t hazard_places[2];
    char undefined[512];  // the first arithmetic whose result here may not be a GPU's
    uint64_t undefined_place;
};

enum Outcome { DONE, NO_SUCH_KERNEL, FAULT, DEADLOCK, TIMEOUT, UNSUPPORTED };

struct Texture {
    enum Kind : uint32_t { UNSIGNED, SIGNED, FLOAT };
    enum Edge : uint32_t { WRAP, CLAMP, MIRROR, BORDER };  // as the driver numbers them
    char *data;
    uint32_t width, height, channels, channel_bytes;
    Kind kind;
    Edge edge;
    uint32_t is_linear, is_normalized, reads_float;
};
void sample(uint64_t texture, float x, float y, double *channels);
char *surface_at(uint64_t surface, int x_bytes, int y, size_t size, bool must_be_inside);

// Waits for every thread of the block that has not ended. Returns how many voted true.
int barrier(bool vote);

struct Exchange {
    uint32_t lanes;  // those of the mask that have not ended
    uint64_t values[32];
};
// Waits for those lanes of this thread's warp, and returns what each brought.
const Exchange &exchange(uint32_t mask, uint64_t value);
uint32_t lanes_here();
unsigned lane();

// `key` tells one array from another, as several threads can be the first to ask for it.
void *shared(const void *key, size_t size, const char *name);
void *dynamic_shared();
void fence();
// No other thread runs between these two.
void begin_atomic(const void *address, void *old, size_t size);
void end_atomic(void *address, const void *value, size_t size);

void unsupported(const char *what);
void trap(const char *why);

}  // namespace emulator

extern "C" {
__attribute__((visibility("default"))) emulator::Outcome emulator_launch(const emulator::Launch *, emulator::Report *);
__attribute__((visibility("default"))) const emulator::Entry *emulator_find(const char *name);
}
