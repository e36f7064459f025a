// Asynchronous copies, and the barrier objects that can wait for them. A copy lands only at a wait.
#include <algorithm>
#include <unordered_map>
#include <vector>

#include "inside.h"

namespace emulator {
namespace {

constexpr size_t PIECE = 16;

struct Copy {
    char *to, bytes[PIECE];
    size_t size;
    uint64_t group;
    Stamp stamp;
    const char *from;
    size_t copied;
};
struct Queue {
    std::vector<Copy> copies;
    uint64_t committed;  // groups
};
Queue queues[MOST_THREADS];
bool has_queues;

struct Arrivals {
    unsigned expected, pending;
    uint64_t phase;
    Knowledge arriving, arrived;  // in this phase, and in those before it
    std::vector<Copy> copies;  // with their phases as groups
};
std::unordered_map<const void *, Arrivals> objects;

RARE void note_changed_source(const Copy &copy) {
    if (Sighting *hazard = new_hazard(Sighting::UNFINISHED_COPY, sites[copy.stamp.site].place, 0))
        describe(hazard, "A missing wait: the source of the copy that %s starts{0} is changed before anything has waited for it",
                 thread_name(copy.stamp.thread, turn_of(copy.stamp)).text);
}

// A copy that a thread waits for itself counts as stored at the wait.
void land(std::vector<Copy> &copies, uint64_t end_group, bool is_own) {
    if (is_unsettled) settle();
    auto end = std::find_if(copies.begin(), copies.end(), [&](const Copy &copy) { return copy.group >= end_group; });
    for (auto copy = copies.begin(); copy != end; ++copy) {
        if (copy->copied && memcmp(copy->bytes, copy->from, copy->copied)) note_changed_source(*copy);
        if (is_own) copy->stamp.time = now;
        memcpy(copy->to, copy->bytes, copy->size), land_copy(copy->to, copy->size, copy->stamp);
    }
    copies.erase(copies.begin(), end);
}

Arrivals &arrivals_at(void *object, uintptr_t place) {
    load(object, 8, PLAIN, place), last_place = place;
    auto found = objects.find(object);
    if (found == objects.end()) stop(FAULT, "uses a barrier that has not been initialised");
    return found->second;
}

uint64_t count_in(Arrivals &arrivals, unsigned count) {
    if (count > arrivals.pending) stop(FAULT, "arrives at a barrier that expects no more arrivals");
    uint64_t phase = arrivals.phase;
    arrivals.arriving |= own_past(), arrivals.pending -= count;
    if (!arrivals.pending) arrivals.arrived = arrivals.arriving, arrivals.pending = arrivals.expected, ++arrivals.phase;
    return phase;
}

}  // namespace

void copy_async(void *to, const void *from, size_t size, size_t copied, size_t alignment) {
    uintptr_t place = last_place = CALLER;
    if ((size_t(to) | size | (copied ? size_t(from) : 0)) % alignment)
        stop(FAULT, "starts a copy of %zu bytes that is not aligned to %zu", size, alignment);
    if (copied > size) stop(FAULT, "copies %zu bytes into %zu", copied, size);
    if (copied) load(from, copied, PLAIN, place);
    if (size) store(to, size, COPY, place);
    Queue &queue = queues[current];
    has_queues = true;
    for (size_t done = 0; done < size; done += PIECE) {
        Copy copy = {(char *)to + done, {}, std::min(PIECE, size - done), queue.committed, {now, current, PLAIN, uint64_t(&site_at(place) - sites)}};
        if (done < copied) memcpy(copy.bytes, copy.from = (char *)from + done, copy.copied = std::min(PIECE, copied - done));
        queue.copies.push_back(copy);
    }
}

void commit_copies() { ++queues[current].committed, has_queues = true; }

void wait_for_copies(unsigned groups_left) {
    Queue &queue = queues[current];
    if (queue.committed > groups_left) land(queue.copies, queue.committed - groups_left, true);
}

void set_up_arrivals(void *object, unsigned expected) {
    store(object, 8, PLAIN, CALLER);
    objects[object] = {expected, expected};
}

uint64_t arrive(void *object, unsigned count, bool drops_out) {
    Arrivals &arrivals = arrivals_at(object, CALLER);
    arrivals.expected -= drops_out;
    return count_in(arrivals, count);
}

void hand_copies_to(void *object) {
    Arrivals &arrivals = arrivals_at(object, CALLER);
    arrivals.arriving |= own_past();
    for (Copy &copy : queues[current].copies) copy.group = arrivals.phase, arrivals.copies.push_back(copy);
    queues[current].copies.clear();
}

bool has_passed(void *object, unsigned parity, bool waits) {
    Arrivals &arrivals = arrivals_at(object, CALLER);
    if (arrivals.phase % 2 == parity) waits ? wait_for_change(arrivals.phase) : give_way();
    if (!waits && arrivals.phase % 2 == parity) return false;
    return land(arrivals.copies, arrivals.phase, false), learn(arrivals.arrived), true;
}

void named_barrier(unsigned number, unsigned threads, bool waits) {
    static char names[16];
    last_place = CALLER;
    Arrivals &arrivals = objects[names + number % 16];
    if (arrivals.pending == arrivals.expected) arrivals.pending = arrivals.expected = threads;
    uint64_t phase = count_in(arrivals, 1);
    if (waits && arrivals.phase == phase) wait_for_change(arrivals.phase);
    if (waits) learn(arrivals.arrived);
}

void forget_copies() {
    for (unsigned i = 0; has_queues && i < MOST_THREADS; ++i) queues[i].copies.clear(), queues[i].committed = 0;
    has_queues = false;
    if (!objects.empty()) objects.clear();
}

}  // namespace emulator
