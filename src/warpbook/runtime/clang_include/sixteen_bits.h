// The everyday part of CUDA's 16-bit floats. Half and bfloat16 differ only in their names.
#pragma once
#pragma clang system_header

// A sum or a product of two is exact in double, so each operation rounds once, as a GPU's does.
#define WB_OPERATOR_16(T, Pair, symbol, name, pair_name)                                        \
  WB_FUNCTION T operator symbol(T a, T b) { return T(double(a) symbol double(b)); }             \
  WB_FUNCTION T& operator symbol## = (T & a, T b) { return a = a symbol b; }                    \
  WB_FUNCTION T name(T a, T b) { return a symbol b; }                                           \
  WB_FUNCTION Pair operator symbol(Pair a, Pair b) { return {a.x symbol b.x, a.y symbol b.y}; } \
  WB_FUNCTION Pair& operator symbol## = (Pair & a, Pair b) { return a = a symbol b; }           \
  WB_FUNCTION Pair pair_name(Pair a, Pair b) { return a symbol b; }
#define WB_COMPARISON_16(T, symbol, name)                                         \
  WB_FUNCTION bool operator symbol(T a, T b) { return float(a) symbol float(b); } \
  WB_FUNCTION bool name(T a, T b) { return a symbol b; }
#define WB_MATHS_16(T, name, wide) \
  WB_FUNCTION T name(T a) { return wide(float(a)); }

#define WB_FLOAT_16(T, Pair, name, Native)                                                      \
  struct T {                                                                                    \
    Native value;                                                                               \
    T() = default;                                                                              \
    template <class Number, class = decltype(Native(Number()))>                                 \
    WB_MEMBER T(Number x) : value(x) {}                                                         \
    WB_MEMBER operator float() const { return value; }                                          \
  };                                                                                            \
  struct __align__(4) Pair {                                                                    \
    T x, y;                                                                                     \
  };                                                                                            \
  WB_FUNCTION T __float2##name(float x) { return x; }                                           \
  WB_FUNCTION T __float2##name##_rn(float x) { return x; }                                      \
  WB_FUNCTION T __double2##name(double x) { return x; }                                         \
  WB_FUNCTION T __int2##name##_rn(int x) { return x; }                                          \
  WB_FUNCTION float __##name##2float(T a) { return a; }                                         \
  WB_FUNCTION T __ushort_as_##name(unsigned short bits) { return __builtin_bit_cast(T, bits); } \
  WB_FUNCTION unsigned short __##name##_as_ushort(T a) {                                        \
    return __builtin_bit_cast(unsigned short, a);                                               \
  }                                                                                             \
  WB_FUNCTION Pair make_##name##2(T x, T y) { return {x, y}; }                                  \
  WB_FUNCTION Pair __halves2##name##2(T x, T y) { return {x, y}; }                              \
  WB_FUNCTION Pair __##name##2##name##2(T x) { return {x, x}; }                                 \
  WB_FUNCTION Pair __float2##name##2_rn(float x) { return {x, x}; }                             \
  WB_FUNCTION Pair __floats2##name##2_rn(float x, float y) { return {x, y}; }                   \
  WB_FUNCTION Pair __float22##name##2_rn(float2 v) { return {v.x, v.y}; }                       \
  WB_FUNCTION float2 __##name##22float2(Pair a) { return {a.x, a.y}; }                          \
  WB_FUNCTION T __low2##name(Pair a) { return a.x; }                                            \
  WB_FUNCTION T __high2##name(Pair a) { return a.y; }                                           \
  WB_FUNCTION float __low2float(Pair a) { return a.x; }                                         \
  WB_FUNCTION float __high2float(Pair a) { return a.y; }                                        \
  WB_OPERATOR_16(T, Pair, +, __hadd, __hadd2)                                                   \
  WB_OPERATOR_16(T, Pair, -, __hsub, __hsub2)                                                   \
  WB_OPERATOR_16(T, Pair, *, __hmul, __hmul2)                                                   \
  WB_OPERATOR_16(T, Pair, /, __hdiv, __h2div)                                                   \
  WB_COMPARISON_16(T, ==, __heq)                                                                \
  WB_COMPARISON_16(T, !=, __hne)                                                                \
  WB_COMPARISON_16(T, <, __hlt)                                                                 \
  WB_COMPARISON_16(T, <=, __hle)                                                                \
  WB_COMPARISON_16(T, >, __hgt)                                                                 \
  WB_COMPARISON_16(T, >=, __hge)                                                                \
  WB_MATHS_16(T, operator-, -)                                                                  \
  WB_MATHS_16(T, __hneg, -)                                                                     \
  WB_MATHS_16(T, __habs, fabsf)                                                                 \
  WB_MATHS_16(T, hsqrt, sqrtf)                                                                  \
  WB_MATHS_16(T, hrsqrt, rsqrtf)                                                                \
  WB_MATHS_16(T, hexp, expf)                                                                    \
  WB_MATHS_16(T, hlog, logf)                                                                    \
  WB_FUNCTION T __hmin(T a, T b) { return fminf(a, b); }                                        \
  WB_FUNCTION T __hmax(T a, T b) { return fmaxf(a, b); }                                        \
  WB_FUNCTION T __hfma(T a, T b, T c) { return fma(double(a), double(b), double(c)); }          \
  WB_FUNCTION Pair __hmax2(Pair a, Pair b) { return {__hmax(a.x, b.x), __hmax(a.y, b.y)}; }     \
  WB_FUNCTION Pair __hfma2(Pair a, Pair b, Pair c) {                                            \
    return {__hfma(a.x, b.x, c.x), __hfma(a.y, b.y, c.y)};                                      \
  }                                                                                             \
  WB_SHUFFLES(T)                                                                                \
  WB_SHUFFLES(Pair)
