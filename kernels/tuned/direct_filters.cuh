// The filters of the direct convolution, split and laid out as wgmma reads them.
//
// They are an array (filter blocks, chunks) of FilterChunk, so that one bulk copy fetches all that
// a step needs. Filters and channels past the real ones are zeros.
#pragma once
#include "tuned/chunks.cuh"

struct alignas(128) FilterChunk {
  SplitFilters rows[TAPS];
  ChunkScales scales;
};
