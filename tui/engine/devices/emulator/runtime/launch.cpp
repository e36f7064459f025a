// A launch from start to end: its blocks in turn, its signals, its time limit, and why it stopped.
#include <setjmp.h>
#include <signal.h>
#include <sys/time.h>
#include <ucontext.h>

#include "inside.h"

namespace emulator {

Position position;
const Launch *launch;
Report *report;
uintptr_t last_place;
volatile bool is_overdue;

namespace {

constexpr int SIGNALS[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGPROF};
constexpr double GRACE_S = 0.02;  // for an overdue kernel to call the runtime, where stopping it is safe

sigjmp_buf on_stop;
uint64_t block_count, blocks_done, ended_at_half_time;
bool is_past_half_time;

// It counts CPU time, so that a busy machine makes no kernel seem stuck.
void set_timer(double seconds) {
    itimerval timer = {{}, {time_t(seconds), suseconds_t((seconds - time_t(seconds)) * 1e6)}};
    setitimer(ITIMER_PROF, &timer, nullptr);
}

uintptr_t interrupted_place(void *context) {
#if defined(__x86_64__)
    return ((ucontext_t *)context)->uc_mcontext.gregs[REG_RIP] + 1;
#elif defined(__aarch64__)
    return ((ucontext_t *)context)->uc_mcontext.pc + 1;
#else
    return uintptr_t(__ehdr_start) + 1;
#endif
}

void on_alarm(uintptr_t place) {
    if (!is_past_half_time) return is_past_half_time = true, ended_at_half_time = threads_ended, set_timer(launch->timeout_s / 2);
    bool is_in_library = place > uintptr_t(__ehdr_start) && place < uintptr_t(_end);  // libc may hold a lock
    if (is_overdue && is_in_library) report->places[0] = offset_of(place), time_out();
    is_overdue = true, turn_left = 0, set_timer(GRACE_S);
}

void on_signal(int number, siginfo_t *about, void *context) {
    if (number == SIGPROF) return on_alarm(interrupted_place(context));
    report->places[0] = offset_of(interrupted_place(context));
    if (number == SIGFPE) stop(CRASH, "divides an integer by zero");
    if (size_t(about->si_addr) < 4096 && number == SIGSEGV) stop(CRASH, "uses a null pointer");
    stop(CRASH, is_local(about->si_addr) ? "has overflowed its stack" : "uses an address outside every buffer");
}

Outcome run_grid(void (*kernel)(void **)) {
    if (int outcome = sigsetjmp(on_stop, 1)) return Outcome(outcome);
    block_count = uint64_t(launch->grid.x) * launch->grid.y * launch->grid.z;
    is_overdue = is_past_half_time = false, turn_left = LONGEST_TURN;
    add_regions(), choose_turns(), set_timer(launch->timeout_s / 2);
    for (blocks_done = 0; blocks_done < block_count; ++blocks_done) {
        position.block = block_at(blocks_done);
        order_new_block(), forget_ends(), forget_copies(), run_block(kernel);
        if (is_overdue && blocks_done + 1 < block_count) time_out();
    }
    return set_timer(0), report_unretried_reads(), DONE;
}

Outcome run_guarded(void (*kernel)(void **)) {
    static char signal_stack[1 << 17];
    stack_t stack = {signal_stack, 0, sizeof signal_stack}, old_stack;
    struct sigaction action = {}, old_actions[5];
    action.sa_sigaction = on_signal, action.sa_flags = SA_ONSTACK | SA_SIGINFO | SA_RESTART;
    sigaltstack(&stack, &old_stack);
    for (int i = 0; i < 5; ++i) sigaction(SIGNALS[i], &action, &old_actions[i]);
    Outcome outcome = run_grid(kernel);
    for (int i = 0; i < 5; ++i) sigaction(SIGNALS[i], &old_actions[i], nullptr);
    sigaltstack(&old_stack, nullptr);
    return outcome;
}

}  // namespace

Index block_at(uint64_t turn) {
    uint64_t number = launch->blocks ? launch->blocks[turn] : turn, rows = uint64_t(launch->grid.x) * launch->grid.y;
    return {unsigned(number % launch->grid.x), unsigned(number % rows / launch->grid.x), unsigned(number / rows)};
}

void *reserve(size_t size) {
    void *start = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (start == MAP_FAILED && launch) stop(UNSUPPORTED, "needs more memory than the host has");
    return start;
}

RARE void stop(Outcome outcome, const char *format, ...) {
    set_timer(0);
    int used = outcome == TOO_SLOW ? 0 : snprintf(report->message, sizeof report->message, "%s ", own_name().text);
    va_list rest;
    va_start(rest, format), vsnprintf(report->message + used, sizeof report->message - used, format, rest), va_end(rest);
    report->places[1] = offset_of(last_place);
    siglongjmp(on_stop, outcome);
}

// Threads that ended in the second half of the time show that the kernel is slow, and not stuck.
void time_out() {
    if (threads_ended == ended_at_half_time) stop(TIMEOUT, "was running");
    stop(TOO_SLOW, "%llu of %llu blocks", (unsigned long long)blocks_done, (unsigned long long)block_count);
}

void unsupported(const char *what) { last_place = CALLER, stop(UNSUPPORTED, "reaches %s", what); }
void trap(const char *why) { last_place = CALLER, stop(FAULT, "%s", why); }

}  // namespace emulator

const emulator::Entry *emulator_find(const char *name) {
    const emulator::Entry *entry = emulator_entries;
    while (entry->name && strcmp(entry->name, name)) ++entry;
    return entry->name ? entry : nullptr;
}

emulator::Outcome emulator_launch(const emulator::Launch *wanted, emulator::Report *into) {
    using namespace emulator;
    const Entry *entry = emulator_find(wanted->kernel);
    memset(into, 0, offsetof(Report, hazards));
    if (!entry) return NO_SUCH_KERNEL;
    launch = wanted, report = into, last_place = 0;
    position = {{}, {}, wanted->block, wanted->grid}, thread_count = wanted->block.x * wanted->block.y * wanted->block.z;
    Outcome outcome = run_guarded(entry->enter);
    remove_regions(), forget_order(), forget_sightings(), launch = nullptr;
    // After a fault they stand in the middle of a kernel, and a checked library is loaded anew.
    if (outcome != DONE || wanted->buffers) release_stacks();
    return outcome;
}

// What the linker puts in place of a function that is declared and never defined.
extern "C" void emulator_missing(const char *what, uintptr_t place) {
    emulator::last_place = place, emulator::stop(emulator::UNSUPPORTED, "reaches %s", what);
}
