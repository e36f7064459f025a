// What the scheduler and the checks of memory need of each other.
#pragma once
#include "runtime.h"

#define CALLER uintptr_t(__builtin_return_address(0))

extern "C" __attribute__((visibility("hidden"))) char __ehdr_start[], _end[];  // of this library

namespace emulator {

constexpr size_t STACK_BYTES = 1 << 20;  // a GPU thread can have half of that

extern const Launch *launch;  // null between launches
extern Report *report;
extern unsigned current;  // the thread's number in its block
extern char *current_stack;
extern uintptr_t last_place;  // in the kernel, where it last called the runtime
extern uint32_t epoch;  // changes at each barrier and each block
extern uint32_t warp_epochs[32];  // and these at each exchange

inline uint64_t offset_of(uintptr_t place) { return place - uintptr_t(__ehdr_start) - 1; }
Index index_of(unsigned thread);
void give_way();
[[noreturn]] __attribute__((format(printf, 2, 3))) void stop(Outcome, const char *format, ...);

void begin_grid();
void begin_block();
void end_block();
void end_grid();

}  // namespace emulator
