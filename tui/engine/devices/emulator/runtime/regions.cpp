// The memory that a kernel may use: buffers, shared arrays, device variables and its local arrays.
#include <vector>

#include "inside.h"

// What sets the shared arrays that are declared outside any function. The linker gathers them.
extern "C" __attribute__((weak, visibility("hidden"))) void (*__start_emulator_shared[])(), (*__stop_emulator_shared[])();

namespace emulator {

char *shared_window;
const Local *locals;

namespace {

constexpr size_t MOST_SHARED = 256 << 10, ARRAY_SPACING = 3 * MOST_SHARED;
constexpr unsigned MOST_ARRAYS = 128;
constexpr size_t VARIABLE_GAP = 4096;  // as variables.py leaves on each side

Region arrays[MOST_ARRAYS];  // the first is the dynamic one
unsigned array_count;
std::vector<Region> buffers, variables;

void *add_array(const void *key, size_t size, const char *name) {
    if (array_count == MOST_ARRAYS) unsupported("more shared arrays than the emulator can hold");
    if (!shared_window) shared_window = (char *)reserve(MOST_ARRAYS * ARRAY_SPACING);
    char *start = shared_window + array_count * ARRAY_SPACING + MOST_SHARED;
    return arrays[array_count++] = {{start, size, name, true}, true, key}, start;
}

__attribute__((constructor)) void add_global_arrays() {
    dynamic_shared();
    for (auto set = __start_emulator_shared; set != __stop_emulator_shared; ++set) (*set)();
}

__attribute__((destructor)) void release_arrays() { munmap(shared_window, MOST_ARRAYS * ARRAY_SPACING); }

uint64_t distance(const Buffer &buffer, const char *address) {
    const char *end = buffer.start + buffer.size;
    return address < buffer.start ? buffer.start - address : address > end ? address - end : 0;
}

const char *unit_of(size_t size) { return size == 1 ? "byte" : "bytes"; }

[[noreturn]] void refuse_beside(const Buffer &buffer, const char *address, size_t size, const char *verb) {
    stop(FAULT, "%s %zu %s at offset %ld of %s, which has %zu bytes", verb, size, unit_of(size), long(address - buffer.start),
         buffer.name, size_t(buffer.size));
}

[[noreturn]] void refuse_beside(const Local &local, const char *address, size_t size, const char *verb) {
    char elements[48] = "";
    if (local.count > 1) snprintf(elements, sizeof elements, "%zu elements in ", local.count);
    stop(FAULT, "%s %zu %s at offset %ld of `%s`, which has %s%zu bytes", verb, size, unit_of(size), long(address - local.start),
         local.name, elements, local.count * local.element_bytes);
}

[[noreturn]] void refuse(const char *address, size_t size, const char *verb) {
    const Buffer *nearest = nullptr;
    uint64_t least = 1ull << 35;
    auto consider = [&](const Buffer &buffer) {
        if (distance(buffer, address) < least) least = distance(buffer, address), nearest = &buffer;
    };
    for (const Region &buffer : buffers) consider(buffer);
    for (const Region &variable : variables) consider(variable);
    for (unsigned i = 0; i < array_count; ++i) consider(arrays[i]);
    if (size_t(address) < 1ull << 32) stop(FAULT, "%s %zu %s at offset %zu of a null pointer", verb, size, unit_of(size), size_t(address));
    if (locals && uint64_t(labs(address - locals->start)) < least) refuse_beside(*locals, address, size, verb);
    if (nearest) refuse_beside(*nearest, address, size, verb);
    stop(FAULT, "%s %zu %s at address %#zx, which is in no buffer", verb, size, unit_of(size), size_t(address));
}

}  // namespace

void *dynamic_shared() { return array_count ? arrays[0].start : add_array(nullptr, 0, "dynamic shared memory"); }

void *shared(const void *key, size_t size, const char *name) {
    for (unsigned i = 1; i < array_count; ++i)
        if (arrays[i].key == key) return arrays[i].start;
    return add_array(key, size, name);
}

bool is_shared(const void *address) { return size_t((char *)address - shared_window) < MOST_ARRAYS * ARRAY_SPACING; }
bool is_local(const void *address) { return size_t((char *)address - current_stack) < STACK_BYTES; }

void add_regions() {
    arrays[0].size = launch->shared_bytes;
    for (const Buffer *buffer = launch->buffers; buffer && buffer->start; ++buffer) buffers.push_back({*buffer});
    for (const Buffer *variable = launch->variables; variable && variable->start; ++variable)
        variables.push_back({{__ehdr_start + size_t(variable->start), variable->size, variable->name}});
}

void remove_regions() {
    for (Region &buffer : buffers) release_history(buffer);
    for (Region &variable : variables) release_history(variable);
    for (unsigned i = 0; i < array_count; ++i) release_history(arrays[i]);
    buffers.clear(), variables.clear();
}

__attribute__((noinline)) Region *region_of(const char *address, size_t size, const char *verb) {
    if (address >= __ehdr_start && address < _end) {
        for (Region &variable : variables) {
            if (holds(variable, address, size)) return &variable;
            if (distance(variable, address) < VARIABLE_GAP) refuse_beside(variable, address, size, verb);
        }
        return nullptr;
    }
    if (size_t at = size_t(address - shared_window) / ARRAY_SPACING; at < array_count && holds(arrays[at], address, size))
        return &arrays[at];
    for (Region &buffer : buffers)
        if (holds(buffer, address, size)) return &buffer;
    refuse(address, size, verb);
}

void enter_local(Local *local) { local->outer = locals, locals = local; }
void leave_local(const Local *local) { locals = local->outer; }

void check_local(const char *address, size_t size, const char *verb) {
    for (const Local *local = locals; local; local = local->outer) {
        long offset = address - local->start, bytes = local->count * local->element_bytes, gap = local->gap;
        if (offset < -gap || offset >= bytes + gap) continue;
        if (offset >= 0 && offset + long(size) <= bytes) return;
        refuse_beside(*local, address, size, verb);
    }
}

void overrun(const char *name, long long index, size_t count) {
    last_place = CALLER;
    stop(FAULT, "uses index %lld of `%s`, which has %zu element%s", index, name, count, count == 1 ? "" : "s");
}

}  // namespace emulator
