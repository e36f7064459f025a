// Every access of a kernel comes here first. g++ makes the calls, as it would for its thread
// sanitizer, whose own library is not linked.
#include <sys/mman.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "inside.h"

// What sets the shared arrays that are declared outside any function. The linker gathers them.
extern "C" __attribute__((weak, visibility("hidden"))) void (*__start_emulator_shared[])(), (*__stop_emulator_shared[])();

namespace emulator {
namespace {

constexpr size_t MOST_SHARED = 256 << 10, GAP = 256 << 10;  // of an array, and between two
constexpr unsigned MOST_ARRAYS = 128;
constexpr unsigned LONGEST_TURN = 1 << 14;  // accesses, so that a thread that spins lets others on
constexpr size_t MOST_HELD = 1 << 22;

enum Access { READ, WRITE, ATOMIC };
const char *const VERBS[] = {"reads", "writes", "updates"};

struct Writer {
    uint32_t epoch;
    uint16_t thread, warp_epoch;
    uintptr_t place;
};
struct Array : Region {
    Writer *writers;  // of each byte
    uint32_t filled_at;  // the epoch in which its block began
    const void *key;
};
// A store that other blocks are not to see yet, with the bytes that are not in memory now.
struct Held {
    char *address;
    char bytes[7];
    uint8_t size;
};

Array arrays[MOST_ARRAYS];  // the first is the dynamic one
unsigned array_count, turn_left;
const Region *last_buffer;
uint32_t block_epoch;
Held *held;
size_t earlier_held, all_held;
bool is_holding;

void *reserve(size_t size) {
    return mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
}

void *add_array(size_t size, const char *name) {
    if (array_count == MOST_ARRAYS) unsupported("more shared arrays than the emulator can hold");
    char *start = (char *)reserve(size + 2 * GAP) + GAP;
    arrays[array_count++] = {{start, size, name}, (Writer *)reserve((size + 1) * sizeof(Writer))};
    return start;
}

__attribute__((constructor)) void add_global_arrays() {
    for (auto set = __start_emulator_shared; set != __stop_emulator_shared; ++set) (*set)();
}

__attribute__((destructor)) void release_arrays() {
    for (unsigned i = 0; i < array_count; ++i) {
        size_t size = i ? arrays[i].size : MOST_SHARED;
        munmap(arrays[i].start - GAP, size + 2 * GAP), munmap(arrays[i].writers, (size + 1) * sizeof(Writer));
    }
}

bool holds(const Region &region, const char *address, size_t size) {
    return size <= region.size && size_t(address - region.start) <= region.size - size;
}

[[noreturn]] void refuse(const char *address, size_t size, Access access) {
    const Region *nearest = nullptr;
    uint64_t least = 1ull << 35;
    auto consider = [&](const Region &each) {
        const char *end = each.start + each.size;
        uint64_t distance = address < each.start ? each.start - address : address > end ? address - end : 0;
        if (distance < least) least = distance, nearest = &each;
    };
    for (const Region *each = launch->buffers; each->start; ++each) consider(*each);
    for (unsigned i = 0; i < array_count; ++i) consider(arrays[i]);
    const char *verb = VERBS[access], *unit = size == 1 ? "byte" : "bytes";
    if (!nearest) stop(FAULT, "%s %zu %s at address %#zx, which is in no buffer", verb, size, unit, size_t(address));
    long offset = address - nearest->start;
    stop(FAULT, "%s %zu %s at offset %ld of %s, which has %zu bytes", verb, size, unit, offset, nearest->name, size_t(nearest->size));
}

void note_hazard(const Array &array, const Writer &writer) {
    Index other = index_of(writer.thread), self = thread_index;
    char why[128] = "before any thread of the block has written there";
    if (writer.epoch >= block_epoch)
        snprintf(why, sizeof why, "what thread (%u,%u,%u) wrote{1}, with no barrier between them", other.x, other.y, other.z);
    snprintf(report->hazard, sizeof report->hazard, "Thread (%u,%u,%u) reads from %s{0} %s", self.x, self.y, self.z, array.name, why);
    report->hazard_places[0] = offset_of(last_place);
    report->hazard_places[1] = writer.epoch >= block_epoch ? offset_of(writer.place) : 0;
}

// These only explain a failure, since a kernel may read what it then throws away.
void watch_shared(Array &array, const char *address, size_t size, Access access, bool is_ordered) {
    // NaNs, so that no block gets by on what the last one left.
    if (array.filled_at != block_epoch) memset(array.start, 0xff, array.size), array.filled_at = block_epoch;
    Writer *first = array.writers + (address - array.start);
    uint16_t warp_epoch = warp_epochs[current / 32];
    if (access == READ && !is_ordered && size && !report->hazard_places[1]) {
        bool is_parted = first->thread / 32 == current / 32 && first->warp_epoch != warp_epoch;
        bool is_racy = first->epoch == epoch && first->thread != current && !is_parted;
        if (is_racy || (first->epoch < block_epoch && !*report->hazard)) note_hazard(array, *first);
    }
    for (size_t i = 0; access != READ && i < size; ++i) first[i] = {epoch, uint16_t(current), warp_epoch, last_place};
}

void exchange_bytes(Held &each) {
    char now[sizeof each.bytes];
    memcpy(now, each.address, each.size), memcpy(each.address, each.bytes, each.size), memcpy(each.bytes, now, each.size);
}

// Once a block may be talking to others, it sees all that they stored, and they see its stores.
void publish() {
    for (size_t i = 0; i < earlier_held; ++i) exchange_bytes(held[i]);
    earlier_held = all_held = 0, is_holding = false;
}

void hold(char *address, size_t size) {
    for (size_t done = 0; is_holding && done < size; done += 4) {
        if (all_held == MOST_HELD) return publish();
        Held &each = held[all_held++] = {address + done, {}, uint8_t(size - done < 4 ? size - done : 4)};
        memcpy(each.bytes, each.address, each.size);
    }
}

// `is_ordered` is for a volatile or atomic access, which other threads may be waiting on.
void touch(const void *pointer, size_t size, Access access, bool is_ordered, uintptr_t place) {
    char *address = (char *)pointer;
    if (!launch || size_t(address - current_stack) < STACK_BYTES) return;
    bool is_static = address >= __ehdr_start && address < _end;
    if (is_static && access == READ && !is_ordered) return;  // which takes in threadIdx, and exchanges
    bool is_interleaved = launch->order == INTERLEAVED;
    // In step at every volatile access, which is what old warp-synchronous code counts on.
    if ((is_ordered && access != ATOMIC) || (is_interleaved && access != READ) || !turn_left--)
        turn_left = LONGEST_TURN, last_place = place, give_way();
    last_place = place;
    if (!launch->buffers) return;
    if (!is_static && !holds(*last_buffer, address, size)) {
        for (unsigned i = 0; i < array_count; ++i)
            if (holds(arrays[i], address, size)) return watch_shared(arrays[i], address, size, access, is_ordered);
        const Region *each = launch->buffers;
        while (each->start && !holds(*each, address, size)) ++each;
        if (!each->start) refuse(address, size, access);
        last_buffer = each;
    }
    if (is_ordered) publish();
    else if (access == WRITE) hold(address, size);
}

}  // namespace

void *dynamic_shared() { return array_count ? arrays[0].start : add_array(MOST_SHARED, "dynamic shared memory"); }

void *shared(const void *key, size_t size, const char *name) {
    dynamic_shared();
    for (unsigned i = 1; i < array_count; ++i)
        if (arrays[i].key == key) return arrays[i].start;
    void *start = add_array(size, name);
    return arrays[array_count - 1].key = key, start;
}

void begin_grid() {
    dynamic_shared(), arrays[0].size = launch->shared_bytes;
    last_buffer = launch->buffers, turn_left = LONGEST_TURN;
    if (launch->order == INTERLEAVED) held = (Held *)reserve(MOST_HELD * sizeof(Held));
}

void begin_block() { block_epoch = epoch, is_holding = held; }

void end_block() {
    for (size_t i = all_held; i > earlier_held; --i) exchange_bytes(held[i - 1]);
    earlier_held = all_held;
}

void end_grid() {
    publish();
    if (held) munmap(held, MOST_HELD * sizeof(Held)), held = nullptr;
}

void fence() { publish(); }

void begin_atomic(const void *address, void *old, size_t size) {
    touch(address, size, ATOMIC, true, CALLER);
    if (size_t(address) % size) stop(FAULT, "updates %zu bytes at an address that is not a multiple of that", size);
    memcpy(old, address, size);
}

void end_atomic(void *address, const void *value, size_t size) { memcpy(address, value, size); }

}  // namespace emulator

