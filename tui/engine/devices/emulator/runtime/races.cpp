// Holds each access against the earlier ones to the same cell of memory: its last plain store, its
// last signals, and two of its loads. A region's cells are words until it is used in smaller parts.
#include <algorithm>
#include <unordered_set>
#include <vector>

#include "inside.h"

namespace emulator {

bool is_unsettled;

namespace {

// The hooks come before an access, so what depends on its value is left for the next one to settle.
struct {
    Region *region;
    char *start, *end;
    Stamp own, earlier;
    Sighting::Kind kind;
} disputed;  // a store, which is no race if it changes nothing
struct {
    char *address, fresh[16];
    size_t size;
} staled;  // memory that holds its last value but one, for a single load

// The threads that have stored one same value in a cell since the last barrier.
std::unordered_set<uint64_t> agreements;
uint64_t agreement(const char *cell, unsigned thread) { return uint64_t(cell) << 10 | thread; }

const char *latest_signal;
std::unordered_set<const char *> handed_on;  // cells that a block has read from another with no fence, and changed

struct Suspect {  // a plain load that races with an atomic, unless it only goes before a retrying one
    uint16_t site;
    Sighting sighting;
};
std::vector<Suspect> suspects;

size_t cell_count(const Region &region) { return (region.size >> region.shift) + 1; }
size_t history_bytes(const Region &region) { return 5 * sizeof(Stamp) * cell_count(region) + region.size; }
char *cell_start(const Region &region, size_t cell) { return region.start + (cell << region.shift); }
char *replaced_at(const Region &region, const char *address) { return region.replaced + (address - region.start); }

RARE void divide(Region &region, unsigned shift) {
    Region old = region;
    region.shift = shift, region.stores = (Stamp *)reserve(history_bytes(region));
    madvise(region.stores, history_bytes(region), MADV_HUGEPAGE);  // page faults would take most of the time
    size_t count = cell_count(region);
    region.signals = region.stores + count, region.loads = (Stamp(*)[2])(region.signals + count);
    region.rivals = (Stamp *)(region.loads + count), region.replaced = (char *)(region.rivals + count);
    for (size_t cell = 0; old.stores && cell < count; ++cell) {
        size_t whole = cell >> (old.shift - shift);
        if (old.has_stores && old.stores[whole].time) region.stores[cell] = old.stores[whole];
        if (old.has_signals && old.signals[whole].time) region.signals[cell] = old.signals[whole], region.rivals[cell] = old.rivals[whole];
        if (old.has_loads && old.loads[whole][0].time) memcpy(region.loads[cell], old.loads[whole], sizeof old.loads[0]);
    }
    if (old.has_signals) memcpy(region.replaced, old.replaced, region.size);
    release_history(old);
}

struct Cells {
    size_t first, end;
};
inline Cells cells_of(Region &region, const char *address, size_t size) {
    size_t offset = address - region.start;
    unsigned shift = __builtin_ctzl(offset | size | 4);
    if (__builtin_expect(!region.stores || shift < region.shift, 0)) settle(), divide(region, shift);
    return {offset >> region.shift, (offset + size) >> region.shift};
}

inline Stamp stamp_of(Manner manner) { return {now, current, manner, uint64_t(&site_at(last_place) - sites)}; }
uintptr_t place_of(Stamp stamp) { return sites[stamp.site].place; }
inline bool is_live(const Region &region, Stamp stamp) { return stamp.time >= (region.is_shared ? block_start : 1); }
inline bool is_of_block(Stamp stamp) { return stamp.time >= block_start; }
inline bool is_of_warp(Stamp stamp) { return is_of_block(stamp) && stamp.thread / 32 == current / 32; }
inline bool is_own(Stamp stamp) { return is_of_block(stamp) && stamp.thread == current; }
bool is_atomic(Stamp stamp) { return stamp.manner == ATOMIC || stamp.manner == BLOCK_ATOMIC; }
bool is_through_l1(Stamp load) { return load.manner == PLAIN && !sites[load.site].is_past_l1; }
Words name_of(Stamp stamp) { return thread_name(stamp.thread, turn_of(stamp)); }
const char *verb_of(Stamp store) { return is_atomic(store) ? "updates" : store.manner == COPY ? "copies to" : "writes"; }

const char *reason_of(Sighting::Kind kind, Stamp one, Stamp other) {
    switch (kind) {
    case Sighting::UNFINISHED_COPY: return "and nothing has waited for that copy";
    case Sighting::BLOCK_SCOPE: return "but an atomic of block scope is not atomic between blocks";
    case Sighting::LOCKSTEP: return "which is right only if the warp runs in lockstep. That is not promised: add __syncwarp()";
    case Sighting::UNFENCED: return "with no __threadfence() after the flag is read, so a GPU may give a stale value";
    default: break;
    }
    if (turn_of(one) != turn_of(other)) return "with no __threadfence() and flag between them";
    return one.thread / 32 == other.thread / 32 ? "with no __syncwarp() or barrier between them" : "with no barrier between them";
}

const char *title_of(Sighting::Kind kind) {
    switch (kind) {
    case Sighting::UNFINISHED_COPY: return "A missing wait";
    case Sighting::LOCKSTEP: return "Volatile accesses within a warp";
    case Sighting::UNFENCED: return "A missing fence";
    default: return "A race";
    }
}

// `first` is the load, if one of them is.
struct Conflict {
    const Region &region;
    size_t cell;
    Stamp first, store;
    bool is_load;

