// The report's hazards and doubts, each noted once for its places in the kernel.
#include "inside.h"

namespace emulator {

Site sites[1 << 16];

namespace {

constexpr unsigned MOST_SITES = 60000;
uint16_t used_sites[MOST_SITES];
unsigned site_count;

RARE Site &added_site(uint16_t at, uintptr_t place) {
    while (sites[at].place && sites[at].place != place) ++at;
    if (sites[at].place) return sites[at];
    if (site_count == MOST_SITES) stop(UNSUPPORTED, "reaches more loads and stores than the emulator can tell apart");
    return used_sites[site_count++] = at, sites[at] = {place};
}

// Each kind has its share of the report, so that the harmless cannot crowd out the rest.
bool has_room_for(Sighting::Kind kind) {
    bool may_be_harmless = kind >= Sighting::LOCKSTEP;
    unsigned alike = 0;
    for (unsigned i = 0; i < report->hazard_count; ++i) alike += report->hazards[i].kind == kind;
    return alike < (kind >= Sighting::BARRIER_COPIES ? 20 : may_be_harmless ? 2 : 4);
}

}  // namespace

inline Site &site_at(uintptr_t place) {
    uint16_t at = place / 4;
    return sites[at].place == place ? sites[at] : added_site(at, place);
}

Words thread_name(unsigned thread, uint64_t turn) {
    Words words;
    Index own = index_of(thread), block = block_at(turn);
    snprintf(words.text, sizeof words.text, "thread (%u,%u,%u) of block (%u,%u,%u)", own.x, own.y, own.z, block.x, block.y, block.z);
    return words;
}

Words own_name() { return thread_name(current, turn_of({now})); }

Sighting *new_hazard(Sighting::Kind kind, uintptr_t place, uintptr_t other_place) {
    if (launch->watch == ADDRESSES) return nullptr;
    uint64_t first = offset_of(place), second = offset_of(other_place);
    for (unsigned i = 0; i < report->hazard_count; ++i) {
        const Sighting &known = report->hazards[i];
        if (known.kind == kind && known.places[0] == first && known.places[1] == second) return nullptr;
    }
    return has_room_for(kind) ? &(report->hazards[report->hazard_count++] = {kind, {}, {first, second}}) : nullptr;
}

// Past the limit they share the last number, so that they are still varied.
Sighting *new_doubt(Sighting::Kind kind, uintptr_t other_place) {
    Site &site = site_at(last_place);
    if (site.doubt) return nullptr;
    if (report->doubt_count == MOST_DOUBTS) return site.doubt = MOST_DOUBTS, nullptr;
    site.doubt = ++report->doubt_count;
    return &(report->doubts[site.doubt - 1] = {kind, {}, {offset_of(last_place), offset_of(other_place)}});
}

void describe(Sighting *sighting, const char *format, ...) {
    va_list rest;
    va_start(rest, format), vsnprintf(sighting->text, sizeof sighting->text, format, rest), va_end(rest);
}

bool is_varied() { return site_at(last_place).doubt <= launch->varied; }
uint8_t filler() { return is_varied() ? launch->filler : 0; }

uint64_t unset_bits(const char *name) {
    last_place = CALLER;
    if (Sighting *doubt = new_doubt(Sighting::UNSET_LOCAL, 0))
        describe(doubt, "`%s`, declared{0}, is used before it is set", name);
    return filler() * 0x0101010101010101;
}

uint64_t from_absent_lane(unsigned source, uint32_t mask) {
    last_place = CALLER;
    if (Sighting *doubt = new_doubt(Sighting::ABSENT_LANE, 0)) {
        char why[64] = "which has exited";
        if (current / 32 * 32 + source >= thread_count) snprintf(why, sizeof why, "which a block of %u threads does not have", thread_count);
        else if (!(mask >> source & 1)) snprintf(why, sizeof why, "which the mask 0x%08x leaves out", mask);
        describe(doubt, "The shuffle{0} reads lanes that take no part, and the result depends on their values: %s reads lane %u, %s",
                 own_name().text, source, why);
    }
    return filler() * 0x0101010101010101;
}

void forget_sightings() {
    while (site_count) sites[used_sites[--site_count]] = {};
}

}  // namespace emulator
