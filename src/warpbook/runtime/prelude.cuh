// What device code may use of the C and C++ standard headers. The compiler has none of them, so
// a program that needs any gets this file in their place.
#pragma once

typedef unsigned short ushort;
typedef unsigned int uint;
typedef unsigned long ulong;
typedef decltype((char*)0 - (char*)0) ssize_t;

// The same choices as in CUDA's own headers, which declare these again.
typedef signed char int8_t, int_least8_t;
typedef short int16_t, int_least16_t;
typedef int int32_t, int_least32_t;
typedef long long int64_t, int_least64_t, intptr_t, intmax_t;
typedef unsigned char uint8_t, uint_least8_t, u_int8_t;
typedef unsigned short uint16_t, uint_least16_t, u_int16_t;
typedef unsigned uint32_t, uint_least32_t, u_int32_t;
typedef unsigned long long uint64_t, uint_least64_t, u_int64_t, uintptr_t, uintmax_t;

#define CHAR_BIT 8
#define SCHAR_MAX 127
#define SCHAR_MIN (-128)
#define UCHAR_MAX 255
#define CHAR_MAX ((char)-1 < 0 ? SCHAR_MAX : UCHAR_MAX)
#define CHAR_MIN ((char)-1 < 0 ? SCHAR_MIN : 0)
#define SHRT_MAX 32767
#define SHRT_MIN (-32768)
#define USHRT_MAX 65535
#define INT_MAX 2147483647
#define INT_MIN (-INT_MAX - 1)
#define UINT_MAX 4294967295U
#define LONG_MAX ((long)(~0UL >> 1))
#define LONG_MIN (-LONG_MAX - 1)
#define ULONG_MAX (~0UL)
#define LLONG_MAX 9223372036854775807LL
#define LLONG_MIN (-LLONG_MAX - 1)
#define ULLONG_MAX 18446744073709551615ULL
#define INT8_MAX SCHAR_MAX
#define INT8_MIN SCHAR_MIN
#define UINT8_MAX UCHAR_MAX
#define INT16_MAX SHRT_MAX
#define INT16_MIN SHRT_MIN
#define UINT16_MAX USHRT_MAX
#define INT32_MAX INT_MAX
#define INT32_MIN INT_MIN
#define UINT32_MAX UINT_MAX
#define INT64_MAX LLONG_MAX
#define INT64_MIN LLONG_MIN
#define UINT64_MAX ULLONG_MAX
#define SIZE_MAX ULLONG_MAX
#define RAND_MAX INT_MAX
#define INT32_C(value) value
#define UINT32_C(value) value##U
#define INT64_C(value) value##LL
#define UINT64_C(value) value##ULL
#define PRId64 "lld"
#define PRIu64 "llu"

#define FLT_MAX 0x1.fffffep+127f
#define FLT_MIN 0x1p-126f
#define FLT_EPSILON 0x1p-23f
#define FLT_MANT_DIG 24
#define DBL_MAX 0x1.fffffffffffffp+1023
#define DBL_MIN 0x1p-1022
#define DBL_EPSILON 0x1p-52
#define DBL_MANT_DIG 53
#define INFINITY __builtin_bit_cast(float, 0x7f800000)
#define NAN __builtin_bit_cast(float, 0x7fc00000)
#define HUGE_VALF INFINITY
#define HUGE_VAL ((double)INFINITY)
#define MAXFLOAT FLT_MAX

#define M_E 2.718281828459045
#define M_LOG2E 1.4426950408889634
#define M_LOG10E 0.4342944819032518
#define M_LN2 0.6931471805599453
#define M_LN10 2.302585092994046
#define M_PI 3.141592653589793
#define M_PI_2 (M_PI / 2)
#define M_PI_4 (M_PI / 4)
#define M_1_PI 0.3183098861837907
#define M_2_PI 0.6366197723675814
#define M_2_SQRTPI 1.1283791670955126
#define M_SQRT2 1.4142135623730951
#define M_SQRT1_2 0.7071067811865476

#define register  // older samples have it, and C++17 does not
#ifndef offsetof
#define offsetof(type, member) ((size_t)&((type*)0)->member)
#endif
#ifdef __CUDACC_VER_MAJOR__
#define CUDART_VERSION (__CUDACC_VER_MAJOR__ * 1000 + __CUDACC_VER_MINOR__ * 10)
#else
#define CUDART_VERSION 12000
#endif
#define CUDA_VERSION CUDART_VERSION

