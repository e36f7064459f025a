// Blocks run one after another, and a block's threads take turns. A fiber runs thread after thread,
// and another is needed only when one has to wait, so a plain kernel never switches stacks.
#include <setjmp.h>
#include <ucontext.h>

#include "inside.h"

namespace emulator {

unsigned current, thread_count;
char *current_stack;
uint64_t threads_ended;

namespace {

constexpr size_t GUARD_BYTES = 1 << 16;
constexpr unsigned LONGEST_LEAD = 256;  // the turns that one warp can run ahead of the others

// Made with makecontext, but switched with _longjmp, which needs no system call.
struct Fiber {
    jmp_buf resume;
    char *stack;
};

enum State { READY, AT_BARRIER, IN_EXCHANGE, GATHERING, AT_OBJECT, ENDED };

struct Thread {
    State state;
    uint32_t mask;
    Purpose purpose;
    Fiber *fiber;
    uint64_t offered;  // or the phase that it waits to see change
    const Exchange *received;
    const uint64_t *phase;
    uintptr_t place;
};

Fiber fibers[MOST_THREADS];
Thread threads[MOST_THREADS];
Exchange exchanges[MOST_THREADS];  // each is its lowest lane's
Index indices[MOST_THREADS];
unsigned turns[MOST_THREADS];
unsigned fibers_used, started, live, votes, last_votes, exchanging;
jmp_buf scheduler;
void (*kernel_body)(void **);

void become(unsigned number, Fiber *fiber) {
    current = number, position.thread = indices[number], current_stack = fiber->stack;
}

void wait(State state) {
    if (is_unsettled) settle();
    if (is_overdue) time_out();
    Thread &self = threads[current];
    const Local *own_locals = locals;
    self.state = state, self.place = last_place, return_place = 0;
    if (!_setjmp(self.fiber->resume)) _longjmp(scheduler, 1);
    locals = own_locals;
}

void run_fresh_threads() {
    Fiber *self = &fibers[fibers_used - 1];
    for (;;) {
        while (started < thread_count) {
            become(turns[started++], self);
            threads[current].state = READY, threads[current].fiber = self, locals = nullptr;
            kernel_body(launch->arguments);
            if (is_unsettled) settle();
            note_end(), threads[current].state = ENDED, --live, ++threads_ended;
        }
        if (!_setjmp(self->resume)) _longjmp(scheduler, 1);
    }
}

void start_fiber() {
    Fiber &fiber = fibers[fibers_used++];
    if (fiber.stack) _longjmp(fiber.resume, 1);
    fiber.stack = (char *)reserve(STACK_BYTES);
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

void release_exchange(unsigned number) {
    unsigned first = number / 32 * 32, mask = threads[number].mask, lanes = 0;
    Purpose purpose = threads[number].purpose;
    for (unsigned i = first; i < first + 32 && i < thread_count; ++i) {
        if (!(mask >> (i - first) & 1) || threads[i].state == ENDED) continue;
        if (threads[i].state != IN_EXCHANGE || threads[i].mask != mask || threads[i].purpose != purpose) return;
        lanes |= 1u << (i - first);
    }
    Exchange &all = exchanges[first + __builtin_ctz(lanes)] = {lanes};
    for (unsigned i = 0; i < 32; ++i) {
        if (!(lanes >> i & 1)) continue;
        Thread &member = threads[first + i];
        all.values[i] = member.offered, member.received = &all, member.state = READY, --exchanging;
    }
    if (purpose == SYNC) order_lanes(first / 32, mask);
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
    for (unsigned i = 0; i < thread_count; ++i) {
        if (threads[i].state != IN_EXCHANGE && threads[i].state != AT_OBJECT) continue;
        become(i, threads[i].fiber), last_place = threads[i].place;
        if (threads[i].state == AT_OBJECT) stop(DEADLOCK, "waits at a barrier for arrivals that never come");
        stop(DEADLOCK, "waits for the lanes of mask 0x%08x, and some of them never come", threads[i].mask);
    }
    for (unsigned i = 0; i < thread_count; ++i)
        if (threads[i].state == AT_BARRIER) threads[i].state = READY;
    last_votes = votes, votes = 0;
    check_barrier(), order_block();
}

// Gives a turn to each of those threads that can run, and tells whether any could.
bool run_round(unsigned first_turn, unsigned end_turn) {
    for (unsigned turn = first_turn; exchanging && turn < end_turn; ++turn)
        if (threads[turns[turn]].state == IN_EXCHANGE) release_exchange(turns[turn]);
    bool has_moved = false;
    for (unsigned turn = first_turn; turn < end_turn; ++turn) {
        Thread &thread = threads[turns[turn]];
        if (thread.state == AT_OBJECT && *thread.phase != thread.offered) thread.state = READY;
        if (thread.state == READY) become(turns[turn], thread.fiber), give_turn(thread.fiber), has_moved = true;
    }
    return has_moved;
}

bool run_warp_by_warp() {
    bool has_moved = false;
    for (unsigned first = 0, end; first < thread_count; first = end) {
        end = first + turns[first] % 32 + 1;  // the order is the reverse one
        for (unsigned lead = 0; lead < LONGEST_LEAD && run_round(first, end); ++lead) has_moved = true;
    }
    return has_moved;
}

}  // namespace

void run_block(void (*kernel)(void **)) {
    kernel_body = kernel, fibers_used = started = votes = exchanging = 0, live = thread_count;
    while (started < thread_count) give_turn(nullptr);
    while (live) {
        bool has_moved = launch->order == REVERSE ? run_warp_by_warp() : run_round(0, thread_count);
        if (!has_moved && !release_gatherings()) release_barrier();
    }
}

void choose_turns() {
    uint32_t random = 2463534242;
    for (unsigned i = 0; i < thread_count; ++i) {
        indices[i] = {i % launch->block.x, i / launch->block.x % launch->block.y, i / (launch->block.x * launch->block.y)};
        turns[i] = launch->order == REVERSE ? thread_count - 1 - i : i;
        if (launch->order == INTERLEAVED) {
            random ^= random << 13, random ^= random >> 17, random ^= random << 5;
            unsigned other = random % (i + 1);
            turns[i] = turns[other], turns[other] = i;
        }
    }
}

void release_stacks() {
    for (Fiber &fiber : fibers)
        if (fiber.stack) munmap(fiber.stack, STACK_BYTES), fiber.stack = nullptr;
}

Index index_of(unsigned thread) { return indices[thread]; }
unsigned lane() { return current % 32; }
__attribute__((noinline)) void give_way() { wait(READY); }

void wait_for_change(const uint64_t &phase) {
    threads[current].phase = &phase, threads[current].offered = phase;
    wait(AT_OBJECT);
}

int barrier(bool vote, uint32_t site, uint32_t round) {
    last_place = CALLER, votes += vote, note_arrival(site, round);
    return wait(AT_BARRIER), last_votes;
}

const Exchange &exchange(uint32_t mask, uint64_t value, Purpose purpose) {
    last_place = CALLER;
    if (!(mask >> lane() & 1)) stop(FAULT, "is lane %u, which its own mask 0x%08x leaves out", lane(), mask);
    Thread &self = threads[current];
    self.mask = mask, self.offered = value, self.purpose = purpose, ++exchanging;
    return wait(IN_EXCHANGE), *self.received;
}

uint32_t lanes_here() { return last_place = CALLER, wait(GATHERING), threads[current].mask; }

}  // namespace emulator
