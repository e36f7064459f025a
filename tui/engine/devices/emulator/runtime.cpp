// The scheduler. A fiber runs thread after thread, and another is needed only when one has to
// wait, so a kernel without barriers or shuffles never switches stacks.
#include "runtime.h"

#include <setjmp.h>
#include <signal.h>
#include <sys/mman.h>
#include <ucontext.h>

#include <cstdio>
#include <cstring>

namespace emulator {
namespace {

constexpr unsigned MOST_THREADS = 1024;
constexpr size_t STACK_BYTES = 1 << 20;  // a GPU thread can have half of that
constexpr size_t GUARD_BYTES = 1 << 16;

// Made with makecontext, but switched with _longjmp, which needs no system call.
struct Fiber {
    jmp_buf resume;
    char *stack;
};

enum State { FRESH, READY, AT_BARRIER, IN_EXCHANGE, ENDED };

struct Thread {
    State state;
    Fiber *fiber;
    uint32_t mask;
    uint64_t offered;
    Exchange received;
    int votes;
};

Fiber fibers[MOST_THREADS];
Thread threads[MOST_THREADS];
unsigned fibers_used, thread_count, started, current, live, at_barrier, votes;
jmp_buf scheduler;
sigjmp_buf on_fault;
void (*kernel_body)(void **);
void **kernel_arguments;
char complaint[200];

void become(unsigned number) {
    current = number;
    thread_index = {number % block_size.x, number / block_size.x % block_size.y,
                    number / (block_size.x * block_size.y)};
}

void release_barrier() {
    if (!at_barrier || at_barrier < live) return;
    for (unsigned i = 0; i < thread_count; ++i)
        if (threads[i].state == AT_BARRIER) threads[i].state = READY, threads[i].votes = votes;
    at_barrier = votes = 0;
}

void release_exchange(unsigned number) {
    Thread *warp = threads + number / 32 * 32;
    uint32_t mask = threads[number].mask;
    Exchange all = {};
    // From the last, which is the last to arrive, so that most calls end at once.
    for (int i = 31; i >= 0; --i) {
        if (!(mask >> i & 1) || warp + i >= threads + thread_count || warp[i].state == ENDED) continue;
        if (warp[i].state != IN_EXCHANGE || warp[i].mask != mask) return;
        all.lanes |= 1u << i, all.values[i] = warp[i].offered;
    }
    for (int i = 0; i < 32; ++i)
        if (all.lanes >> i & 1) warp[i].received = all, warp[i].state = READY;
}

void wait() {
    Thread &self = threads[current];
    if (self.state != READY && !_setjmp(self.fiber->resume)) _longjmp(scheduler, 1);
}

void run_fresh_threads() {
    Fiber *self = &fibers[fibers_used - 1];
    for (;;) {
        while (started < thread_count) {
            become(started++);
            threads[current].state = READY, threads[current].fiber = self;
            kernel_body(kernel_arguments);
            threads[current].state = ENDED, --live;
            release_barrier();
        }
        if (!_setjmp(self->resume)) _longjmp(scheduler, 1);
    }
}

void start_fiber() {
    Fiber &fiber = fibers[fibers_used++];
    if (fiber.stack) _longjmp(fiber.resume, 1);
    fiber.stack = (char *)mmap(nullptr, STACK_BYTES, PROT_READ | PROT_WRITE,
                               MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    mprotect(fiber.stack, GUARD_BYTES, PROT_NONE);
    static ucontext_t context;
    getcontext(&context);
    context.uc_stack = {fiber.stack, 0, STACK_BYTES};
    makecontext(&context, run_fresh_threads, 0);
    setcontext(&context);
}

// After a fault or a deadlock, they stand in the middle of a kernel.
void discard_fibers() {
    for (Fiber &fiber : fibers)
        if (fiber.stack) munmap(fiber.stack, STACK_BYTES), fiber.stack = nullptr;
}

__attribute__((noinline)) void give_turn(Fiber *fiber) {
    if (!_setjmp(scheduler)) fiber ? _longjmp(fiber->resume, 1) : start_fiber();
}

bool run_block() {
    for (unsigned i = 0; i < thread_count; ++i) threads[i].state = FRESH;
    fibers_used = started = at_barrier = votes = 0, live = thread_count;
    while (started < thread_count) give_turn(nullptr);
    while (live) {
        bool has_moved = false;
        for (unsigned i = 0; i < thread_count; ++i) {
            if (threads[i].state == IN_EXCHANGE) release_exchange(i);  // its partners may have ended
            if (threads[i].state == READY) become(i), give_turn(threads[i].fiber), has_moved = true;
        }
        if (!has_moved) break;
    }
    for (unsigned i = thread_count; live && i--;)
        if (threads[i].state != ENDED) become(i);
    return !live;
}

Outcome run_grid() {
    if (sigsetjmp(on_fault, 1)) return BAD_ADDRESS;
    for (unsigned z = 0; z < grid_size.z; ++z)
        for (unsigned y = 0; y < grid_size.y; ++y)
            for (unsigned x = 0; x < grid_size.x; ++x) {
                block_index = {x, y, z};
                if (!run_block()) return DEADLOCK;
            }
    return DONE;
}

Outcome run_guarded() {
    static char signal_stack[1 << 16];
    stack_t stack = {signal_stack, 0, sizeof signal_stack}, old_stack;
    struct sigaction action = {}, old_action;
    action.sa_handler = [](int) { siglongjmp(on_fault, 1); };
    action.sa_flags = SA_ONSTACK;
    sigaltstack(&stack, &old_stack), sigaction(SIGSEGV, &action, &old_action);
    Outcome outcome = run_grid();
    sigaction(SIGSEGV, &old_action, nullptr), sigaltstack(&old_stack, nullptr);
    return outcome;
}

}  // namespace

unsigned lane() { return current % 32; }

int barrier(bool vote) {
    threads[current].state = AT_BARRIER, ++at_barrier, votes += vote;
    release_barrier();
    wait();
    return threads[current].votes;
}

const Exchange &exchange(uint32_t mask, uint64_t value) {
    Thread &self = threads[current];
    self.state = IN_EXCHANGE, self.mask = mask, self.offered = value;
    release_exchange(current);
    wait();
    return self.received;
}

}  // namespace emulator

emulator::Outcome emulator_launch(const char *kernel, emulator::Index grid, emulator::Index block,
                                  void **arguments, const char **message) {
    using namespace emulator;
    const Entry *entry = entries;
    while (entry->name && strcmp(entry->name, kernel)) ++entry;
    *message = "there is no such kernel";
    if (!entry->name) return NO_SUCH_KERNEL;
    kernel_body = entry->enter, kernel_arguments = arguments;
    grid_size = grid, block_size = block, thread_count = block.x * block.y * block.z;
    Outcome outcome = run_guarded();
    if (outcome != DONE) discard_fibers();
    snprintf(complaint, sizeof complaint, "thread (%u,%u,%u) of block (%u,%u,%u) %s", thread_index.x,
             thread_index.y, thread_index.z, block_index.x, block_index.y, block_index.z,
             outcome == DEADLOCK ? "waits for threads that never come" : "used an address outside every buffer");
    *message = outcome == DONE ? "" : complaint;
    return outcome;
}
