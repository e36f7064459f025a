// What inline_ptx.py turns instructions into. A register is its bits, in a uint64_t.
#pragma once

namespace emulator::ptx {

template <class T> BUILT_IN uint64_t bits(T value) { return bits_as<uint64_t>(value); }
template <class T> BUILT_IN T as(uint64_t value) { return bits_as<T>(value); }
// An operand that is narrower than its register is promoted first, as a bool or a char is.
template <class T> BUILT_IN uint64_t operand(T value) {
    if constexpr (std::is_integral_v<T> || std::is_enum_v<T>) return uint64_t(value);
    else return bits(value);
}
template <class T> BUILT_IN void assign(T &output, uint64_t value) { output = as<std::remove_volatile_t<T>>(value); }
template <class T> BUILT_IN uint64_t current(T &output) { return operand<std::remove_volatile_t<T>>(output); }

BUILT_IN char *in_shared(uint64_t address) { return shared_window + uint32_t(address); }
template <class T, int COUNT> struct alignas(sizeof(T) * COUNT) Vector {
    T at[COUNT];
};
template <class T> BUILT_IN T load_strong(const void *address, Scope scope) {
    T value;
    return load_atomic(address, &value, sizeof value, scope), value;
}

template <class T> BUILT_IN T shifted_left(T value, unsigned by) { return by < 8 * sizeof(T) ? value << by : 0; }
template <class T> BUILT_IN T shifted_right(T value, unsigned by) { return by < 8 * sizeof(T) ? value >> by : -T(value < 0); }
template <class T> BUILT_IN T field(T value, unsigned start, unsigned length) {
    constexpr unsigned WIDTH = 8 * sizeof(T);
    start &= 255, length &= 255;
    if (!length) return 0;
    T low = shifted_right(value, start);
    return length >= WIDTH ? low : shifted_right(shifted_left(low, WIDTH - length), WIDTH - length);
}
BUILT_IN uint32_t logic(uint32_t a, uint32_t b, uint32_t c, uint32_t table) {
    uint32_t result = 0;
    for (int row = 0; row < 8; ++row)
        if (table >> row & 1) result |= (row & 4 ? a : ~a) & (row & 2 ? b : ~b) & (row & 1 ? c : ~c);
    return result;
}
BUILT_IN uint32_t permuted(uint32_t low, uint32_t high, uint32_t choices) {
    uint32_t result = __byte_perm(low, high, choices);
    for (int i = 0; i < 4; ++i)
        if (choices >> 4 * i & 8) result = result >> 8 * i & 128 ? result | 255u << 8 * i : result & ~(255u << 8 * i);
    return result;
}
BUILT_IN float rounded_to_tf32(float value) { return isfinite(value) ? as_tf32(__uint_as_float(__float_as_uint(value) + 0x1000)) : value; }

enum Direction { up, down, bfly, idx };
BUILT_IN uint32_t shuffled(Direction direction, uint32_t value, int by, int control, uint32_t mask, uint64_t &is_inside) {
    int own = lane(), segment = control >> 8 & 31, first = own & segment, bound = first | (control & 31 & ~segment);
    by &= 31;
    int source = direction == up ? own - by : direction == down ? own + by : direction == bfly ? own ^ by : first | (by & ~segment);
    is_inside = direction == up ? source >= bound : source <= bound;
    return shuffle(mask, value, source, is_inside);
}

// Lanes 8 * matrix to 8 * matrix + 7 have the addresses of its rows.
BUILT_IN uint32_t loaded_matrix(char *own_row, int matrix, bool is_transposed) {
    const Exchange &all = whole_warp(uint64_t(own_row), MATRIX);
    const uint64_t *rows = all.values + 8 * matrix;
    unsigned group = lane() / 4, pair = lane() % 4;
    if (rows[group] % 16) trap("loads a matrix whose row is not aligned to 16 bytes");
    if (!is_transposed) return ((uint32_t *)rows[group])[pair];
    uint16_t *low = (uint16_t *)rows[2 * pair] + group, *high = (uint16_t *)rows[2 * pair + 1] + group;
    return *low | uint32_t(*high) << 16;
}

BUILT_IN float from_half(uint16_t half) {
    int exponent = half >> 10 & 31, fraction = half & 1023;
    float size = exponent == 31 ? (fraction ? NAN : INFINITY) : exponent ? __uint_as_float((exponent + 112) << 23 | fraction << 13) : fraction * 0x1p-24f;
    return half >> 15 ? -size : size;
}
BUILT_IN uint16_t to_half(double value) {
    double size = fabs(value);
    int exponent = size < 0x1p-14 ? -14 : ilogb(size);
    unsigned magnitude = size != size ? 0x7fff : size >= 65520 ? 0x7c00 : ((exponent + 14) << 10) + unsigned(nearbyint(ldexp(size, 10 - exponent)));
    return magnitude | (signbit(value) ? 0x8000 : 0);
}

}  // namespace emulator::ptx
