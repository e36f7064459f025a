// What local_checks.py puts in device functions: bounds, values for unset variables, and returns.
#pragma once

namespace emulator {

// Anything but an array passes. A shared array is a reference here, and is checked by address.
// A member of one element is an old way to write one of any length.
template <class Array, unsigned AXIS, bool IS_MEMBER, class Index, IfScalar<Index> = 0>
BUILT_IN constexpr Index within(const char *name, Index index) {
    constexpr size_t count = std::extent_v<Array, AXIS>;
    if constexpr (count > IS_MEMBER)
        if (size_t(index) >= count) overrun(name, (long long)index, count);
    return index;
}
template <class Array, unsigned AXIS, bool IS_MEMBER, class Index, IfNotScalar<Index> = 0>
BUILT_IN constexpr Index &&within(const char *, Index &&index) {
    return static_cast<Index &&>(index);
}

template <class T> BUILT_IN void leave_unset(T &variable, const char *name) {
    if constexpr (std::is_trivially_default_constructible_v<T> && !std::is_empty_v<T> && !std::is_const_v<T>) {
        uint64_t bits = unset_bits(name);
        if constexpr (sizeof(T) > 8) __builtin_memset((void *)&variable, char(bits), sizeof(T));
        else __builtin_memcpy((void *)&variable, &bits, sizeof(T));
    }
}

template <class T> BUILT_IN T unset(const char *name) {
    T variable;
    return leave_unset(variable, name), variable;
}

// Stands in for a local that is used through pointers. In registers it would need no alignment.
template <class Array, bool = std::is_array_v<Array> || std::is_trivially_default_constructible_v<Array>> struct Guarded : Local {
    static constexpr size_t GAP = sizeof(Array) < 1024 ? 1024 : sizeof(Array) > 4096 ? 4096 : sizeof(Array);
    using Element = std::remove_all_extents_t<Array>;
    char before[GAP];
    alignas(64) char bytes[sizeof(Array)];
    char after[GAP];

    BUILT_IN Guarded(Array &declared, const char *name) : Local{nullptr, bytes, name, sizeof(Array) / sizeof(Element), sizeof(Element), GAP} {
        __builtin_memcpy(bytes, (const void *)&declared, sizeof bytes), enter_local(this);
    }
    BUILT_IN ~Guarded() { leave_local(this); }
    BUILT_IN Array &array() { return *(Array *)bytes; }
};

template <class Object> struct Guarded<Object, false> {  // which a copy of its bytes cannot stand for
    Object &declared;
    BUILT_IN Guarded(Object &declared, const char *) : declared(declared) {}
    BUILT_IN Object &array() { return declared; }
};

BUILT_IN constexpr void returned(unsigned first_site, unsigned end_site, unsigned first_line, unsigned end_line) {
    if (!__builtin_is_constant_evaluated()) leave(first_site, end_site, first_line, end_line);
}

}  // namespace emulator
