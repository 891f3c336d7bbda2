// Winograd's F(2×2, 3×3) in one kernel: the input transform, the 16 matrix products and the output
// transform, with nothing in between written to global memory. The design is that of openCNN
// (Castro, Andrade and Fraguela, 2021), after Yan, Wang and Chu (2020).
//
// After the products, an output's 16 elements sit in 8 different warps. They meet in shared memory,
// a quarter of the block's filters in each of four rounds. A Layout says where they go:
//
//   BYTES     shared memory that it needs
//   BUFFERS   2 if consecutive rounds use different memory, else 1
//   PAIRED    whether a thread's two outputs are one filter's, for an even tile and the next
//   scatter(shared, round, thread, sums)        writes the thread's share of the round
//   gather(shared, round, thread) -> Gathered   reads two whole outputs
//
// x: input   u: from filter_transform.cu   y: output   (tensors.cuh)
// block: 256   grid: blocks of tiles × blocks of filters, in one dimension
// dynamic shared memory: the larger of 48 KB and Layout::BYTES
#pragma once
#include "products.cuh"

#ifndef ROUNDS_UNROLLED
#define ROUNDS_UNROLLED ROUNDS
#endif

template <bool PAIRED>
__device__ inline void store_outputs(const Gathered& gathered, float* y, Shape shape,
                                     unsigned first_tile, int first_filter) {
  const Strides out = strides_of(shape, shape.filters);
  float pixels[2][4];
  Tile tiles[2];
  float* corners[2];
  bool filter_exists[2];
#pragma unroll
  for (int o = 0; o < 2; ++o) {
    transform_output(gathered.elements[o], pixels[o]);
    const int k = first_filter + gathered.output[o].filter;
    tiles[o] = tile_at(first_tile + gathered.output[o].tile, shape);
    corners[o] = y + out.offset(tiles[o].image, k, tiles[o].row, tiles[o].column);
    filter_exists[o] = k < shape.filters;
  }
  const auto wanted = [&](int o, int p) {
    return filter_exists[o] && has_pixel(tiles[o], p, shape);
  };
  const auto address = [&](int o, int p) {
    return corners[o] + (p / 2 * out.row + p % 2 * out.column);
  };

  // Two tiles are neighbours in memory only in CHWN, and 8-byte aligned only in an even batch.
  if (PAIRED && FORMAT == CHWN && shape.images % 2 == 0) {
#pragma unroll
    for (int p = 0; p < 4; ++p) {
      if (wanted(0, p)) *reinterpret_cast<float2*>(address(0, p)) = {pixels[0][p], pixels[1][p]};
    }
  } else {
#pragma unroll
    for (int i = 0; i < 2 * 4; ++i) {
      if (wanted(i / 4, i % 4)) *address(i / 4, i % 4) = pixels[i / 4][i % 4];
    }
  }
}

template <class Layout>
__device__ inline void fused_winograd(const float* x, const float* u, float* y, Shape shape) {
  static_assert(WARPS == STEP_CHANNELS, "each warp fetches one channel of a step");
  static_assert(BLOCK_TILES == 32 && BLOCK_FILTERS == 64, "a lane fetches 1 tile and 2 filters");
  static_assert(Layout::BYTES <= 64 * 1024, "Turing gives a block 64 KB of shared memory");
  extern __shared__ float4 shared[];  // first the stage, then the exchange

  const Thread me(threadIdx.x);
  const int filter_blocks = round_up(shape.filters, BLOCK_FILTERS) / BLOCK_FILTERS;
  const unsigned first_tile = blockIdx.x / filter_blocks * BLOCK_TILES;
  const int first_filter = blockIdx.x % filter_blocks * BLOCK_FILTERS;

  Accumulators sums = {};
  sum_products(x, u, shape, tile_at(first_tile + me.lane, shape), first_filter,
               *reinterpret_cast<Stage*>(shared), me, sums);

  // Unrolled, `round` is a constant wherever it picks accumulators, so they stay in registers.
  constexpr int UNROLL = ROUNDS_UNROLLED;
#pragma unroll UNROLL
  for (int round = 0; round < ROUNDS; ++round) {
    if (Layout::BUFFERS == 1 && round > 0) {
      __syncthreads();  // all have read the last round before this one overwrites it
    }
    Layout::scatter(reinterpret_cast<float*>(shared), round, me, sums);
    __syncthreads();  // all 16 elements are there before any thread gathers them
    const Gathered gathered = Layout::gather(reinterpret_cast<float*>(shared), round, me);
    store_outputs<Layout::PAIRED>(gathered, y, shape, first_tile, first_filter);
  }
}

// The kernel for one layout.
#define FUSED_WINOGRAD_KERNEL(Layout)                                                              \
  extern "C" __global__ void __launch_bounds__(THREADS, 1) winograd_fused(                         \
      const float* __restrict__ x, const float* __restrict__ u, float* __restrict__ y, int images, \
      int channels, int height, int width, int filters) {                                          \
    fused_winograd<Layout>(x, u, y, {images, channels, height, width, filters});                   \
  }
