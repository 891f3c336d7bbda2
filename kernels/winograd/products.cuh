// The fused kernel's main loop: transform the input, and sum its products with the filters.
//
// A step takes 8 channels through three places: global memory -> registers (`Prefetch`) -> shared
// memory (`Stage`) -> registers again (`Fragments`). Each is fetched one turn before its use, so
// the multiply-adds hide the wait.
#pragma once
#include "blocking.cuh"
#include "tiles.cuh"

struct Stage {
  float inputs[ELEMENTS][STEP_CHANNELS][BLOCK_TILES];
  float filters[ELEMENTS][STEP_CHANNELS][BLOCK_FILTERS];
};

// What one thread brings in for a step: lane = tile, warp = channel.
struct Prefetch {
  float input[ELEMENTS];
  float2 filters[ELEMENTS];  // two neighbouring filters

  __device__ void load(const float* corner, Strides in, unsigned mask, const float2* filter_pair,
                       int filter_pairs) {
#pragma unroll
    for (int e = 0; e < ELEMENTS; ++e) {
      // Stepping in 64 bits takes fewer instructions than widening a 32-bit offset each time.
      const float* pixel = corner + 1LL * (e / 4) * in.row + 1LL * (e % 4) * in.column;
      input[e] = mask >> e & 1 ? *pixel : 0.0f;
      filters[e] = filter_pair[1LL * e * filter_pairs];
    }
  }

  __device__ void store(Stage& stage, Thread me) const {
    float transformed[ELEMENTS];
    transform_input(input, transformed);
#pragma unroll
    for (int e = 0; e < ELEMENTS; ++e) {
      stage.inputs[e][me.warp][me.lane] = transformed[e];
      reinterpret_cast<float2*>(stage.filters[e][me.warp])[me.lane] = filters[e];
    }
  }
};

// A thread's 8 tiles and 8 filters of one element and channel: four 16-byte loads feed 64
// multiply-adds.
struct Fragments {
  float tiles[8], filters[8];

  __device__ void load(const Stage& stage, int e, int c, Thread me) {
    const float4* tile_runs = reinterpret_cast<const float4*>(stage.inputs[e][c]);
    const float4* filter_runs = reinterpret_cast<const float4*>(stage.filters[e][c]);
#pragma unroll
    for (int h = 0; h < 2; ++h) {
      spread(tile_runs[4 * h + me.tile_run], &tiles[4 * h], 1);
      spread(filter_runs[8 * h + me.filter_run], &filters[4 * h], 1);
    }
  }
};

__device__ inline void multiply_stage(const Stage& stage, Thread me, Accumulators& sums) {
  constexpr int TURNS = WARP_ELEMENTS * STEP_CHANNELS;
  Fragments fragments[2];  // one is used while the other loads
  fragments[0].load(stage, me.element(0), 0, me);
#pragma unroll
  for (int turn = 0; turn < TURNS; ++turn) {
    const int next = turn + 1;
    if (next < TURNS) {
      fragments[next % 2].load(stage, me.element(next / STEP_CHANNELS), next % STEP_CHANNELS, me);
    }
    const Fragments& now = fragments[turn % 2];
#pragma unroll
    for (int j = 0; j < 8; ++j) {
#pragma unroll
      for (int i = 0; i < 8; ++i) {
        sums[turn / STEP_CHANNELS][j][i] += now.filters[j] * now.tiles[i];
      }
    }
  }
}

// `tile` is this lane's, and `first_filter` the block's.
__device__ inline void sum_products(const float* x, const float* u, Shape shape, Tile tile,
                                    int first_filter, Stage& stage, Thread me, Accumulators& sums) {
  const Strides in = strides_of(shape, shape.channels);
  const unsigned mask = inside_mask(tile, shape);
  const int filter_pairs = round_up(shape.filters, BLOCK_FILTERS) / 2;
  const float* corner = x + in.offset(tile.image, 0, tile.row - 1, tile.column - 1);
  const float2* filter_pair = reinterpret_cast<const float2*>(u + first_filter) + me.lane;

  Prefetch prefetch;
  const auto fetch = [&](int c) {
    prefetch.load(corner + 1LL * c * in.channel, in, c < shape.channels ? mask : 0,
                  filter_pair + c * ELEMENTS * filter_pairs, filter_pairs);
  };

  fetch(me.warp);
  for (int first = 0; first < shape.channels; first += STEP_CHANNELS) {
    prefetch.store(stage, me);
    // Placed after the barrier, these loads are moved below the multiply-adds by the compiler.
    if (first + STEP_CHANNELS < shape.channels) fetch(first + STEP_CHANNELS + me.warp);
    __syncthreads();  // the stage is whole before any warp reads another's channel
    multiply_stage(stage, me, sums);
    __syncthreads();  // all have read the stage before the next step or the exchange overwrites it
  }
}
