// A float32 as the sum of two fp16 numbers, so that tensor cores can multiply it.
//
// With a = a_high + a_low and b likewise, a * b is a_high * b_high + a_high * b_low + a_low *
// b_high to 22 bits: three fp16 products. But fp16 has a narrow range, so each group of values is
// first multiplied by a power of two, which is exact, that brings its largest to just under 2^15.
//
// Channels have scales too. One in which every filter is weak is made stronger in the filters, and
// weaker to match in the input. So a huge input channel that the filters all but ignore cannot push
// the others in its group out of range. The filters get their own scales first, so this is never
// worse than leaving the channels alone.
#pragma once

constexpr unsigned ALL_LANES = 0xffffffff;

struct Scale {
  float apply;
  float undo;  // 1 / apply
};

// The scale of a group whose largest magnitude is `largest`.
__device__ __forceinline__ Scale scale_for(float largest) {
  constexpr int FRACTION_BITS = 23, BIAS = 127, TARGET_EXPONENT = 14;
  // The floor keeps both factors normal numbers when the group is tiny or all zero.
  const int undo = max((__float_as_int(largest) >> FRACTION_BITS) - TARGET_EXPONENT, 1);
  // Scaling for an infinity would turn the rest of its group into zeros, and so give outputs that
  // are finite and wrong. The whole group becomes NaN instead.
  constexpr int NAN_BITS = 0x7fffffff;
  const int apply = isfinite(largest) ? (2 * BIAS - undo) << FRACTION_BITS : NAN_BITS;
  return {__int_as_float(apply), __int_as_float(undo << FRACTION_BITS)};
}

template <int COUNT>
__device__ __forceinline__ float largest_of(const float (&values)[COUNT]) {
  float largest = 0.0f;
#pragma unroll
  for (float value : values) largest = fmaxf(largest, fabsf(value));
  return largest;
}
__device__ __forceinline__ float largest_of(float4 v) {
  return fmaxf(fmaxf(fabsf(v.x), fabsf(v.y)), fmaxf(fabsf(v.z), fabsf(v.w)));
}

// The largest `magnitude` in each run of LANES neighbouring lanes.
template <int LANES = 32>
__device__ __forceinline__ float largest_among_lanes(float magnitude) {
#pragma unroll
  for (int distance = LANES / 2; distance > 0; distance /= 2) {
    magnitude = fmaxf(magnitude, __shfl_xor_sync(ALL_LANES, magnitude, distance));
  }
  return magnitude;
}

__device__ __forceinline__ float largest_in_warp(float magnitude) {
#if __CUDA_ARCH__ >= 800  // floats that are not negative are in the same order as their bits
  return __uint_as_float(__reduce_max_sync(ALL_LANES, __float_as_uint(magnitude)));
#else
  return largest_among_lanes(magnitude);
#endif
}

__device__ __forceinline__ unsigned pack_fp16(float first, float second) {
  unsigned pair;
#if __CUDA_ARCH__ >= 800
  asm("cvt.rn.f16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(second), "f"(first));
#else
  asm("{ .reg .b16 low, high; cvt.rn.f16.f32 low, %1; cvt.rn.f16.f32 high, %2;\n"
      "mov.b32 %0, {low, high}; }"
      : "=r"(pair)
      : "f"(first), "f"(second));
#endif
  return pair;
}

__device__ __forceinline__ float unpack_fp16(unsigned short bits) {
  float value;
  asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(bits));
  return value;
}

// Two values' high parts in one word, and their low parts in another.
struct SplitPair {
  unsigned high, low;
};

__device__ __forceinline__ SplitPair split(float first, float second, Scale scale) {
  first *= scale.apply;
  second *= scale.apply;
  const unsigned high = pack_fp16(first, second);
  return {high, pack_fp16(first - unpack_fp16(high), second - unpack_fp16(high >> 16))};
}

__device__ __forceinline__ SplitPair split_scaled(float first, float second) {
  return split(first, second, {1, 1});
}

// The three products, as (part of a, part of b). Tensor cores truncate each time they add to a sum,
// by an amount that grows with the sum. So the small products go before the large, and the sum is
// moved to an ordinary float32 accumulator every few steps.
enum Part { HIGH, LOW };
constexpr int PRODUCTS = 3;
__device__ constexpr Part part_of_a(int product) { return product == 0 ? LOW : HIGH; }
__device__ constexpr Part part_of_b(int product) { return product == 1 ? LOW : HIGH; }
