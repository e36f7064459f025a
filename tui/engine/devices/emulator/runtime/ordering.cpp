// Which accesses happen before which. Barriers and whole warps' __syncwarp need only their last time.
// What fences, flags and smaller groups of lanes order is passed on as Knowledge.
#include <algorithm>
#include <unordered_map>
#include <vector>

#include "inside.h"

namespace emulator {

uint64_t now, block_start;

namespace {

struct View {
    Knowledge known;
    Knowledge seen;  // through a flag, with no fence after it yet
    Knowledge released[2];  // for each scope: what a fence has made ready for a flag to pass on

    void operator|=(const View &other) {
        known |= other.known, seen |= other.seen;
        bool are_alike = released[BLOCK].is(released[DEVICE]) && other.released[BLOCK].is(other.released[DEVICE]);
        released[DEVICE] |= other.released[DEVICE];
        released[BLOCK] = are_alike ? released[DEVICE] : released[BLOCK] | other.released[BLOCK];
    }
};

struct Flag {
    Knowledge released[2];
    uint64_t block;  // the start of the one that last wrote it
};

View views[MOST_THREADS], block_view;  // a thread's is its own joined with the block's
bool has_views;  // of threads, since the last barrier
uint64_t barrier_time, warp_times[32];
std::vector<uint64_t> block_starts;
std::unordered_map<const void *, Flag> flags;

constexpr unsigned FIRST_WARP = MOST_THREADS, WHOLE_BLOCK = FIRST_WARP + 32;
uint64_t key_of(uint64_t turn, unsigned member) { return turn << 11 | member; }
uint64_t own_key(unsigned member) { return key_of(block_starts.size() - 1, member); }

View &own_view() { return has_views = true, views[current]; }

bool covers(const Knowledge &knowledge, Stamp stamp, uint64_t turn) {
    for (unsigned member : {unsigned(stamp.thread), WHOLE_BLOCK, FIRST_WARP + unsigned(stamp.thread) / 32})
        if (stamp.time < knowledge.time_of(key_of(turn, member))) return true;
    return false;
}

__attribute__((noinline)) Ordering ordering_by_views(Stamp earlier) {
    const View &own = views[current];
    uint64_t turn = turn_of(earlier);
    if (covers(own.known, earlier, turn) || covers(block_view.known, earlier, turn)) return ORDERED;
    if (!covers(own.seen, earlier, turn) && !covers(block_view.seen, earlier, turn)) return UNORDERED;
    return earlier.time >= block_start ? ORDERED : SEEN_WITHOUT_FENCE;  // a block has one L1 cache
}

}  // namespace

uint64_t turn_of(Stamp stamp) {
    return std::upper_bound(block_starts.begin(), block_starts.end(), uint64_t(stamp.time)) - block_starts.begin() - 1;
}

inline Ordering ordering_of(Stamp earlier) {
    if (earlier.time >= block_start) {
        if (earlier.thread == current || earlier.time < barrier_time) return ORDERED;
        if (earlier.thread / 32 == current / 32 && earlier.time < warp_times[current / 32]) return ORDERED;
    }
    return has_views || block_view.seen || block_view.known ? ordering_by_views(earlier) : UNORDERED;
}

void order_new_block() {
    for (unsigned i = 0; has_views && i < thread_count; ++i) views[i] = {};
    has_views = false, block_view = {};
    block_starts.push_back(block_start = barrier_time = ++now);
    forget_agreements();
}

void order_block() {
    // In pairs, since joining each to the whole would copy a long branch every time.
    for (unsigned step = 1; has_views && step < thread_count; step *= 2)
        for (unsigned i = 0; i + step < thread_count; i += 2 * step) views[i] |= views[i + step], views[i + step] = {};
    block_view |= views[0], views[0] = {};
    has_views = false, barrier_time = ++now;
    forget_agreements();
}

void order_lanes(unsigned warp, uint32_t mask) {
    unsigned first = 32 * warp, width = std::min(thread_count - first, 32u);
    uint32_t all = ~0u >> (32 - width);
    ++now, mask &= all;
    if (mask == all) warp_times[warp] = now;
    if (launch->watch != EVERYTHING || (mask == all && !has_views)) return;
    View joined;
    for (uint32_t rest = mask; rest; rest &= rest - 1) {
        unsigned thread = first + __builtin_ctz(rest);
        joined |= views[thread];
        if (mask != all) joined.known |= Knowledge(own_key(thread), now);
    }
    for (uint32_t rest = mask; rest; rest &= rest - 1) views[first + __builtin_ctz(rest)] = joined;
    has_views = true;
}

Knowledge own_past() {
    if (launch->watch != EVERYTHING) return {};
    Knowledge past(own_key(current), ++now);
    if (barrier_time > block_start) past |= Knowledge(own_key(WHOLE_BLOCK), barrier_time);
    if (warp_times[current / 32] > barrier_time) past |= Knowledge(own_key(FIRST_WARP + current / 32), warp_times[current / 32]);
    return past | views[current].known | block_view.known | views[current].seen | block_view.seen;
}

void learn(const Knowledge &past) { own_view().known |= past; }

void release(Scope scope) {
    View &own = own_view();
    own.released[BLOCK] |= own_past();
    if (scope == DEVICE) own.released[DEVICE] = own.released[BLOCK];
}

void acquire(Scope scope) {
    if (scope == DEVICE) learn(views[current].seen | block_view.seen);
}

void fence(Scope scope) { acquire(scope), release(scope); }

// An atomic adds to what the flag's earlier writers released, and a store replaces it.
void write_flag(const void *address, bool is_shared, bool is_update) {
    const View &own = views[current];
    if (!own.released[BLOCK] && !block_view.released[BLOCK]) {
        if (!is_update && !flags.empty()) flags.erase(address);
        return;
    }
    Flag &flag = flags[address];
    if (!is_update || (is_shared && flag.block != block_start)) flag = {};
    if (flag.block != block_start) flag.released[BLOCK] = {}, flag.block = block_start;
    for (const View *view : {&own, (const View *)&block_view}) {
        flag.released[DEVICE] |= view->released[DEVICE];
        if (!view->released[BLOCK].is(view->released[DEVICE])) flag.released[BLOCK] |= view->released[BLOCK];
    }
}

void read_flag(const void *address, bool is_shared) {
    auto found = flags.empty() ? flags.end() : flags.find(address);
    if (found == flags.end()) return;
    const Flag &flag = found->second;
    if (flag.block == block_start) own_view().seen |= flag.released[BLOCK];
    if (flag.block == block_start || !is_shared) own_view().seen |= flag.released[DEVICE];
}

void forget_order() { order_new_block(), flags.clear(), block_starts.clear(), Knowledge::Node::release_spares(); }

}  // namespace emulator