using namespace emulator;

extern "C" {

#define HOOK(name, size, access, is_ordered) \
    void __tsan_##name##size(void *address) { touch(address, size, access, is_ordered, CALLER); }
#define HOOKS(size)                                                                      \
    HOOK(read, size, READ, false) HOOK(write, size, WRITE, false)                        \
    HOOK(unaligned_read, size, READ, false) HOOK(unaligned_write, size, WRITE, false)    \
    HOOK(volatile_read, size, READ, true) HOOK(volatile_write, size, WRITE, true)
HOOKS(1) HOOKS(2) HOOKS(4) HOOKS(8) HOOKS(16)

// What cuda::atomic and std::atomic are made of. Only one thread runs at a time.
#define UPDATE(bits, name, updated)                                                         \
    uint##bits##_t __tsan_atomic##bits##_##name(uint##bits##_t *at, uint##bits##_t value) { \
        touch(at, bits / 8, ATOMIC, true, CALLER);                                          \
        uint##bits##_t old = *at;                                                           \
        return *at = updated, old;                                                          \
    }
#define SWAP(bits, name)                                                                                       \
    bool __tsan_atomic##bits##_##name(uint##bits##_t *at, uint##bits##_t *expected, uint##bits##_t value) {    \
        touch(at, bits / 8, ATOMIC, true, CALLER);                                                             \
        return *at == *expected ? (*at = value, true) : (*expected = *at, false);                              \
    }
