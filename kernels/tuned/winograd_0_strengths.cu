// Winograd F(4x4), before the three passes: find each channel's strength, in shares of the filters.
//
// A small layer does without this launch, and each block of its first pass finds them for itself.
//
// w: filters   shares: (slices, SHARES, SLICE)   grid: slices · SHARES   block: THREADS
#include "common/overlap.cuh"
#include "tuned/winograd_strengths.cuh"

constexpr int THREADS = 1024;

extern "C" __global__ void __launch_bounds__(THREADS)
    winograd_strengths(const float* __restrict__ w, float* shares, int filters, int channels) {
  __shared__ Strengths strengths;
  let_next_kernel_start();
  const int share = blockIdx.x % SHARES, slice = blockIdx.x / SHARES,
            size = ceil_div(filters, SHARES);
  strengths.find(w, slice, share * size, min(filters, (share + 1) * size), filters, channels);
  if (threadIdx.x < SLICE) shares[blockIdx.x * SLICE + threadIdx.x] = strengths.of(threadIdx.x);
}
