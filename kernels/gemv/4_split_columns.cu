// y = c + a·B for a column-major B, with the columns of the whole batch dealt out over all SMs.
//
// Columns have nothing to do with each other, so small blocks take a few each, and the GPU hands a
// new block to whichever SM has room. Up to 32 lanes share a column, fewer if it is short. If there
// are too few columns to fill the GPU, they are cut into parts, which add_parts.cu adds up.
//
// a: (batch, K)   b: stored as (batch, N, K)   c: (batch, N) or null   y: (parts, batch, N)
// block: (lanes, columns), THREADS in all, lanes a power of two   grid: (batch · N / columns,
// parts)
#include "pack.cuh"

// A few lanes' narrow loads use only part of a sector, so L1 had better keep it for their next.
#ifndef CACHED
#define CACHED false
#endif

constexpr int THREADS = 128;
constexpr int BLOCKS_PER_SM = 8;  // asking for more would leave too few registers for the loads
constexpr unsigned ALL_LANES = 0xffffffff;

extern "C" __global__ void __launch_bounds__(THREADS, BLOCKS_PER_SM)
    split_columns(const Pack* __restrict__ a, const Pack* __restrict__ b, const float* c, float* y,
                  int batch, int K, int N, int part_length) {
  const int lane = threadIdx.x, lanes = blockDim.x;
  const unsigned output = blockIdx.x * blockDim.y + threadIdx.y, outputs = batch * N;
  const int packs = K / WIDTH;
  const int begin = blockIdx.y * (part_length / WIDTH);
  const int end = output < outputs ? min(packs, begin + part_length / WIDTH) : 0;
  a += output / N * packs;
  b += output * packs;

  float sum = 0;
  for (int first = begin + lane; first < end; first += IN_FLIGHT * lanes) {
    Pack column[IN_FLIGHT] = {};
#pragma unroll
    for (int i = 0; i < IN_FLIGHT; ++i) {
      const int pack = first + i * lanes;
      if (pack < end) column[i] = CACHED ? b[pack] : load_once(&b[pack]);
    }
#pragma unroll
    for (int i = 0; i < IN_FLIGHT; ++i) {
      const int pack = first + i * lanes;
      const Pack factors = pack < end ? a[pack] : Pack{};  // every column reads it, so it is cached
#pragma unroll
      for (int j = 0; j < WIDTH; ++j) sum += factors.values[j] * column[i].values[j];
    }
  }

  for (int distance = lanes / 2; distance > 0; distance /= 2) {
    sum += __shfl_xor_sync(ALL_LANES, sum, distance);
  }
  if (lane == 0 && output < outputs) y[blockIdx.y * outputs + output] = c ? c[output] + sum : sum;
}
