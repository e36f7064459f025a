// Blocks run one after another, and a block's threads take turns. A fiber runs thread after thread,
// and another is needed only when one has to wait, so a plain kernel never switches stacks.
#include <setjmp.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <ucontext.h>

#include <cstdarg>
#include <cstdio>
#include <cstring>

#include "inside.h"

namespace emulator {

Index thread_index, block_index, block_size, grid_size;
const Launch *launch;
Report *report;
unsigned current;
char *current_stack;
uintptr_t last_place;
uint32_t epoch, warp_epochs[32];

namespace {

constexpr unsigned MOST_THREADS = 1024;
constexpr size_t GUARD_BYTES = 1 << 16;
constexpr int SIGNALS[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGALRM};

// Made with makecontext, but switched with _longjmp, which needs no system call.
struct Fiber {
    jmp_buf resume;
    char *stack;
};

enum State { READY, AT_BARRIER, IN_EXCHANGE, GATHERING, ENDED };

struct Thread {
    State state;
    uint32_t mask;
    Fiber *fiber;
    uint64_t offered;
    const Exchange *received;
    uintptr_t place;
};

Fiber fibers[MOST_THREADS];
Thread threads[MOST_THREADS];
Exchange exchanges[MOST_THREADS];  // each is its lowest lane's
Index indices[MOST_THREADS];
unsigned turns[MOST_THREADS];
unsigned fibers_used, thread_count, started, live, votes, last_votes, exchanging;
jmp_buf scheduler;
sigjmp_buf on_stop;
void (*kernel_body)(void **);

void become(unsigned number, Fiber *fiber) {
    current = number, thread_index = indices[number], current_stack = fiber->stack;
}

void wait(State state) {
    Thread &self = threads[current];
    self.state = state, self.place = last_place;
    if (!_setjmp(self.fiber->resume)) _longjmp(scheduler, 1);
}

void run_fresh_threads() {
    Fiber *self = &fibers[fibers_used - 1];
    for (;;) {
        while (started < thread_count) {
            become(turns[started++], self);
            threads[current].state = READY, threads[current].fiber = self;
            kernel_body(launch->arguments);
            threads[current].state = ENDED, --live;
        }
        if (!_setjmp(self->resume)) _longjmp(scheduler, 1);
    }
}

void start_fiber() {
    Fiber &fiber = fibers[fibers_used++];
    if (fiber.stack) _longjmp(fiber.resume, 1);
    void *stack = mmap(nullptr, STACK_BYTES, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);
    if (stack == MAP_FAILED) stop(UNSUPPORTED, "got no memory for its stack");
    fiber.stack = (char *)stack;
    mprotect(fiber.stack, GUARD_BYTES, PROT_NONE);
    static ucontext_t context;
    getcontext(&context);
    // Staggered, or the tops of all stacks would fall in the same sets of the CPU's cache.
    context.uc_stack = {fiber.stack, 0, STACK_BYTES - fibers_used % 16 * 256};
    makecontext(&context, run_fresh_threads, 0);
    setcontext(&context);
}

__attribute__((noinline)) void give_turn(Fiber *fiber) {
    if (!_setjmp(scheduler)) fiber ? _longjmp(fiber->resume, 1) : start_fiber();
}

bool release_exchange(unsigned number) {
    unsigned first = number / 32 * 32, mask = threads[number].mask, lanes = 0;
    for (unsigned i = first; i < first + 32 && i < thread_count; ++i) {
        if (!(mask >> (i - first) & 1) || threads[i].state == ENDED) continue;
        if (threads[i].state != IN_EXCHANGE || threads[i].mask != mask) return false;
        lanes |= 1u << (i - first);
    }
    Exchange &all = exchanges[first + __builtin_ctz(lanes)] = {lanes};
    for (unsigned i = 0; i < 32; ++i) {
        if (!(lanes >> i & 1)) continue;
        Thread &each = threads[first + i];
        all.values[i] = each.offered, each.received = &all, each.state = READY, --exchanging;
    }
    return ++warp_epochs[first / 32], true;
}

// The lanes that ask at one place, once no other can still come, are those that run together.
bool release_gatherings() {
    bool has_any = false;
    for (unsigned i = 0; i < thread_count; ++i) {
        if (threads[i].state != GATHERING) continue;
        threads[i].mask = 0, has_any = true;
        for (unsigned other = i / 32 * 32; other < i / 32 * 32 + 32 && other < thread_count; ++other)
            if (threads[other].state == GATHERING && threads[other].place == threads[i].place)
                threads[i].mask |= 1u << other % 32;
    }
    for (unsigned i = 0; has_any && i < thread_count; ++i)
        if (threads[i].state == GATHERING) threads[i].state = READY;
    return has_any;
}

void release_barrier() {
    for (unsigned i = 0; i < thread_count; ++i)
        if (threads[i].state == IN_EXCHANGE) {
            become(i, threads[i].fiber), last_place = threads[i].place;
            stop(DEADLOCK, "waits for the lanes of mask 0x%08x, and some of them never come", threads[i].mask);
        }
    for (unsigned i = 0; i < thread_count; ++i)
        if (threads[i].state == AT_BARRIER) threads[i].state = READY;
    last_votes = votes, votes = 0, ++epoch;
}

void run_block() {
    fibers_used = started = votes = exchanging = 0, live = thread_count, ++epoch;
    begin_block();
    while (started < thread_count) give_turn(nullptr);
    while (live) {
        for (unsigned i = 0; exchanging && i < thread_count; ++i)
            if (threads[i].state == IN_EXCHANGE) release_exchange(i);
        bool has_moved = false;
        for (unsigned turn = 0; turn < thread_count; ++turn) {
            Thread &each = threads[turns[turn]];
            if (each.state == READY) become(turns[turn], each.fiber), give_turn(each.fiber), has_moved = true;
        }
        if (!has_moved && !release_gatherings()) release_barrier();
    }
    end_block();
}

void choose_turns() {
    uint32_t random = 2463534242;
    for (unsigned i = 0; i < thread_count; ++i) {
        indices[i] = {i % block_size.x, i / block_size.x % block_size.y, i / (block_size.x * block_size.y)};
        turns[i] = launch->order == REVERSE ? thread_count - 1 - i : i;
        if (launch->order == INTERLEAVED) {
            random ^= random << 13, random ^= random >> 17, random ^= random << 5;
            unsigned other = random % (i + 1);
            turns[i] = turns[other], turns[other] = i;
        }
    }
}

void on_signal(int number, siginfo_t *about, void *context) {
#if defined(__x86_64__)
    report->places[0] = offset_of(((ucontext_t *)context)->uc_mcontext.gregs[REG_RIP] + 1);
#elif defined(__aarch64__)
    report->places[0] = offset_of(((ucontext_t *)context)->uc_mcontext.pc + 1);
#endif
    if (number == SIGALRM) stop(TIMEOUT, "was running");
    if (number == SIGFPE) stop(FAULT, "divides an integer by zero");
    bool is_stack = size_t((char *)about->si_addr - current_stack) < GUARD_BYTES;
    stop(FAULT, is_stack ? "has overflowed its stack" : "uses an address outside every buffer");
}

void set_timer(double seconds) {
    itimerval timer = {{}, {time_t(seconds), suseconds_t((seconds - time_t(seconds)) * 1e6)}};
    setitimer(ITIMER_REAL, &timer, nullptr);
}

Outcome run_grid() {
    if (int outcome = sigsetjmp(on_stop, 1)) return Outcome(outcome);
    begin_grid(), choose_turns(), set_timer(launch->timeout_s);
    uint64_t rows = uint64_t(grid_size.x) * grid_size.y;
    for (uint64_t turn = 0; turn < rows * grid_size.z; ++turn) {
        uint64_t number = launch->blocks ? launch->blocks[turn] : turn;
        block_index = {unsigned(number % grid_size.x), unsigned(number % rows / grid_size.x), unsigned(number / rows)};
        run_block();
    }
    return set_timer(0), DONE;
}

Outcome run_guarded() {
    static char signal_stack[1 << 17];
    stack_t stack = {signal_stack, 0, sizeof signal_stack}, old_stack;
    struct sigaction action = {}, old_actions[5];
    action.sa_sigaction = on_signal, action.sa_flags = SA_ONSTACK | SA_SIGINFO;
    sigaltstack(&stack, &old_stack);
    for (int i = 0; i < 5; ++i) sigaction(SIGNALS[i], &action, &old_actions[i]);
    Outcome outcome = run_grid();
    for (int i = 0; i < 5; ++i) sigaction(SIGNALS[i], &old_actions[i], nullptr);
    sigaltstack(&old_stack, nullptr);
    return outcome;
}

}  // namespace

Index index_of(unsigned thread) { return indices[thread]; }
unsigned lane() { return current % 32; }

void give_way() {
    if (live > 1) wait(READY);
}

void stop(Outcome outcome, const char *format, ...) {
    set_timer(0);
    int used = snprintf(report->message, sizeof report->message, "thread (%u,%u,%u) of block (%u,%u,%u) ", thread_index.x,
                        thread_index.y, thread_index.z, block_index.x, block_index.y, block_index.z);
    va_list rest;
    va_start(rest, format), vsnprintf(report->message + used, sizeof report->message - used, format, rest), va_end(rest);
    report->places[1] = last_place ? offset_of(last_place) : 0;
    siglongjmp(on_stop, outcome);
}

int barrier(bool vote) {
    last_place = CALLER, votes += vote;
    return wait(AT_BARRIER), last_votes;
}

const Exchange &exchange(uint32_t mask, uint64_t value) {
    last_place = CALLER;
    if (!(mask >> lane() & 1)) stop(FAULT, "is lane %u, which its own mask 0x%08x leaves out", lane(), mask);
    Thread &self = threads[current];
    self.mask = mask, self.offered = value, ++exchanging;
    return wait(IN_EXCHANGE), *self.received;
}

uint32_t lanes_here() { return last_place = CALLER, wait(GATHERING), threads[current].mask; }
void unsupported(const char *what) { last_place = CALLER, stop(UNSUPPORTED, "reaches %s", what); }
void trap(const char *why) { last_place = CALLER, stop(FAULT, "%s", why); }

}  // namespace emulator

const emulator::Entry *emulator_find(const char *name) {
    const emulator::Entry *entry = emulator::entries;
    while (entry->name && strcmp(entry->name, name)) ++entry;
    return entry->name ? entry : nullptr;
}

emulator::Outcome emulator_launch(const emulator::Launch *wanted, emulator::Report *into) {
    using namespace emulator;
    const Entry *entry = emulator_find(wanted->kernel);
    *into = {};
    if (!entry) return NO_SUCH_KERNEL;
    launch = wanted, report = into, kernel_body = entry->enter, last_place = 0;
    grid_size = wanted->grid, block_size = wanted->block, thread_count = block_size.x * block_size.y * block_size.z;
    Outcome outcome = run_guarded();
    end_grid(), launch = nullptr;
    // After a fault they stand in the middle of a kernel, and a checked library is loaded anew.
    for (Fiber &fiber : fibers)
        if (fiber.stack && (outcome != DONE || wanted->buffers)) munmap(fiber.stack, STACK_BYTES), fiber.stack = nullptr;
    return outcome;
}