    void write(Sighting *into, Sighting::Kind reason) const {
        describe(into, "%s: %s %s offset %zu of %s{0}, and %s %s it{1}, %s", title_of(into->kind), name_of(first).text,
                 is_load ? "reads" : verb_of(first), cell << region.shift, region.name, name_of(store).text, verb_of(store),
                 reason_of(reason, first, store));
    }
    RARE void note(Sighting::Kind kind, Sighting::Kind reason) const {
        if (launch->watch != EVERYTHING && kind != Sighting::UNFINISHED_COPY) return;
        if (Sighting *hazard = new_hazard(kind, place_of(first), place_of(store))) write(hazard, reason);
    }
    void note(Sighting::Kind kind) const { note(kind, kind); }
    RARE void doubt(Sighting::Kind kind) const {
        if (launch->watch != EVERYTHING) return;
        if (Sighting *doubt = new_doubt(kind, place_of(store))) doubt->places[0] = offset_of(place_of(first)), write(doubt, kind);
    }
    RARE void suspect() const {
        if (launch->watch != EVERYTHING || sites[first.site].is_retried) return;
        for (const Suspect &known : suspects)
            if (known.site == first.site) return;
        suspects.push_back({uint16_t(first.site), {Sighting::RACE, {}, {offset_of(place_of(first)), offset_of(place_of(store))}}});
        write(&suspects.back().sighting, Sighting::RACE);
    }
};

// 0 for one that is ordered before the current thread. Else 1 in its warp, 2 in its block, or 3.
inline int distance_to(const Region &region, Stamp earlier) {
    if (!is_live(region, earlier) || ordering_of(earlier) != UNORDERED) return 0;
    return is_of_warp(earlier) ? 1 : is_of_block(earlier) ? 2 : 3;
}

// Keeps the two that are furthest apart, so that any later store is unordered with one if it is with any.
inline void remember(const Region &region, Stamp (&loads)[2], Stamp load) {
    int first = distance_to(region, loads[0]);
    loads[first == 3 || (first && first >= distance_to(region, loads[1]))] = load;
}

// A thread that has read a signal comes after it, even where no fence says so.
bool is_observed(const Region &region, size_t cell) {
    for (Stamp load : region.loads[cell])
        if (load.time > region.signals[cell].time && ordering_of(load) != UNORDERED) return true;
    return false;
}

bool crosses_scope(Stamp own, Stamp earlier) {
    return (own.manner == BLOCK_ATOMIC || earlier.manner == BLOCK_ATOMIC) && !is_of_block(earlier);
}

RARE void note_unwritten(const Region &region, size_t cell, const char *verb, Sighting::Kind kind = Sighting::UNWRITTEN) {
    if (Sighting *hazard = new_hazard(kind, last_place, 0))
        describe(hazard, "A read of unwritten memory: %s %s offset %zu of %s{0}, %s", own_name().text, verb, cell << region.shift, region.name,
                 region.is_shared ? "which no thread of the block has written" : "which has no fill, and which no thread has written");
}

inline bool is_written(const Region &region, size_t cell) {
    return is_live(region, region.stores[cell]) || (region.has_signals && is_live(region, region.signals[cell]));
}

// A struct is copied with its padding, so a load that has some written bytes is only a doubt.
// So is one in CUB, which reads ahead of its data. Only its line tells that, so it is noted as both.
RARE void check_unwritten(const Region &region, Cells cells, size_t unwritten) {
    size_t cell = cells.first;
    while (is_written(region, cell)) ++cell;
    if (!region.is_shared) return note_unwritten(region, cell, "reads");
    if (unwritten == cells.end - cells.first) note_unwritten(region, cell, "reads", Sighting::UNWRITTEN_SHARED);
    if (Sighting *doubt = new_doubt(Sighting::PARTLY_WRITTEN, 0))
        describe(doubt, "A read of unwritten memory: %s reads offset %zu of %s{0}, which no thread of the block has written",
                 own_name().text, cell << region.shift, region.name);
    for (; cell < cells.end; ++cell)
        if (!is_written(region, cell)) memset(cell_start(region, cell), filler(), 1 << region.shift);
}

// Returns whether a GPU could give this load the value from before the signal.
__attribute__((noinline)) bool check_signal_read(const Region &region, size_t cell, Stamp own) {
    Stamp signal = region.signals[cell];
    if (!distance_to(region, signal)) {
        // A thread can learn from an atomic that it is the last to update that word, but not another.
        bool may_know = own.manner != PLAIN && latest_signal == cell_start(region, cell);
        if (may_know || !distance_to(region, signal = region.rivals[cell])) return false;
    }
    Conflict conflict{region, cell, own, signal, true};
    if (own.manner == PLAIN) {
        if (!is_observed(region, cell)) is_atomic(signal) ? conflict.suspect() : conflict.note(Sighting::RACE);
    } else if (crosses_scope(own, signal)) {
        conflict.note(Sighting::BLOCK_SCOPE);
    } else if (own.manner == VOLATILE && signal.manner == VOLATILE && is_of_warp(signal)) {
        conflict.note(Sighting::LOCKSTEP);
    } else if (std::max(uint64_t(region.loads[cell][0].time), uint64_t(region.loads[cell][1].time)) <= region.signals[cell].time) {
        return conflict.doubt(Sighting::STALE_READ), true;
    }
    return false;
}

RARE void check_store_read(const Region &region, size_t cell, Stamp own, Ordering ordering) {
    Conflict conflict{region, cell, own, region.stores[cell], true};
    if (conflict.store.manner == COPY) conflict.note(Sighting::UNFINISHED_COPY);
    else if (ordering == UNORDERED && !agreements.count(agreement(cell_start(region, cell), current))) conflict.note(Sighting::RACE);
    else if (ordering == SEEN_WITHOUT_FENCE && is_through_l1(own)) conflict.note(Sighting::UNFENCED);
}

void dispute(Region &region, size_t cell, Stamp own, Stamp earlier, Sighting::Kind kind) {
    if (own.manner == COPY || is_atomic(own) || is_atomic(earlier)) return Conflict{region, cell, own, earlier}.note(kind);
    char *start = cell_start(region, cell), *end = cell_start(region, cell + 1);
    if (!disputed.region) disputed = {&region, start, start, own, earlier, kind};
    memcpy(replaced_at(region, disputed.end), disputed.end, end - disputed.end);
    disputed.end = end, is_unsettled = true;
    turn_left = turn_left + 2;  // a struct's copy has one more hook before its store
}

RARE void check_store_after_store(Region &region, size_t cell, Stamp own, Ordering ordering) {
    Stamp store = region.stores[cell];
    if (store.manner == COPY) return Conflict{region, cell, own, store}.note(Sighting::UNFINISHED_COPY);
    if (ordering == UNORDERED) return dispute(region, cell, own, store, Sighting::RACE);
    // Blocks that take turns to change a value leave old copies of it in their L1 caches.
    // The first to do so, as the last block of a reduction is, can have none.
    for (Stamp load : region.loads[cell]) {
        if (!is_own(load) || !is_through_l1(load)) continue;
        if (!handed_on.insert(cell_start(region, cell)).second) Conflict{region, cell, load, store, true}.note(Sighting::RACE, Sighting::UNFENCED);
        return;
    }
}

__attribute__((noinline)) void check_store_after_signal(Region &region, size_t cell, Stamp own) {
    Stamp signal = region.signals[cell];
    bool is_signal = own.manner != PLAIN && own.manner != COPY;
    Stamp &rival = region.rivals[cell];
    if (!is_atomic(own)) rival = {};
    else if (is_atomic(signal) && distance_to(region, signal) > distance_to(region, rival)) rival = signal;
    if (is_signal && (is_atomic(own) || is_atomic(signal))) {
        if (crosses_scope(own, signal) && ordering_of(signal) == UNORDERED) Conflict{region, cell, own, signal}.note(Sighting::BLOCK_SCOPE);
    } else if (ordering_of(signal) == UNORDERED && !is_observed(region, cell)) {
        dispute(region, cell, own, signal, is_signal && is_of_warp(signal) ? Sighting::LOCKSTEP : Sighting::RACE);
    }
}

RARE void check_store_after_load(const Region &region, size_t cell, Stamp own, Stamp load) {
    Conflict conflict{region, cell, load, own, true};
    if (load.manner == PLAIN && is_atomic(own)) conflict.suspect();
    else if (load.manner == PLAIN || own.manner == PLAIN || own.manner == COPY) conflict.note(Sighting::RACE);
    else if (crosses_scope(own, load)) conflict.note(Sighting::BLOCK_SCOPE);
    else if (load.manner == VOLATILE && own.manner == VOLATILE) is_of_warp(load) ? conflict.note(Sighting::LOCKSTEP) : conflict.doubt(Sighting::EARLY_READ);
}

void settle_dispute() {
    const Region &region = *disputed.region;
    disputed.region = nullptr;
    for (char *at = disputed.start; at < disputed.end; at += 1 << region.shift) {
        size_t cell = (at - region.start) >> region.shift;
        if (memcmp(at, replaced_at(region, at), 1 << region.shift)) return Conflict{region, cell, disputed.own, disputed.earlier}.note(disputed.kind);
        agreements.insert(agreement(at, disputed.own.thread));
        if (is_of_block(disputed.earlier)) agreements.insert(agreement(at, disputed.earlier.thread));
    }
}

}  // namespace

inline void watch_load(Region &region, char *address, size_t size, Manner manner) {
    Cells cells = cells_of(region, address, size);
    if (manner != PLAIN) ++now;
    Stamp own = stamp_of(manner);
    size_t unwritten = 0;
    bool may_be_stale = false;
    for (size_t cell = cells.first; cell < cells.end; ++cell) {
        if (region.is_unwritten) unwritten += !is_written(region, cell);
        if (Stamp store = region.has_stores ? region.stores[cell] : Stamp{}; is_live(region, store))
            if (Ordering ordering = ordering_of(store); ordering != ORDERED || store.manner == COPY) check_store_read(region, cell, own, ordering);
        if (region.has_signals) may_be_stale |= check_signal_read(region, cell, own);
        remember(region, region.loads[cell], own);
    }
    region.has_loads = true;
    if (unwritten) check_unwritten(region, cells, unwritten);
    if (may_be_stale && launch->filler == STALE && size <= sizeof staled.fresh && is_varied()) {
        memcpy(staled.fresh, address, size), memcpy(address, replaced_at(region, address), size);
        staled.address = address, staled.size = size, is_unsettled = true;
    } else if (manner != PLAIN) {
        read_flag(address, region.is_shared);
    }
}

inline void watch_store(Region &region, char *address, size_t size, Manner manner, Update update) {
    Cells cells = cells_of(region, address, size);
    Stamp own = stamp_of(manner);
    bool is_signal = manner != PLAIN && manner != COPY;
    if (is_atomic(own)) read_flag(address, region.is_shared);
    for (size_t cell = cells.first; cell < cells.end; ++cell) {
        if (update != REPLACING && region.is_unwritten && !is_written(region, cell)) note_unwritten(region, cell, "updates");
        if (Stamp store = region.has_stores ? region.stores[cell] : Stamp{}; is_live(region, store))
            if (Ordering ordering = ordering_of(store); ordering != ORDERED || store.manner == COPY) check_store_after_store(region, cell, own, ordering);
        if (region.has_signals && is_live(region, region.signals[cell])) {
            check_store_after_signal(region, cell, own);
            region.signals[cell] = {};
        }
        if (region.has_loads && !disputed.region)
            for (Stamp load : region.loads[cell])
                if (is_live(region, load) && ordering_of(load) == UNORDERED) check_store_after_load(region, cell, own, load);
        (is_signal ? region.signals : region.stores)[cell] = own;
    }
    (is_signal ? region.has_signals : region.has_stores) = true;
    if (!is_signal) return;
    memcpy(replaced_at(region, address), address, size), ++now, latest_signal = address;
    write_flag(address, region.is_shared, is_atomic(own));
}

void mark_retried(Region &region, const char *address) {
    if (!region.has_loads) return;
    for (Stamp load : region.loads[(address - region.start) >> region.shift])
        if (is_own(load) && load.time >= region.signals[(address - region.start) >> region.shift].time) sites[load.site].is_retried = true;
}

void land_copy(char *address, size_t size, Stamp stamp) {
    Region *region = launch->watch != ADDRESSES ? region_of(address, size, "copies") : nullptr;
    if (!region) return;
    Cells cells = cells_of(*region, address, size);
    std::fill(region->stores + cells.first, region->stores + cells.end, stamp);
}

__attribute__((noinline)) void settle(bool is_load) {
    if (staled.address) memcpy(staled.address, staled.fresh, staled.size), staled.address = nullptr;
    if (disputed.region && !is_load) settle_dispute();
    is_unsettled = disputed.region;
}

void forget_agreements() {
    if (!agreements.empty()) agreements = {};
}

void report_unretried_reads() {
    for (const Suspect &suspect : suspects)
        if (!sites[suspect.site].is_retried)
            if (Sighting *hazard = new_hazard(Sighting::RACE, sites[suspect.site].place, 0)) *hazard = suspect.sighting;
    suspects.clear(), handed_on.clear();
}

void release_history(Region &region) {
    if (region.stores) munmap(region.stores, history_bytes(region));
    region.stores = nullptr, region.has_stores = region.has_signals = region.has_loads = false;
}

}  // namespace emulator
