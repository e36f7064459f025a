// Whether all the running threads of a block have come to one and the same barrier.
#include <vector>

#include "inside.h"

namespace emulator {

uintptr_t return_place;

namespace {

struct Arrival {
    unsigned thread;
    uintptr_t place;
    uint32_t site, round;
};
struct End {
    unsigned thread;
    uintptr_t place;  // of its return, or 0 if it ran to the kernel's end
    uint32_t sites[2], lines[2];
};

Arrival first_arrival;
End last_return;
std::vector<End> ends;  // of this block, one for each place

Words name_in_block(unsigned thread) { return thread_name(thread, turn_of({now})); }

void check_end(const End &end) {
    const Arrival &waiting = first_arrival;
    bool is_certain = !end.place || (end.sites[0] < waiting.site && waiting.site < end.sites[1]);
    if (!is_certain && end.lines[0] >= end.lines[1]) return;
    Sighting *hazard = new_hazard(is_certain ? Sighting::SKIPPED_BARRIER : Sighting::LATE_RETURN, waiting.place, end.place);
    if (!hazard) return;
    hazard->lines[0] = end.lines[0], hazard->lines[1] = end.lines[1];
    describe(hazard, "Only some threads reach the barrier{0}: %s waits there, and %s skips it and runs on to %s",
             name_in_block(waiting.thread).text, name_in_block(end.thread).text, end.place ? "the return{1}" : "the kernel's end");
}

}  // namespace

// g++ may make several copies of one barrier, and only their lines tell those from two calls of a function.
void note_arrival(uint32_t site, uint32_t round) {
    if (site == ANY_SITE) return;
    if (!first_arrival.place) first_arrival = {current, last_place, site, round};
    if (first_arrival.site == site && first_arrival.round != round)
        if (Sighting *hazard = new_hazard(Sighting::SKIPPED_BARRIER, last_place, 0))
            describe(hazard, "Only some threads reach the barrier{0} in each iteration of its loop: %s and %s wait there in different ones",
                     name_in_block(first_arrival.thread).text, own_name().text);
    if (first_arrival.place == last_place && first_arrival.site == site) return;
    auto kind = first_arrival.site == site ? Sighting::BARRIER_COPIES : Sighting::SKIPPED_BARRIER;
    if (Sighting *hazard = new_hazard(kind, first_arrival.place, last_place))
        describe(hazard, "Threads of one block wait at different barriers: %s{0}, and %s{1}",
                 name_in_block(first_arrival.thread).text, own_name().text);
}

void leave(uint32_t first_site, uint32_t end_site, uint32_t first_line, uint32_t end_line) {
    last_return = {current, return_place = CALLER, {first_site, end_site}, {first_line, end_line}};
}

void note_end() {
    uintptr_t place = return_place;
    return_place = 0;
    for (const End &known : ends)
        if (known.place == place) return;
    ends.push_back(place ? last_return : End{current});
}

void check_barrier() {
    for (size_t i = 0; first_arrival.place && i < ends.size(); ++i) check_end(ends[i]);
    first_arrival = {};
}

void forget_ends() { ends.clear(), first_arrival = {}, return_place = 0; }

}  // namespace emulator
