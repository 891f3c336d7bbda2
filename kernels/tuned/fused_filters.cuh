// The filters of the fused convolutions: transformed, scaled, split, and laid out for tensor cores.
//
// They are an array (filter blocks, chunks) of FusedChunk. Filters and channels past the real ones
// are zeros.
#pragma once
#include "tuned/chunks.cuh"
#include "tuned/f4x4.cuh"

constexpr int ACROSS = 3;  // a filter's columns, each of which is transformed by itself

struct PositionFilters {
  SplitFilters columns[ACROSS];
};

struct alignas(128) FusedChunk {
  PositionFilters positions[IN_SIDE];
  ChunkScales scales;
};
