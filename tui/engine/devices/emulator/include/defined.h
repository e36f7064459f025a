// Shifts and casts as PTX defines them, where C++ does not. defined_behaviour.py puts them in.
#pragma once
#include <limits>
#include <type_traits>

namespace emulator {

template <class T> using IfWhole = std::enable_if_t<std::is_integral_v<std::remove_reference_t<T>>, int>;
template <class T> using IfNotWhole = std::enable_if_t<!std::is_integral_v<std::remove_reference_t<T>>, int>;
template <class T> using IfScalar = std::enable_if_t<std::is_scalar_v<std::decay_t<T>>, int>;
template <class T> using IfNotScalar = std::enable_if_t<!std::is_scalar_v<std::decay_t<T>>, int>;

// `a << b` becomes `a << Shift() << b`, which needs no knowledge of where either side ends.
struct Shift {};
template <class T> struct Shifted {
    T value;
};

#define SHIFT(op, beyond)                                                                                     \
    template <class T, IfWhole<T> = 0> BUILT_IN constexpr auto operator op(T value, Shift) {                  \
        return Shifted<decltype(+value)>{value};                                                              \
    }                                                                                                         \
    template <class T, IfNotWhole<T> = 0> BUILT_IN constexpr T &&operator op(T &&other, Shift) {              \
        return static_cast<T &&>(other);                                                                      \
    }                                                                                                         \
    template <class T, class By, IfScalar<By> = 0> BUILT_IN constexpr T operator op(Shifted<T> left, By by) { \
        return unsigned(by) < 8 * sizeof(T) ? left.value op unsigned(by) : beyond;                            \
    }                                                                                                         \
    template <class T, class By, IfNotScalar<By> = 0> BUILT_IN constexpr auto operator op(Shifted<T> left, By &&by) { \
        return left.value op by;                                                                              \
    }
SHIFT(<<, 0)
SHIFT(>>, -T(left.value < 0))
#undef SHIFT

template <class To, class From, IfScalar<From> = 0> BUILT_IN constexpr To fitted(From value) {
    using Limits = std::numeric_limits<To>;
    if constexpr (std::is_floating_point_v<From>) {
        if (value != value) return sizeof(From) == 8 || sizeof(To) == 8 ? To(1) << (8 * sizeof(To) - 1) : 0;
        if (value <= Limits::min()) return Limits::min();
        if (value >= Limits::max()) return Limits::max();
    }
    return (To)value;
}
template <class To, class From, IfNotScalar<From> = 0> BUILT_IN constexpr To fitted(From &&value) { return (To)value; }

// `(int)x` becomes `(int)(Fitted<int>)x`, for the same reason.
template <class To> struct Fitted {
    To value;
    template <class From, IfScalar<From> = 0> BUILT_IN constexpr Fitted(From from) : value(fitted<To>(from)) {}
    template <class From, IfNotScalar<From> = 0> BUILT_IN constexpr Fitted(From &&from) : value((To)from) {}
    BUILT_IN constexpr operator To() const { return value; }
};

}  // namespace emulator
