// The direct convolution, first pass: scale and split the filters, and lay them out for wgmma.
//
// w: filters   chunks: see direct_filters.cuh   grid: (chunks, 1 or 3)   block: THREADS
#include "common/overlap.cuh"
#include "tuned/chunk_weights.cuh"
#include "tuned/direct_filters.cuh"

extern "C" __global__ void __launch_bounds__(THREADS)
    direct_split_filters(const float* __restrict__ w, FilterChunk* chunks, int filters,
                         int channels) {
  let_next_kernel_start();
  FilterChunk& chunk = chunks[blockIdx.x];
  const ChunkWeights weights(w, filters, channels, chunk.scales);
#pragma unroll
  for (int tap = 0; tap < TAPS; ++tap) {
    if (weights.is_mine(tap))
      weights.store(chunk.rows[tap], weights.first[tap], weights.second[tap]);
  }
}
