// Every access of a kernel comes here first, to be placed, watched, and perhaps to change thread.
// g++ makes the calls, as it would for its thread sanitizer, whose own library is not linked.
#include <initializer_list>
#include <utility>

#include "inside.h"

namespace emulator {

volatile unsigned turn_left;
Scope library_scope = DEVICE;

namespace {

// Null for what is not watched: the thread's stack, and the library's own data, such as threadIdx.
inline Region *placed(const char *address, size_t size, const char *verb, uintptr_t place) {
    if (!launch || !launch->buffers) return nullptr;
    if (is_local(address)) {
        if (locals) last_place = place, check_local(address, size, verb);
        return nullptr;
    }
    if (size_t(address - (char *)&position) < sizeof position) return nullptr;
    Site &site = site_at(place);
    if (site.region && holds(*site.region, address, size)) return site.region;
    return last_place = place, site.region = region_of(address, size, verb);
}

inline void take_turn(bool gives_way, uintptr_t place) {
    last_place = place, return_place = 0, turn_left = turn_left - 1;
    if (gives_way || int(turn_left) < 0) turn_left = LONGEST_TURN, give_way(), last_place = place;
}

Manner atomic_in(Scope scope) { return scope == BLOCK ? BLOCK_ATOMIC : ATOMIC; }

void require_aligned(const void *address, size_t size) {
    if (size_t(address) % size) stop(FAULT, "updates %zu bytes at an address that is not a multiple of that", size);
}

}  // namespace

// Lanes keep in step at every volatile access, which is what old warp-synchronous code counts on.
inline void load(const void *address, size_t size, Manner manner, uintptr_t place) {
    Region *region = placed((char *)address, size, "reads", place);
    if (!region) return;
    if (is_unsettled) settle(manner == PLAIN);
    take_turn(manner != PLAIN, place);
    if (launch->watch != ADDRESSES) watch_load(*region, (char *)address, size, manner);
}

inline void store(void *address, size_t size, Manner manner, uintptr_t place, Update update) {
    bool is_update = manner == ATOMIC || manner == BLOCK_ATOMIC;
    Region *region = placed((char *)address, size, is_update ? "updates" : "writes", place);
    if (!region) return;
    if (is_unsettled) settle();
    if (update == RETRYING) mark_retried(*region, (char *)address);
    take_turn(manner == VOLATILE || launch->order == INTERLEAVED, place);
    if (is_update)
        for (unsigned part : {current + 1, position.block.x, position.block.y, position.block.z})
            report->atomic_order = report->atomic_order * 0x100000001b3 + part;
    if (launch->watch != ADDRESSES) watch_store(*region, (char *)address, size, manner, update);
}

void begin_atomic(const void *address, void *old, size_t size, Update update, Scope scope) {
    last_place = CALLER, require_aligned(address, size);
    if (launch->buffers) store((void *)address, size, atomic_in(scope), CALLER, update);
    else take_turn(false, CALLER);
    memcpy(old, address, size);
}

void end_atomic(void *address, const void *value, size_t size) { memcpy(address, value, size); }

void load_atomic(const void *address, void *value, size_t size, Scope scope) {
    load(address, size, atomic_in(scope), CALLER), memcpy(value, address, size);
}

void load_past_l1(const void *address, void *value, size_t size, size_t alignment) {
    if (size_t(address) % alignment) last_place = CALLER, stop(FAULT, "uses an address that is not aligned to %zu bytes", alignment);
    site_at(CALLER).is_past_l1 = true;
    load(address, size, PLAIN, CALLER), memcpy(value, address, size);
}

namespace {

__attribute__((noinline, flatten)) void load_plain(const void *address, size_t size, uintptr_t place) { load(address, size, PLAIN, place); }
__attribute__((noinline, flatten)) void store_plain(void *address, size_t size, uintptr_t place) { store(address, size, PLAIN, place); }

// What cuda::atomic and std::atomic are made of. Only one thread runs at a time.
bool releases(int order) { return order >= __ATOMIC_RELEASE; }
bool acquires(int order) { return order != __ATOMIC_RELAXED && order != __ATOMIC_RELEASE; }

// Other threads may run before the access, and have scopes of their own.
__attribute__((noinline)) void ordered_load(void *address, size_t size, int order, uintptr_t place) {
    Scope scope = std::exchange(library_scope, DEVICE);
    load(address, size, atomic_in(scope), place), library_scope = scope;
    if (launch && acquires(order)) acquire(scope);
}

__attribute__((noinline)) void ordered_update(void *address, size_t size, int order, Update update, uintptr_t place) {
    Scope scope = std::exchange(library_scope, DEVICE);
    if (launch && releases(order)) release(scope);
    store(address, size, atomic_in(scope), place, update), library_scope = scope;
    if (launch && acquires(order)) acquire(scope);
}

__attribute__((noinline)) void volatile_access(void *address, size_t size, bool is_store, uintptr_t place) {
    is_store ? store(address, size, VOLATILE, place) : load(address, size, VOLATILE, place);
}

void note_undefined(const char *what, uintptr_t place) {
    if (!launch || *report->undefined) return;
    snprintf(report->undefined, sizeof report->undefined, "%s", what), report->undefined_place = offset_of(place);
}

}  // namespace
}  // namespace emulator