namespace std {

using ::int8_t, ::int16_t, ::int32_t, ::int64_t, ::intptr_t, ::ptrdiff_t;
using ::uint8_t, ::uint16_t, ::uint32_t, ::uint64_t, ::uintptr_t, ::size_t;
using ::memcpy, ::memset, ::printf;

template <class A, class B>
constexpr bool is_same_v = false;
template <class A>
constexpr bool is_same_v<A, A> = true;

template <bool Condition, class T = void>
struct enable_if {};
template <class T>
struct enable_if<true, T> {
  using type = T;
};
template <bool Condition, class T = void>
using enable_if_t = typename enable_if<Condition, T>::type;

template <class T>
constexpr const T& min(const T& a, const T& b) {
  return b < a ? b : a;
}
template <class T>
constexpr const T& max(const T& a, const T& b) {
  return a < b ? b : a;
}
template <class T>
constexpr const T& clamp(const T& value, const T& low, const T& high) {
  return value < low ? low : high < value ? high : value;
}

template <class T>
struct numeric_limits;
#define WARPBOOK_LIMITS(T, lowest_, min_, max_, epsilon_, infinity_, nan_) \
  template <>                                                              \
  struct numeric_limits<T> {                                               \
    static constexpr bool has_infinity = infinity_ != 0;                   \
    static constexpr T lowest() { return lowest_; }                        \
    static constexpr T min() { return min_; }                              \
    static constexpr T max() { return max_; }                              \
    static constexpr T epsilon() { return epsilon_; }                      \
    static constexpr T infinity() { return infinity_; }                    \
    static constexpr T quiet_NaN() { return nan_; }                        \
  };
#define WARPBOOK_INTEGER(T, min_, max_) WARPBOOK_LIMITS(T, min_, min_, max_, 0, 0, 0)
WARPBOOK_LIMITS(float, -FLT_MAX, FLT_MIN, FLT_MAX, FLT_EPSILON, INFINITY, NAN)
WARPBOOK_LIMITS(double, -DBL_MAX, DBL_MIN, DBL_MAX, DBL_EPSILON, INFINITY, NAN)
WARPBOOK_INTEGER(char, CHAR_MIN, CHAR_MAX)
WARPBOOK_INTEGER(signed char, SCHAR_MIN, SCHAR_MAX)
WARPBOOK_INTEGER(unsigned char, 0, UCHAR_MAX)
WARPBOOK_INTEGER(short, SHRT_MIN, SHRT_MAX)
WARPBOOK_INTEGER(unsigned short, 0, USHRT_MAX)
WARPBOOK_INTEGER(int, INT_MIN, INT_MAX)
WARPBOOK_INTEGER(unsigned, 0, UINT_MAX)
WARPBOOK_INTEGER(long, LONG_MIN, LONG_MAX)
WARPBOOK_INTEGER(unsigned long, 0, ULONG_MAX)
WARPBOOK_INTEGER(long long, LLONG_MIN, LLONG_MAX)
WARPBOOK_INTEGER(unsigned long long, 0, ULLONG_MAX)

}  // namespace std

// <cmath> takes integers, and a mix of types, as doubles. The compiler alone finds them ambiguous.
#define WARPBOOK_UNARY(name)                      \
  template <class T, class = decltype(T() % 1)>   \
  double name(T x) {                              \
    return name((double)x);                       \
  }                                               \
  namespace std {                                 \
  using ::name, ::name##f;                        \
  }
#define WARPBOOK_BINARY(name)                                                                   \
  template <class A, class B, class = std::enable_if_t<!__is_class(A) && !__is_class(B)>>       \
  double name(A a, B b) {                                                                       \
    return name((double)a, (double)b);                                                          \
  }                                                                                             \
  namespace std {                                                                               \
  using ::name, ::name##f;                                                                      \
  }
// clang-format off
WARPBOOK_UNARY(sqrt) WARPBOOK_UNARY(cbrt) WARPBOOK_UNARY(fabs) WARPBOOK_UNARY(erf)
WARPBOOK_UNARY(exp) WARPBOOK_UNARY(exp2) WARPBOOK_UNARY(expm1) WARPBOOK_UNARY(erfc)
WARPBOOK_UNARY(log) WARPBOOK_UNARY(log2) WARPBOOK_UNARY(log10) WARPBOOK_UNARY(log1p)
WARPBOOK_UNARY(sin) WARPBOOK_UNARY(cos) WARPBOOK_UNARY(tan)
WARPBOOK_UNARY(asin) WARPBOOK_UNARY(acos) WARPBOOK_UNARY(atan)
WARPBOOK_UNARY(sinh) WARPBOOK_UNARY(cosh) WARPBOOK_UNARY(tanh)
WARPBOOK_UNARY(floor) WARPBOOK_UNARY(ceil) WARPBOOK_UNARY(round) WARPBOOK_UNARY(trunc)
WARPBOOK_UNARY(rint) WARPBOOK_UNARY(nearbyint)
WARPBOOK_BINARY(pow) WARPBOOK_BINARY(fmin) WARPBOOK_BINARY(fmax) WARPBOOK_BINARY(fmod)
WARPBOOK_BINARY(atan2) WARPBOOK_BINARY(hypot) WARPBOOK_BINARY(copysign)
// clang-format on

namespace std {
using ::abs, ::fma, ::fmaf, ::frexp, ::ldexp, ::isfinite, ::isinf, ::isnan, ::signbit;
}
