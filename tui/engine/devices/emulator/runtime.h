// What emulated kernels and their caller need of the runtime. launcher.py mirrors the structs.
#pragma once
#include <cstddef>
#include <cstdint>

namespace emulator {

struct Index {
    unsigned x, y, z;
};
struct Position {
    Index thread, block, block_size, grid_size;
};
extern Position position;

// A kernel, or a variable on the device.
struct Entry {
    const char *name;
    void (*enter)(void **arguments);
    void *address;
    uint64_t size;
};

struct Buffer {
    char *start;
    uint64_t size;
    const char *name;
    bool is_unwritten;
};

// REVERSE also lets each warp run ahead of the others. INTERLEAVED changes thread before every store.
enum Order : uint32_t { FORWARD, REVERSE, INTERLEAVED };
enum Watch : uint32_t { ADDRESSES, ALL_BUT_RACES, EVERYTHING };
constexpr uint32_t STALE = 256;  // in place of a filler

struct Launch {
    const char *kernel;
    void **arguments;
    const Buffer *buffers;  // ends with an empty one; with none, addresses are not checked
    const uint32_t *blocks;  // their order, if not the linear one
    Index grid, block;
    uint32_t shared_bytes;
    Order order;
    double timeout_s;
    const Buffer *variables;  // as `buffers`, with offsets in the library for addresses
    Watch watch;
    uint32_t varied, filler;  // the first `varied` doubts get this byte in place of 0
};

// Places are offsets in the library.
struct Sighting {
    enum Kind : uint32_t {
        RACE, UNWRITTEN, UNFINISHED_COPY, SKIPPED_BARRIER, BLOCK_SCOPE, LOCKSTEP, UNFENCED,
        BARRIER_COPIES, LATE_RETURN, UNWRITTEN_SHARED,  // hazards only if the source's lines say so
        ABSENT_LANE, UNSET_LOCAL, PARTLY_WRITTEN, STALE_READ, EARLY_READ,  // doubts
    };
    Kind kind;
    uint32_t lines[2];  // those that a LATE_RETURN has passed
    uint64_t places[2];
    char text[400];  // with {0} and {1} for the places
};

constexpr unsigned MOST_HAZARDS = 84, MOST_DOUBTS = 256;
struct Report {
    char message[512];
    uint64_t places[2];  // the likeliest first
    char undefined[512];  // the first arithmetic whose result here may not be a GPU's
    uint64_t undefined_place;
    uint64_t atomic_order;  // a hash of the threads that made atomic updates, in their order
    uint32_t hazard_count, doubt_count;
    Sighting hazards[MOST_HAZARDS];
    Sighting doubts[MOST_DOUBTS];  // values that a GPU does not define: hazards if the result depends on them
};

enum Outcome { DONE, NO_SUCH_KERNEL, FAULT, DEADLOCK, TIMEOUT, UNSUPPORTED, TOO_SLOW, CRASH };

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
// A site is a position in the user's text, or 0. A round stands for the iterations of the loops around it.
constexpr uint32_t ANY_SITE = ~0u;  // of a barrier that threads may reach at different instructions
int barrier(bool vote, uint32_t site, uint32_t round = 0);
// An explicit return, which has passed the barriers between those sites, and those lines.
void leave(uint32_t first_site, uint32_t end_site, uint32_t first_line, uint32_t end_line);

struct Exchange {
    uint32_t lanes;  // those of the mask that have not ended
    uint64_t values[32];
};
// Lanes meet only if they come for the same purpose. Only SYNC orders their accesses.
enum Purpose { SYNC, SHUFFLE, VOTE, MATRIX };
// Waits for those lanes of this thread's warp, and returns what each brought.
const Exchange &exchange(uint32_t mask, uint64_t value, Purpose);
uint64_t from_absent_lane(unsigned source, uint32_t mask);
uint32_t lanes_here();
unsigned lane();

// `key` tells one array from another, as several threads can be the first to ask for it.
void *shared(const void *key, size_t size, const char *name);
void *dynamic_shared();
extern char *shared_window;  // what PTX's 32-bit addresses of shared memory count from
bool is_shared(const void *), is_local(const void *);

// A local array with a gap on each side.
struct Local {
    const Local *outer;
    const char *start, *name;
    size_t count, element_bytes, gap;
};
void enter_local(Local *), leave_local(const Local *);
[[noreturn]] void overrun(const char *name, long long index, size_t count);
uint64_t unset_bits(const char *name);

enum Scope { BLOCK, DEVICE };
void fence(Scope), acquire(Scope), release(Scope);
// A RETRYING atomic, such as a CAS or a maximum, makes up for a stale plain read before it.
enum Update { ACCUMULATING, RETRYING, REPLACING };
// No other thread runs between these two.
void begin_atomic(const void *address, void *old, size_t size, Update, Scope);
void end_atomic(void *address, const void *value, size_t size);
void load_atomic(const void *address, void *value, size_t size, Scope);
void load_past_l1(const void *address, void *value, size_t size, size_t alignment);
extern Scope library_scope;  // of the libcu++ atomic that is under way

// The last `size - copied` bytes are zeros. Nothing lands before a wait.
void copy_async(void *to, const void *from, size_t size, size_t copied, size_t alignment);
void commit_copies();
void wait_for_copies(unsigned groups_left);

// A barrier object, as PTX's mbarrier. Its state is kept here, by its address.
void set_up_arrivals(void *object, unsigned expected);
uint64_t arrive(void *object, unsigned count, bool drops_out);  // returns the phase
void hand_copies_to(void *object);  // the thread's own, to land when the present phase is waited for
bool has_passed(void *object, unsigned parity, bool waits);
void named_barrier(unsigned number, unsigned threads, bool waits);

void unsupported(const char *what);
void trap(const char *why);

}  // namespace emulator

extern "C" {
extern const emulator::Entry emulator_entries[];  // ends with an empty one
__attribute__((visibility("default"))) emulator::Outcome emulator_launch(const emulator::Launch *, emulator::Report *);
__attribute__((visibility("default"))) const emulator::Entry *emulator_find(const char *name);
}
