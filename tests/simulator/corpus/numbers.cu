// Arithmetic on every width of integer and float, with inputs that include the awkward values.
#include "corpus.cuh"

template <class T>
__device__ void operators(Results& out, T a, T b, T c) {
  using Wide = unsigned long long;  // signed overflow is undefined, so wrap without a sign
  const int shift = b & (8 * sizeof(T) - 1);
  out << T(Wide(a) + b) << T(Wide(a) * b - c) << T(a & b | ~c ^ a) << T(Wide(a) << shift);
  out << T(a >> shift) << (a < b) << (a > b ? a : c) << T(a / 7) << T(a % 10);
  if (b != 0 && b != T(-1)) out << T(a / b) << T(a % b);
}

template <class T>
__device__ void operators(Results& out, const long long* in) {
  operators<T>(out, in[0], in[THREADS], in[2 * THREADS]);
}

KERNEL(narrow_integers) {
  BEGIN;
  operators<signed char>(out, integers + id);
  operators<unsigned char>(out, integers + id);
  operators<short>(out, integers + id);
  operators<unsigned short>(out, integers + id);
}

KERNEL(wide_integers) {
  BEGIN;
  operators<int>(out, integers + id);
  operators<unsigned>(out, integers + id);
  operators<long long>(out, integers + id);
  operators<unsigned long long>(out, integers + id);
}

KERNEL(integer_intrinsics) {
  BEGIN;
  const long long x = integers[id], y = integers[THREADS + id];
  const int a = x, b = y, c = integers[2 * THREADS + id];
  const unsigned ua = a, ub = b, uc = c;
  out << __popc(a) << __popcll(x) << __clz(a) << __clzll(x) << __ffs(a) << __ffsll(x);
  out << __brev(a) << __brevll(x) << __mulhi(a, b) << __umulhi(a, b) << __mul64hi(x, y);
  out << __umul64hi(x, y) << __mul24(a, b) << __umul24(a, b) << __sad(a, b, c) << __hadd(a, b);
  out << __byte_perm(a, b, c) << __funnelshift_l(a, b, c) << __funnelshift_rc(a, b, c & 63);
  out << __dp4a(a, b, c) << __dp4a(ua, ub, uc) << __dp2a_lo(a, b, c) << __dp2a_hi(ua, ub, uc);
  out << min(a, b) << max(ua, ub) << abs(a | 1) << 1LL * a * b << 1ULL * ua * ub;
}

#define PTX(text, ...)                 \
  {                                    \
    unsigned d;                        \
    asm(text : "=r"(d) : __VA_ARGS__); \
    out << d;                          \
  }

KERNEL(inline_bit_instructions) {
  BEGIN;
  const int a = integers[id], b = integers[THREADS + id], c = integers[2 * THREADS + id];
  const int start = b & 15, length = c & 15;
  PTX("lop3.b32 %0, %1, %2, %3, 0xCA;", "r"(a), "r"(b), "r"(c));
  PTX("prmt.b32 %0, %1, %2, %3;", "r"(a), "r"(b), "r"(c));
  PTX("bfe.u32 %0, %1, %2, %3;", "r"(a), "r"(2 * start), "r"(length));
  PTX("bfe.s32 %0, %1, %2, %3;", "r"(a), "r"(2 * start), "r"(length));
  PTX("bfi.b32 %0, %1, %2, %3, %4;", "r"(a), "r"(c), "r"(2 * start), "r"(length));
  PTX("bfind.s32 %0, %1;", "r"(a));
  PTX("bfind.shiftamt.u32 %0, %1;", "r"(a));
  PTX("shl.b32 %0, %1, %2;", "r"(a), "r"(b));
  PTX("shr.s32 %0, %1, %2;", "r"(a), "r"(b));
  PTX("add.sat.s32 %0, %1, %2;", "r"(a), "r"(b));
  PTX("cvt.sat.u8.s32 %0, %1;", "r"(a));
  PTX("cvt.pack.sat.s8.s32.b32 %0, %1, %2, %3;", "r"(a), "r"(b), "r"(c));
  PTX("set.lt.u32.s32 %0, %1, %2;", "r"(a), "r"(b));
  PTX("slct.b32.s32 %0, %1, %2, %3;", "r"(a), "r"(b), "r"(c));
  PTX("{ .reg .b32 t; add.cc.u32 t, %1, %2; addc.u32 %0, %3, 0; }", "r"(a), "r"(b), "r"(c));
  PTX("{ .reg .b32 t; sub.cc.u32 t, %1, %2; subc.u32 %0, %3, 0; }", "r"(a), "r"(b), "r"(c));
  PTX("{ .reg .b16 l, h; mov.b32 {l, h}, %1; mov.b32 %0, {h, l}; }", "r"(a));
}

KERNEL(nth_set_bit) {
  BEGIN;
  const unsigned mask = integers[2 * THREADS + id];
  for (int nth = -3; nth <= 3; ++nth) out << __fns(mask, id % 32, nth * (1 + id % n));
}

KERNEL(exact_floats) {
  BEGIN;
  const float a = reals[id], b = reals[THREADS + id], c = reals[2 * THREADS + id];
  out << bits(__fadd_rn(a, b)) << bits(__fmul_rn(a, b)) << bits(a / b) << bits(fmaf(a, b, c));
  out << bits(__fadd_rz(a, b)) << bits(__fadd_ru(a, b)) << bits(__fmul_rd(a, b));
  out << bits(__fmaf_rz(a, b, c)) << bits(__fdiv_ru(a, b)) << bits(__fsqrt_rd(a));
  out << bits(sqrtf(a)) << bits(floorf(a)) << bits(ceilf(a)) << bits(rintf(a)) << bits(roundf(a));
  out << bits(copysignf(a, b)) << bits(fmodf(a, b)) << fminf(a, b) << fmaxf(a, b);
  out << __saturatef(a) << (a < b) << (a != b) << !(a >= b) << isnan(a) << isinf(a) << signbit(b);
}

