// Split-K: when there are few outputs and each is a long sum, let several threads share a sum.
//
// A 1×1 convolution is the matrix product y = w·x. With one small image there are too few outputs
// to keep a GPU busy, so each team of threads sums a share of the channels, and the teams add
// their results at the end. (The summed axis of a matrix product is known as K, hence the name.)
// tile.cuh arranges the work. Here are its loads, multiply-adds and final additions, in CUDA C.
//
// x: (N, C, P)   w: (K, C)   y: (N, K, P)   block: (TEAM, splits)
#include "tile.cuh"

template <bool WIDE>
__device__ Quad load(const float* from, int count) {
  Quad quad = {};
  if (WIDE) {
    if (count > 0) quad = *reinterpret_cast<const Quad*>(from);  // one 16-byte load
  } else {
#pragma unroll
    for (int j = 0; j < QUAD; ++j) {
      if (j < count) quad.values[j] = from[j];
    }
  }
  return quad;
}

__device__ void multiply_add(Quad& sums, float weight, const Quad& pixels) {
#pragma unroll
  for (int j = 0; j < QUAD; ++j) sums.values[j] += weight * pixels.values[j];
}

__device__ void share(Quad* place, const Quad& mine) { *place = mine; }

__device__ void gather(Quad& total, const Quad* place) {
  const Quad theirs = *place;
#pragma unroll
  for (int j = 0; j < QUAD; ++j) total.values[j] += theirs.values[j];
}

extern "C" __global__ void __launch_bounds__(MAX_THREADS, 1)
    splitk(const float* x, const float* w, float* y, int C, int P, int K) {
  convolve(x, w, y, C, P, K);
}
