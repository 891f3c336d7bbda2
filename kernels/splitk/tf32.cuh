// Float32 products on tensor cores, which keep only 11 of a float's 24 significant bits (TF32).
//
// Write each float as high + low, where high fits TF32. Then a·b is high·high + high·low + low·high
// to within float32's own rounding: three cheap products in place of one dear one.
// That holds down to about 1e-32. Below it the low half runs out of exponent, and loses its bits.
#pragma once

static_assert(__CUDA_ARCH__ >= 800, "TF32 tensor cores need compute capability 8.0 or later");

struct Halves {
  unsigned high, low;
};

__device__ inline Halves halve(float value) {
  constexpr unsigned DROPPED = 1 << 13;  // TF32 ignores the 13 lowest bits
  const unsigned high = (__float_as_uint(value) + DROPPED / 2) & -DROPPED;
  return {high, __float_as_uint(value - __uint_as_float(high))};
}

// sum (16, 8) += a (16, 8) · b (8, 8), by a whole warp. With g = lane / 4 and t = lane % 4, a lane
// holds a[g][t], a[g + 8][t], a[g][t + 4] and a[g + 8][t + 4]; b[t][g] and b[t + 4][g]; and
// sum[g][2t], sum[g][2t + 1], sum[g + 8][2t] and sum[g + 8][2t + 1].
__device__ inline void mma_tf32(float (&sum)[4], unsigned a0, unsigned a1, unsigned a2, unsigned a3,
                                unsigned b0, unsigned b1) {
  asm("mma.sync.aligned.m16n8k8.row.col.f32.tf32.tf32.f32 "
      "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
      : "+f"(sum[0]), "+f"(sum[1]), "+f"(sum[2]), "+f"(sum[3])
      : "r"(a0), "r"(a1), "r"(a2), "r"(a3), "r"(b0), "r"(b1));
}

__device__ inline void mma_3xtf32(float (&sum)[4], const Halves (&a)[4], const Halves (&b)[2]) {
  mma_tf32(sum, a[0].low, a[1].low, a[2].low, a[3].low, b[0].high, b[1].high);
  mma_tf32(sum, a[0].high, a[1].high, a[2].high, a[3].high, b[0].low, b[1].low);
  mma_tf32(sum, a[0].high, a[1].high, a[2].high, a[3].high, b[0].high, b[1].high);
}
