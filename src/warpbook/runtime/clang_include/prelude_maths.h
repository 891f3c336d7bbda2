// CUDA's arithmetic: the C library's functions, casts, and the intrinsics that name an instruction.

// A function that is one instruction. The letters are the constraints of inline PTX.
#define WB_UNARY(R, r, name, A, a, opcode)           \
  WB_FUNCTION R name(A x) {                          \
    R result;                                        \
    asm(opcode " %0, %1;" : "=" #r(result) : #a(x)); \
    return result;                                   \
  }
#define WB_BINARY(T, t, name, opcode)                           \
  WB_FUNCTION T name(T x, T y) {                                \
    T result;                                                   \
    asm(opcode " %0, %1, %2;" : "=" #t(result) : #t(x), #t(y)); \
    return result;                                              \
  }
#define WB_TERNARY(T, t, name, opcode)                                     \
  WB_FUNCTION T name(T x, T y, T z) {                                      \
    T result;                                                              \
    asm(opcode " %0, %1, %2, %3;" : "=" #t(result) : #t(x), #t(y), #t(z)); \
    return result;                                                         \
  }

// C++ has `sin` for a float too.
#define WB_OVERLOAD_1(name) \
  WB_FUNCTION float name(float x) { return name##f(x); }
#define WB_OVERLOAD_2(name) \
  WB_FUNCTION float name(float x, float y) { return name##f(x, y); }

// Those that clang turns into PTX by itself.
#define WB_BUILT_IN_1(name)                                             \
  WB_FUNCTION float name##f(float x) { return __builtin_##name##f(x); } \
  WB_FUNCTION double name(double x) { return __builtin_##name(x); }     \
  WB_OVERLOAD_1(name)
#define WB_BUILT_IN_2(name)                                                         \
  WB_FUNCTION float name##f(float x, float y) { return __builtin_##name##f(x, y); } \
  WB_FUNCTION double name(double x, double y) { return __builtin_##name(x, y); }    \
  WB_OVERLOAD_2(name)

// Those that NVRTC takes from NVIDIA's library. `libm` is the simulator's own instruction.
#define WB_LIBRARY_1(name)                                    \
  WB_UNARY(float, f, name##f, float, f, "libm." #name ".f32") \
  WB_UNARY(double, d, name, double, d, "libm." #name ".f64")  \
  WB_OVERLOAD_1(name)
#define WB_LIBRARY_2(name)                           \
  WB_BINARY(float, f, name##f, "libm." #name ".f32") \
  WB_BINARY(double, d, name, "libm." #name ".f64")   \
  WB_OVERLOAD_2(name)

// clang-format off
WB_BUILT_IN_1(fabs) WB_BUILT_IN_1(sqrt) WB_BUILT_IN_1(floor) WB_BUILT_IN_1(ceil)
WB_BUILT_IN_1(trunc) WB_BUILT_IN_1(round) WB_BUILT_IN_1(rint) WB_BUILT_IN_1(nearbyint)
WB_BUILT_IN_2(fmin) WB_BUILT_IN_2(fmax) WB_BUILT_IN_2(copysign)

WB_LIBRARY_1(exp) WB_LIBRARY_1(exp2) WB_LIBRARY_1(exp10) WB_LIBRARY_1(expm1)
WB_LIBRARY_1(log) WB_LIBRARY_1(log2) WB_LIBRARY_1(log10) WB_LIBRARY_1(log1p)
WB_LIBRARY_1(sin) WB_LIBRARY_1(cos) WB_LIBRARY_1(tan) WB_LIBRARY_1(sinpi) WB_LIBRARY_1(cospi)
WB_LIBRARY_1(asin) WB_LIBRARY_1(acos) WB_LIBRARY_1(atan)
WB_LIBRARY_1(sinh) WB_LIBRARY_1(cosh) WB_LIBRARY_1(tanh)
WB_LIBRARY_1(asinh) WB_LIBRARY_1(acosh) WB_LIBRARY_1(atanh)
WB_LIBRARY_1(rsqrt) WB_LIBRARY_1(cbrt) WB_LIBRARY_1(erf) WB_LIBRARY_1(erfc) WB_LIBRARY_1(normcdf)
WB_LIBRARY_2(pow) WB_LIBRARY_2(atan2) WB_LIBRARY_2(hypot) WB_LIBRARY_2(fmod);
// clang-format on

#define WB_REAL(T, f)                                                                              \
  WB_FUNCTION T fma##f(T x, T y, T z) { return __builtin_fma##f(x, y, z); }                        \
  WB_FUNCTION T ldexp##f(T x, int n) { return x * exp2(double(n / 2)) * exp2(double(n - n / 2)); } \
  WB_FUNCTION T fdim##f(T x, T y) { return x <= y ? 0 : x - y; }                                   \
  WB_FUNCTION T modf##f(T x, T* whole) {                                                           \
    *whole = trunc(x);                                                                             \
    return copysign(x == *whole ? 0 : x - *whole, x);                                              \
  }                                                                                                \
  WB_FUNCTION long lrint##f(T x) { return rint(x); }                                               \
  WB_FUNCTION long lround##f(T x) { return round(x); }                                             \
  WB_FUNCTION long long llrint##f(T x) { return rint(x); }                                         \
  WB_FUNCTION long long llround##f(T x) { return round(x); }                                       \
  WB_FUNCTION T scalbn##f(T x, int n) { return ldexp##f(x, n); }                                   \
  WB_FUNCTION T nan##f(const char*) { return __builtin_nan##f(""); }                               \
  WB_FUNCTION T rcbrt##f(T x) { return 1 / cbrt(double(x)); }                                      \
  WB_FUNCTION T rhypot##f(T x, T y) { return 1 / hypot(double(x), double(y)); }                    \
  WB_FUNCTION T norm3d##f(T x, T y, T z) { return hypot(hypot(double(x), double(y)), double(z)); } \
  WB_FUNCTION T rnorm3d##f(T x, T y, T z) { return 1 / norm3d##f(x, y, z); }                       \
  WB_FUNCTION void sincospi##f(T x, T* sine, T* cosine) { *sine = sinpi(x), *cosine = cospi(x); }  \
  WB_FUNCTION void sincos##f(T x, T* sine, T* cosine) { *sine = sin(x), *cosine = cos(x); }        \
  WB_FUNCTION bool isnan(T x) { return __builtin_isnan(x); }                                       \
  WB_FUNCTION bool isinf(T x) { return __builtin_isinf(x); }                                       \
  WB_FUNCTION bool isfinite(T x) { return __builtin_isfinite(x); }                                 \
  WB_FUNCTION bool signbit(T x) { return __builtin_signbit(x); }                                   \
  WB_FUNCTION T abs(T x) { return fabs(x); }                                                       \
  WB_FUNCTION T min(T x, T y) { return fmin(x, y); }                                               \
  WB_FUNCTION T max(T x, T y) { return fmax(x, y); }

WB_REAL(float, f);
WB_REAL(double, );

WB_FUNCTION double frexp(double x, int* exponent) {
  *exponent = 0;
  if (x == 0 || !isfinite(x)) return x;
  *exponent = floor(log2(fabs(x)));  // or one more, if the logarithm was rounded up
  if (fabs(ldexp(x, -*exponent)) >= 1) ++*exponent;
  return ldexp(x, -*exponent);
}
WB_FUNCTION float frexpf(float x, int* exponent) { return frexp(double(x), exponent); }
WB_FUNCTION float fma(float x, float y, float z) { return fmaf(x, y, z); }
WB_FUNCTION float modf(float x, float* whole) { return modff(x, whole); }
WB_FUNCTION void sincos(float x, float* sine, float* cosine) { sincosf(x, sine, cosine); }
WB_FUNCTION float ldexp(float x, int n) { return ldexpf(x, n); }
WB_FUNCTION float pow(float x, int n) { return powf(x, n); }

template <class A, class B, class T = decltype(A() + B())>
WB_FUNCTION constexpr T min(A x, B y) {
  return T(y) < T(x) ? T(y) : T(x);
}
template <class A, class B, class T = decltype(A() + B())>
WB_FUNCTION constexpr T max(A x, B y) {
  return T(x) < T(y) ? T(y) : T(x);
}
WB_FUNCTION unsigned umin(unsigned x, unsigned y) { return min(x, y); }
WB_FUNCTION unsigned umax(unsigned x, unsigned y) { return max(x, y); }
WB_FUNCTION int abs(int x) { return __builtin_abs(x); }
WB_FUNCTION long abs(long x) { return __builtin_labs(x); }
WB_FUNCTION long long abs(long long x) { return __builtin_llabs(x); }
WB_FUNCTION long labs(long x) { return abs(x); }
WB_FUNCTION long long llabs(long long x) { return abs(x); }

// The quick, less accurate forms.
WB_UNARY(float, f, __sinf, float, f, "sin.approx.f32")
WB_UNARY(float, f, __cosf, float, f, "cos.approx.f32")
WB_UNARY(float, f, __tanhf, float, f, "tanh.approx.f32")
WB_UNARY(float, f, __log2f, float, f, "lg2.approx.f32")
WB_UNARY(float, f, warpbook_exp2, float, f, "ex2.approx.f32")
WB_UNARY(float, f, __frsqrt_rn, float, f, "rsqrt.approx.f32")
WB_UNARY(float, f, __saturatef, float, f, "cvt.sat.f32.f32")
WB_BINARY(float, f, __fdividef, "div.approx.f32")
WB_FUNCTION float fdividef(float x, float y) { return x / y; }
WB_FUNCTION float __tanf(float x) { return __fdividef(__sinf(x), __cosf(x)); }
WB_FUNCTION float __expf(float x) { return warpbook_exp2(x * 1.44269504f); }
WB_FUNCTION float __exp10f(float x) { return warpbook_exp2(x * 3.32192809f); }
WB_FUNCTION float __logf(float x) { return __log2f(x) * 0.693147181f; }
WB_FUNCTION float __log10f(float x) { return __log2f(x) * 0.301029996f; }
WB_FUNCTION float __powf(float x, float y) { return warpbook_exp2(y * __log2f(x)); }
WB_FUNCTION void __sincosf(float x, float* sine, float* cosine) {
  *sine = __sinf(x), *cosine = __cosf(x);
}

// Arithmetic and conversions that round in a chosen direction, such as __fadd_rz and
// __float2int_rd.
#define WB_ROUNDED(T, t, type, suffix, mode)                        \
  WB_BINARY(T, t, __##t##add_##suffix, "add." mode type)            \
  WB_BINARY(T, t, __##t##sub_##suffix, "sub." mode type)            \
  WB_BINARY(T, t, __##t##mul_##suffix, "mul." mode type)            \
  WB_BINARY(T, t, __##t##div_##suffix, "div." mode type)            \
  WB_UNARY(T, t, __##t##rcp_##suffix, T, t, "rcp." mode type)       \
  WB_UNARY(T, t, __##t##sqrt_##suffix, T, t, "sqrt." mode type)     \
  WB_CONVERTED(T, t, type, int, int, r, ".s32", suffix, mode)       \
  WB_CONVERTED(T, t, type, uint, unsigned, r, ".u32", suffix, mode) \
  WB_CONVERTED(T, t, type, ll, long long, l, ".s64", suffix, mode)  \
  WB_CONVERTED(T, t, type, ull, unsigned long long, l, ".u64", suffix, mode)
#define WB_CONVERTED(T, t, type, name, I, i, integer_type, suffix, mode)             \
  WB_UNARY(I, i, __##T##2##name##_##suffix, T, t, "cvt." mode "i" integer_type type) \
  WB_UNARY(T, t, __##name##2##T##_##suffix, I, i, "cvt." mode type integer_type)
#define WB_DIRECTION(suffix, mode)                          \
  WB_ROUNDED(float, f, ".f32", suffix, mode)                \
  WB_ROUNDED(double, d, ".f64", suffix, mode)               \
  WB_TERNARY(float, f, __fmaf_##suffix, "fma." mode ".f32") \
  WB_TERNARY(double, d, __fma_##suffix, "fma." mode ".f64") \
  WB_UNARY(float, f, __double2float_##suffix, double, d, "cvt." mode ".f32.f64")

WB_DIRECTION(rn, "rn")
WB_DIRECTION(rz, "rz")
WB_DIRECTION(rd, "rm")
WB_DIRECTION(ru, "rp")

WB_FUNCTION int __float_as_int(float x) { return __builtin_bit_cast(int, x); }
WB_FUNCTION unsigned __float_as_uint(float x) { return __builtin_bit_cast(unsigned, x); }
WB_FUNCTION float __int_as_float(int x) { return __builtin_bit_cast(float, x); }
WB_FUNCTION float __uint_as_float(unsigned x) { return __builtin_bit_cast(float, x); }
WB_FUNCTION long long __double_as_longlong(double x) { return __builtin_bit_cast(long long, x); }
WB_FUNCTION double __longlong_as_double(long long x) { return __builtin_bit_cast(double, x); }
WB_FUNCTION int __double2hiint(double x) { return __double_as_longlong(x) >> 32; }
WB_FUNCTION int __double2loint(double x) { return __double_as_longlong(x); }
WB_FUNCTION double __hiloint2double(int high, int low) {
  return __builtin_bit_cast(double, int2{low, high});
}

WB_FUNCTION int __popc(unsigned x) { return __builtin_popcount(x); }
WB_FUNCTION int __popcll(unsigned long long x) { return __builtin_popcountll(x); }
WB_FUNCTION int __clz(int x) { return __builtin_clzg(unsigned(x), 32); }
WB_FUNCTION int __clzll(long long x) { return __builtin_clzg((unsigned long long)x, 64); }
WB_FUNCTION int __ffs(int x) { return __builtin_ffs(x); }
WB_FUNCTION int __ffsll(long long x) { return __builtin_ffsll(x); }
WB_FUNCTION unsigned __brev(unsigned x) { return __builtin_bitreverse32(x); }
WB_FUNCTION unsigned long long __brevll(unsigned long long x) { return __builtin_bitreverse64(x); }
WB_FUNCTION unsigned __fns(unsigned mask, unsigned base, int n) {
  return __nvvm_fns(mask, base, n);
}
WB_FUNCTION unsigned __byte_perm(unsigned x, unsigned y, unsigned selector) {
  return __nvvm_prmt(x, y, selector & 0x7777);
}
WB_FUNCTION int __hadd(int x, int y) { return (x & y) + ((x ^ y) >> 1); }
WB_FUNCTION unsigned __sad(int x, int y, unsigned z) { return __nvvm_sad_i(x, y, z); }
WB_FUNCTION unsigned __usad(unsigned x, unsigned y, unsigned z) { return __nvvm_sad_ui(x, y, z); }
WB_BINARY(int, r, __mul24, "mul24.lo.s32")
WB_BINARY(unsigned, r, __umul24, "mul24.lo.u32")
WB_BINARY(int, r, __mulhi, "mul.hi.s32")
WB_BINARY(unsigned, r, __umulhi, "mul.hi.u32")
WB_BINARY(long long, l, __mul64hi, "mul.hi.s64")
WB_BINARY(unsigned long long, l, __umul64hi, "mul.hi.u64")
WB_TERNARY(unsigned, r, __funnelshift_l, "shf.l.wrap.b32")
WB_TERNARY(unsigned, r, __funnelshift_r, "shf.r.wrap.b32")
WB_TERNARY(unsigned, r, __funnelshift_lc, "shf.l.clamp.b32")
WB_TERNARY(unsigned, r, __funnelshift_rc, "shf.r.clamp.b32")

#define WB_DOT_PRODUCTS(T, Bytes, types)                                  \
  WB_TERNARY(T, r, __dp4a, "dp4a" types)                                  \
  WB_TERNARY(T, r, __dp2a_lo, "dp2a.lo" types)                            \
  WB_TERNARY(T, r, __dp2a_hi, "dp2a.hi" types)                            \
  WB_FUNCTION T __dp4a(Bytes x, Bytes y, T z) {                           \
    return __dp4a(__builtin_bit_cast(T, x), __builtin_bit_cast(T, y), z); \
  }

WB_DOT_PRODUCTS(int, char4, ".s32.s32")
WB_DOT_PRODUCTS(unsigned, uchar4, ".u32.u32")
