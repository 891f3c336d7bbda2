// The fused convolutions, first pass: scale the filters, transform their columns, and split them.
//
// w: filters   chunks: see fused_filters.cuh   grid: (chunks, 1 or 3)   block: THREADS
#include "common/overlap.cuh"
#include "tuned/chunk_weights.cuh"
#include "tuned/fused_filters.cuh"

extern "C" __global__ void __launch_bounds__(THREADS)
    fused_filters(const float* __restrict__ w, FusedChunk* chunks, int filters, int channels) {
  let_next_kernel_start();
  FusedChunk& chunk = chunks[blockIdx.x];
  const ChunkWeights weights(w, filters, channels, chunk.scales);
#pragma unroll
  for (int column = 0; column < ACROSS; ++column) {
    if (!weights.is_mine(column)) continue;
    // The transform gains less than the factor of 2 that a scale leaves spare.
    const float *g = weights.first + column, *h = weights.second + column;
    float first[IN_SIDE], second[IN_SIDE];
    FilterTransform::apply({g[0], g[ACROSS], g[2 * ACROSS]}, first);
    FilterTransform::apply({h[0], h[ACROSS], h[2 * ACROSS]}, second);
#pragma unroll
    for (int position = 0; position < IN_SIDE; ++position) {
      weights.store(chunk.positions[position].columns[column], first[position], second[position]);
    }
  }
}
