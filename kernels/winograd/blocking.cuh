// How the fused kernel divides its work among blocks, warps and lanes.
//
// A block owns 32 tiles × 64 filters and takes 8 channels a step. For each of the 16 elements, it
// computes a (32 × channels)·(channels × 64) matrix product. A warp does two of those, and a thread
// holds 8 tiles × 8 filters of each: 128 accumulators.
#pragma once
#include "transforms.cuh"

constexpr int BLOCK_TILES = 32;
constexpr int BLOCK_IMAGES = BLOCK_TILES;  // an older name, which a layout of yours may use
constexpr int BLOCK_FILTERS = 64;
constexpr int STEP_CHANNELS = 8;
constexpr int WARPS = 8;
constexpr int THREADS = 32 * WARPS;
constexpr int WARP_ELEMENTS = ELEMENTS / WARPS;
constexpr int ROUNDS = 4;  // of the exchange at the end

// [which of the warp's elements][which of the thread's filters][which of its tiles]
using Accumulators = float[WARP_ELEMENTS][8][8];

// A thread's place in its block. Its tiles and its filters come in runs of four: tiles
// 16 * h + 4 * tile_run + i and filters 32 * h + 4 * filter_run + i, for h < 2 and i < 4.
struct Thread {
  int warp, lane, tile_run, filter_run;

  // Of the ways to deal out the runs, this is one that shared memory serves fastest (lesson 08).
  __device__ explicit Thread(int index)
      : warp(index / 32),
        lane(index % 32),
        tile_run(lane % 2 + 2 * (lane / 16)),
        filter_run(lane % 16 / 2) {}

  __device__ int element(int which) const { return warp + WARPS * which; }

  int image_group = tile_run, filter_group = filter_run;  // older names
};

// One 2×2 output, by its tile and filter within the block.
struct Output {
  union {
    int tile, image;  // `image` is an older name
  };
  int filter;
};

// What a thread collects in a round of the exchange: all 16 elements of two outputs.
struct Gathered {
  Output output[2];
  float elements[2][ELEMENTS];
};

__device__ constexpr int round_up(int size, int step) { return (size + step - 1) / step * step; }
