// float4 and its kin, which are aligned to their size unless they have three elements.
#pragma once

template <class T, int N> struct HIP_vector_type;
#define GPULENS_LIST(...) __VA_ARGS__
#define GPULENS_VECTOR(N, alignment, fields, parameters, ...)                      \
  template <class T> struct alignas(alignment * sizeof(T)) HIP_vector_type<T, N> { \
    union {                                                                        \
      struct { T GPULENS_LIST fields; };                                           \
    };                                                                             \
    HIP_vector_type() = default;                                                   \
    GPULENS_BOTH constexpr HIP_vector_type parameters : __VA_ARGS__ {}             \
  };
GPULENS_VECTOR(1, 1, (x), (T x), x(x))
GPULENS_VECTOR(2, 2, (x, y), (T x, T y), x(x), y(y))
GPULENS_VECTOR(3, 1, (x, y, z), (T x, T y, T z), x(x), y(y), z(z))
GPULENS_VECTOR(4, 4, (x, y, z, w), (T x, T y, T z, T w), x(x), y(y), z(z), w(w))

#define GPULENS_VECTOR_OPERATOR(op)                                                            \
  template <class T, int N>                                                                    \
  GPULENS_BOTH HIP_vector_type<T, N>& operator op##=(HIP_vector_type<T, N>& a,                 \
                                                     const HIP_vector_type<T, N>& b) {         \
    for (int i = 0; i < N; ++i) (&a.x)[i] op##= (&b.x)[i];                                     \
    return a;                                                                                  \
  }                                                                                            \
  template <class T, int N>                                                                    \
  GPULENS_BOTH HIP_vector_type<T, N>& operator op##=(HIP_vector_type<T, N>& a, decltype(T()) b) { \
    for (int i = 0; i < N; ++i) (&a.x)[i] op##= b;                                             \
    return a;                                                                                  \
  }                                                                                            \
  template <class T, int N, class U>                                                           \
  GPULENS_BOTH auto operator op(HIP_vector_type<T, N> a, const U& b)                           \
      -> decltype(a op##= b, HIP_vector_type<T, N>()) {                                        \
    return a op##= b;                                                                          \
  }                                                                                            \
  template <class T, int N>                                                                    \
  GPULENS_BOTH HIP_vector_type<T, N> operator op(decltype(T()) a, HIP_vector_type<T, N> b) {   \
    for (int i = 0; i < N; ++i) (&b.x)[i] = a op (&b.x)[i];                                    \
    return b;                                                                                  \
  }
GPULENS_VECTOR_OPERATOR(+)
GPULENS_VECTOR_OPERATOR(-)
GPULENS_VECTOR_OPERATOR(*)
GPULENS_VECTOR_OPERATOR(/)

#define GPULENS_VECTORS(name, T)                                                \
  using name##1 = HIP_vector_type<T, 1>;                                        \
  using name##2 = HIP_vector_type<T, 2>;                                        \
  using name##3 = HIP_vector_type<T, 3>;                                        \
  using name##4 = HIP_vector_type<T, 4>;                                        \
  GPULENS_BOTH name##1 make_##name##1(T x) { return {x}; }                      \
  GPULENS_BOTH name##2 make_##name##2(T x, T y) { return {x, y}; }              \
  GPULENS_BOTH name##3 make_##name##3(T x, T y, T z) { return {x, y, z}; }      \
  GPULENS_BOTH name##4 make_##name##4(T x, T y, T z, T w) { return {x, y, z, w}; }
GPULENS_VECTORS(char, signed char)
GPULENS_VECTORS(uchar, unsigned char)
GPULENS_VECTORS(short, short)
GPULENS_VECTORS(ushort, unsigned short)
GPULENS_VECTORS(int, int)
GPULENS_VECTORS(uint, unsigned)
GPULENS_VECTORS(long, long)
GPULENS_VECTORS(ulong, unsigned long)
GPULENS_VECTORS(longlong, long long)
GPULENS_VECTORS(ulonglong, unsigned long long)
GPULENS_VECTORS(float, float)
GPULENS_VECTORS(double, double)
using uint = unsigned;
using uchar = unsigned char;
using ushort = unsigned short;