using namespace emulator;

extern "C" {

#define HOOKS(size)                                                                           \
    void __tsan_read##size(void *at) { load_plain(at, size, CALLER); }                        \
    void __tsan_write##size(void *at) { store_plain(at, size, CALLER); }                      \
    void __tsan_unaligned_read##size(void *at) { load_plain(at, size, CALLER); }              \
    void __tsan_unaligned_write##size(void *at) { store_plain(at, size, CALLER); }            \
    void __tsan_volatile_read##size(void *at) { volatile_access(at, size, false, CALLER); }   \
    void __tsan_volatile_write##size(void *at) { volatile_access(at, size, true, CALLER); }
HOOKS(1) HOOKS(2) HOOKS(4) HOOKS(8) HOOKS(16)
void __tsan_read_range(void *at, size_t size) { load_plain(at, size, CALLER); }
void __tsan_write_range(void *at, size_t size) { store_plain(at, size, CALLER); }

#define UPDATE(bits, name, update, updated)                                                            \
    uint##bits##_t __tsan_atomic##bits##_##name(uint##bits##_t *at, uint##bits##_t value, int order) { \
        ordered_update(at, bits / 8, order, update, CALLER);                                           \
        uint##bits##_t old = *at;                                                                      \
        return *at = updated, old;                                                                     \
    }
#define SWAP(bits, name)                                                                                               \
    bool __tsan_atomic##bits##_##name(uint##bits##_t *at, uint##bits##_t *expected, uint##bits##_t value, int order) { \
        ordered_update(at, bits / 8, order, RETRYING, CALLER);                                                         \
        return *at == *expected ? (*at = value, true) : (*expected = *at, false);                                      \
    }
#define ATOMICS(bits)                                                                                          \
    uint##bits##_t __tsan_atomic##bits##_load(uint##bits##_t *at, int order) {                                 \
        return ordered_load(at, bits / 8, order, CALLER), *at;                                                 \
    }                                                                                                          \
    UPDATE(bits, store, REPLACING, value) UPDATE(bits, exchange, REPLACING, value)                             \
    UPDATE(bits, fetch_add, ACCUMULATING, old + value) UPDATE(bits, fetch_sub, ACCUMULATING, old - value)      \
    UPDATE(bits, fetch_and, RETRYING, old & value) UPDATE(bits, fetch_or, RETRYING, old | value)               \
    UPDATE(bits, fetch_xor, ACCUMULATING, old ^ value) SWAP(bits, compare_exchange_strong) SWAP(bits, compare_exchange_weak)
ATOMICS(8) ATOMICS(16) ATOMICS(32) ATOMICS(64)
void __tsan_atomic_thread_fence(int order) {
    if (launch && order != __ATOMIC_RELAXED) fence(library_scope);
}
void __tsan_atomic_signal_fence(int) {}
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

// Those that defined_behaviour.py could not reach.
void __ubsan_handle_shift_out_of_bounds() { note_undefined("A shift by the type's width or more", CALLER); }
void __ubsan_handle_float_cast_overflow() { note_undefined("A float that its integer type cannot hold", CALLER); }

// device.h gives the C library's functions these names.
void *emulator_memcpy(void *to, const void *from, size_t size) {
    if (size) load_plain(from, size, CALLER), store_plain(to, size, CALLER);
    return memmove(to, from, size);
}
void *emulator_memset(void *to, int byte, size_t size) {
    if (size) store_plain(to, size, CALLER);
    return memset(to, byte, size);
}
void *emulator_malloc(size_t size) {
    if (launch) last_place = CALLER, stop(UNSUPPORTED, "reaches malloc or new");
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
