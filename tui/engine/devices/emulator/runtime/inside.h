// What the runtime's files need of each other. They are compiled as one unit.
#pragma once
#include <sys/mman.h>

#include <cstdarg>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "../runtime.h"
#include "knowledge.h"

#define CALLER uintptr_t(__builtin_return_address(0))
#define PRINTS(at) __attribute__((format(printf, at, at + 1)))
#define RARE __attribute__((noinline, cold))

extern "C" __attribute__((visibility("hidden"))) char __ehdr_start[], _end[];  // of this library

namespace emulator {

constexpr size_t STACK_BYTES = 1 << 20;  // a GPU thread can have half of that
constexpr unsigned MOST_THREADS = 1024;

// launch.cpp
extern const Launch *launch;  // null between launches
extern Report *report;
extern uintptr_t last_place;  // in the kernel, where it last called the runtime
extern volatile bool is_overdue;
[[noreturn]] PRINTS(2) void stop(Outcome, const char *format, ...);
[[noreturn]] void time_out();
void *reserve(size_t size);  // zeros, which take no memory until they are used
inline uint64_t offset_of(uintptr_t place) { return place ? place - uintptr_t(__ehdr_start) - 1 : 0; }
Index block_at(uint64_t turn);

// scheduler.cpp
extern unsigned current, thread_count;  // the thread's number in its block
extern char *current_stack;
extern uint64_t threads_ended;
Index index_of(unsigned thread);
void choose_turns(), run_block(void (*kernel)(void **)), release_stacks();
void give_way();
void wait_for_change(const uint64_t &phase);

// divergence.cpp
void note_arrival(uint32_t site, uint32_t round), note_end(), check_barrier(), forget_ends();
extern uintptr_t return_place;  // of an explicit return that the thread has done nothing since

// An access, as it is remembered. Times count events that can order accesses, so many share one.
enum Manner : unsigned { PLAIN, VOLATILE, ATOMIC, BLOCK_ATOMIC, COPY };
struct Stamp {
    uint64_t time : 35, thread : 10, manner : 3, site : 16;
};

// ordering.cpp
enum Ordering { UNORDERED, SEEN_WITHOUT_FENCE, ORDERED };
extern uint64_t now, block_start;
Ordering ordering_of(Stamp earlier);  // before what the current thread does next
uint64_t turn_of(Stamp);
void order_new_block(), order_block(), order_lanes(unsigned warp, uint32_t mask), forget_order();
Knowledge own_past();
void learn(const Knowledge &);
void write_flag(const void *address, bool is_shared, bool is_update), read_flag(const void *address, bool is_shared);

// regions.cpp
struct Region : Buffer {
    bool is_shared;
    const void *key;
    // What races.cpp remembers of each cell, of 1 << shift bytes.
    unsigned shift;
    Stamp *stores, *signals, (*loads)[2];  // a signal is a volatile or atomic store
    Stamp *rivals;  // an earlier atomic, which a GPU could as well have run last
    char *replaced;  // the bytes before the last signal or doubtful store
    bool has_stores, has_signals, has_loads;
};
extern const Local *locals;  // the current thread's innermost
void add_regions(), remove_regions();
Region *region_of(const char *address, size_t size, const char *verb);  // null for the library's own data
void check_local(const char *address, size_t size, const char *verb);
inline bool holds(const Buffer &buffer, const char *address, size_t size) {
    return size <= buffer.size && size_t(address - buffer.start) <= buffer.size - size;
}

// sightings.cpp
struct Site {  // an instruction of the kernel that calls the runtime
    uintptr_t place;
    Region *region;  // where it last went
    uint16_t doubt;  // its number, from 1
    bool is_retried, is_past_l1;
};
extern Site sites[1 << 16];
Site &site_at(uintptr_t place);
struct Words {
    char text[96];
};
Words thread_name(unsigned thread, uint64_t turn), own_name();
Sighting *new_hazard(Sighting::Kind, uintptr_t place, uintptr_t other_place);  // null if it is known
Sighting *new_doubt(Sighting::Kind, uintptr_t other_place);  // at last_place, likewise
PRINTS(2) void describe(Sighting *, const char *format, ...);
bool is_varied();  // the doubt at last_place
uint8_t filler();
void forget_sightings();

// races.cpp
void watch_load(Region &, char *address, size_t size, Manner);
void watch_store(Region &, char *address, size_t size, Manner, Update = REPLACING);
void mark_retried(Region &, const char *address);
void land_copy(char *address, size_t size, Stamp);
void release_history(Region &), forget_agreements(), report_unretried_reads();
extern bool is_unsettled;
void settle(bool is_load = false);

// accesses.cpp
constexpr unsigned LONGEST_TURN = 1 << 14;  // accesses, so that a thread that spins lets others on
extern volatile unsigned turn_left;
void load(const void *address, size_t size, Manner, uintptr_t place);
void store(void *address, size_t size, Manner, uintptr_t place, Update = REPLACING);

// async_copies.cpp
void forget_copies();

}  // namespace emulator
