// A chunk: the 64 filters by 16 channels that a one-pass convolution multiplies in one step.
//
// Its channels come in two planes of 8, since tensor cores read their operands in rows of 16 bytes.
#pragma once
#include "tuned/formats.cuh"
#include "tuned/split.cuh"

constexpr int BLOCK_FILTERS = 64;
constexpr int WARP_FILTERS = 16;
constexpr int CHUNK = 16;
constexpr int PLANE_CHANNELS = 8;
constexpr int PLANES = CHUNK / PLANE_CHANNELS;

struct alignas(16) PlaneRow {
  unsigned pairs[PLANE_CHANNELS / 2];
};

// A tensor core gives a lane rows r and r + 8 of its warp's 16. Those get neighbouring filters.
__device__ __forceinline__ int filter_in_row(int row) {
  return row / 16 * 16 + row % 8 * 2 + row / 8 % 2;
}

using SplitFilters =
    PlaneRow[2][PLANES][BLOCK_FILTERS];  // a weight of each: by part, plane and row

struct ChunkScales {
  float of_filters[BLOCK_FILTERS];  // by row: what undoes each filter's scale
  float4 of_channels[CHUNK / 4];    // what each channel of the input must be multiplied by
};