KERNEL(exact_doubles) {
  BEGIN;
  const double a = reals[id], b = reals[THREADS + id], c = reals[2 * THREADS + id];
  out << bits(__dadd_rn(a, b)) << bits(__dmul_rn(a, b)) << bits(a / b) << bits(fma(a, b, c));
  out << bits(__dadd_rz(a, b)) << bits(__dmul_ru(a, b)) << bits(sqrt(a)) << bits(trunc(a));
  out << (a <= b) << isfinite(a) << fmin(a, b);
}

// The signs of zeros, and sums that lie just beside the middle between two floats.
KERNEL(float_edges) {
  BEGIN;
  const double x = reals[id], y = reals[THREADS + id];
  const float a = x, b = y;
  out << bits(fminf(a, b)) << bits(fmaxf(a, b)) << bits(fmin(x, y)) << bits(fmax(x, y));
  out << bits(__fadd_rd(a, b)) << bits(__fsub_rd(a, b)) << bits(__fmaf_rd(a, b, -a));
  const float odd = 1 + (2 * id + 1) * 0x1p-12f, nudge = (id % 3 - 1) * 0x1p-80f;
  out << bits(fmaf(odd, odd, nudge)) << bits(fmaf(-odd, odd, nudge));
  const float step = id * 0x1p-98f;
  out << bits(fmaf(0x1p-75f + step, 0x1p-75f - step, __int_as_float(0x400000 + id)));  // subnormal
}

KERNEL(conversions) {
  BEGIN;
  const double d = reals[id] * reals[THREADS + id];
  const float f = d, g = reals[2 * THREADS + id];
  const long long x = integers[id];
  out << __float2int_rn(f) << __float2int_rd(f) << __float2uint_rz(f) << __float2ll_ru(f);
  out << __double2int_rz(d) << __double2uint_rn(d) << __double2ll_rn(d) << __double2ull_rz(d);
  out << bits(f) << bits(__double2float_rz(d)) << bits(float(int(x))) << bits(float(x));
  out << bits(__int2float_rd(x)) << bits(__uint2float_ru(x)) << bits(double(x));
  out << bits(__ll2double_rz(x)) << bits(__ll2float_ru(x));
  if (f != f) return;
  PTX("cvt.rna.tf32.f32 %0, %1;", "f"(f));
  PTX("cvt.rn.f16x2.f32 %0, %1, %2;", "f"(f), "f"(g));
  PTX("cvt.rz.f16x2.f32 %0, %1, %2;", "f"(f), "f"(g));
  PTX("cvt.rn.bf16x2.f32 %0, %1, %2;", "f"(f), "f"(g));
  PTX("{ .reg .f16 h; cvt.rn.f16.f32 h, %1; cvt.f32.f16 %0, h; }", "f"(f));
  PTX("{ .reg .b32 p; cvt.rn.f16x2.f32 p, %1, %2; fma.rn.f16x2 %0, p, p, p; }", "f"(g), "f"(1 + g));
}

KERNEL(half_precision) {
  BEGIN;
  unsigned a, b, brain;
  const float x = reals[2 * THREADS + id], y = reals[3 * THREADS - 1 - id];
  asm("cvt.rn.f16x2.f32 %0, %1, %2;" : "=r"(a) : "f"(x), "f"(y));
  asm("cvt.rn.f16x2.f32 %0, %1, %2;" : "=r"(b) : "f"(y), "f"(0.5f));
  asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(brain) : "f"(x), "f"(y));
  PTX("sub.f16x2 %0, %1, %2;", "r"(a), "r"(b));
  PTX("max.f16x2 %0, %1, %2;", "r"(a), "r"(b));
  PTX("fma.rn.relu.f16x2 %0, %1, %2, %1;", "r"(a), "r"(b));
  PTX("fma.rn.bf16x2 %0, %1, %1, %1;", "r"(brain));
  PTX("set.lt.f16x2.f16x2 %0, %1, %2;", "r"(a), "r"(b));
  PTX("set.ge.u32.f16x2 %0, %1, %2;", "r"(a), "r"(b));
  *out.exact = a;
  asm volatile("red.add.noftz.f16x2 [%0], %1;" ::"l"(out.exact), "r"(b) : "memory");
}

template <class T>
__device__ void library(Results& out, T a, T b) {
  out << sin(a) << cos(a) << tan(a) << exp(a) << log(a) << pow(a, b) << tanh(a) << atan2(a, b);
  out << erf(a) << rsqrt(a) << cbrt(a) << log1p(a) << expm1(a) << asin(a) << hypot(a, b);
  out << exp2(a) << log10(a) << sinh(a) << ldexp(a, 3);
}

KERNEL(float_functions) {
  BEGIN;
  const float a = reals[id], b = reals[THREADS + id], c = reals[2 * THREADS + id];
  library<float>(out, a, b);
  out << __expf(c) << 3 + __logf(3 + c) << 2 + __sinf(c) << 2 + __cosf(c) << __fdividef(c, 3 + c);
}

KERNEL(double_functions) {
  BEGIN;
  library<double>(out, reals[id], reals[THREADS + id]);
}