#define ATOMICS(bits)                                                                                      \
    uint##bits##_t __tsan_atomic##bits##_load(uint##bits##_t *at) {                                        \
        return touch(at, bits / 8, READ, true, CALLER), *at;                                               \
    }                                                                                                      \
    UPDATE(bits, store, value) UPDATE(bits, exchange, value)                                               \
    UPDATE(bits, fetch_add, old + value) UPDATE(bits, fetch_sub, old - value)                              \
    UPDATE(bits, fetch_and, old & value) UPDATE(bits, fetch_or, old | value)                               \
    UPDATE(bits, fetch_xor, old ^ value) SWAP(bits, compare_exchange_strong) SWAP(bits, compare_exchange_weak)
ATOMICS(8) ATOMICS(16) ATOMICS(32) ATOMICS(64)
void __tsan_atomic_thread_fence() { publish(); }

void __tsan_read_range(void *address, size_t size) { touch(address, size, READ, false, CALLER); }
void __tsan_write_range(void *address, size_t size) { touch(address, size, WRITE, false, CALLER); }
void __tsan_init() {}
void __tsan_vptr_update(void *, void *) {}

struct Mismatch {
    const char *file;
    uint32_t line, column;
    const void *type;
    uint8_t log_alignment;
};
void __ubsan_handle_type_mismatch_v1(const Mismatch *about, size_t) {
    if (launch) last_place = CALLER, stop(FAULT, "uses an address that is not aligned to %d bytes", 1 << about->log_alignment);
}

// Those that defining.py could not reach.
static void note_undefined(const char *what, uintptr_t place) {
    if (!launch || *report->undefined) return;
    snprintf(report->undefined, sizeof report->undefined, "%s", what), report->undefined_place = offset_of(place);
}
void __ubsan_handle_shift_out_of_bounds() { note_undefined("A shift by the type's width or more", CALLER); }
void __ubsan_handle_float_cast_overflow() { note_undefined("A float that its integer type cannot hold", CALLER); }

// device.h gives the C library's functions these names.
void *emulator_memcpy(void *to, const void *from, size_t size) {
    if (size) touch(from, size, READ, false, CALLER), touch(to, size, WRITE, false, CALLER);
    return memcpy(to, from, size);
}
void *emulator_memset(void *to, int byte, size_t size) {
    if (size) touch(to, size, WRITE, false, CALLER);
    return memset(to, byte, size);
}
void *emulator_malloc(size_t size) {
    if (launch) last_place = CALLER, stop(UNSUPPORTED, "reaches malloc");
    return malloc(size);
}
long emulator_clock() {
    if (launch) last_place = CALLER, stop(UNSUPPORTED, "reaches the GPU's clock");
    return 0;
}
void emulator_assert_fail(const char *claim, const char *, unsigned, const char *) {
    if (!launch) abort();
    last_place = CALLER, stop(FAULT, "fails the assertion `%s`", claim);
}
}
