// Each byte, or each half, of a word on its own.
#pragma once

#define PACKED(name, Part, result)                                                                 \
    inline unsigned name(unsigned left, unsigned right) {                                          \
        constexpr int BITS = 8 * sizeof(Part), LOW = std::numeric_limits<Part>::min(), HIGH = std::numeric_limits<Part>::max(); \
        unsigned packed = 0;                                                                       \
        for (int shift = 0; shift < 32; shift += BITS) {                                           \
            int a = Part(left >> shift), b = Part(right >> shift);                                 \
            packed |= (unsigned(result) & ((1u << BITS) - 1)) << shift;                            \
        }                                                                                          \
        return packed;                                                                             \
    }
#define PACKED_SIZES(name, sign, result) PACKED(name##4, sign##int8_t, result) PACKED(name##2, sign##int16_t, result)
#define PACKED_SIGNS(name, result) PACKED_SIZES(name##s, , result) PACKED_SIZES(name##u, u, result)
PACKED_SIZES(__vadd, , a + b) PACKED_SIZES(__vsub, , a - b)
PACKED_SIZES(__vaddss, , min(max(a + b, LOW), HIGH)) PACKED_SIZES(__vaddus, u, min(a + b, HIGH))
PACKED_SIZES(__vsubss, , min(max(a - b, LOW), HIGH)) PACKED_SIZES(__vsubus, u, max(a - b, LOW))
PACKED_SIZES(__vcmpeq, , -(a == b)) PACKED_SIZES(__vcmpne, , -(a != b))
PACKED_SIGNS(__vcmplt, -(a < b)) PACKED_SIGNS(__vcmple, -(a <= b)) PACKED_SIGNS(__vcmpgt, -(a > b)) PACKED_SIGNS(__vcmpge, -(a >= b))
PACKED_SIGNS(__vmin, min(a, b)) PACKED_SIGNS(__vmax, max(a, b)) PACKED_SIGNS(__vabsdiff, abs(a - b))
PACKED_SIZES(__vseteq, , a == b) PACKED_SIZES(__vsetne, , a != b)
PACKED_SIGNS(__vsetlt, a < b) PACKED_SIGNS(__vsetle, a <= b) PACKED_SIGNS(__vsetgt, a > b) PACKED_SIGNS(__vsetge, a >= b)
#undef PACKED
#undef PACKED_SIZES
#undef PACKED_SIGNS
