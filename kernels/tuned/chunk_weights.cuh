// How a block loads one chunk of the filters, and gives each filter and then each channel a scale.
//
// Eight neighbouring lanes take a filter's 16 channels, two each. Block number b takes chunk b of
// the array (filter blocks, chunks). Filters and channels past the real ones are zeros.
//
// One SM is slow to write a whole chunk. So where chunks are few, the grid has several blocks in y
// for each. They work out the same values, and share the stores.
#pragma once
#include "tuned/chunks.cuh"

constexpr int PAIRS = CHUNK / 2;
constexpr int THREADS = BLOCK_FILTERS * PAIRS;

class ChunkWeights {
 public:
  float first[TAPS], second[TAPS];  // this thread's two channels, scaled

  __device__ __forceinline__ ChunkWeights(const float* __restrict__ w, int filters, int channels,
                                          ChunkScales& scales) {
    const int filter = blockIdx.x / ceil_div(channels, CHUNK) * BLOCK_FILTERS + filter_in_row(row);
    const int channel = blockIdx.x % ceil_div(channels, CHUNK) * CHUNK + 2 * pair;
    load_taps(first, w, filter, channel, filters, channels);
    load_taps(second, w, filter, channel + 1, filters, channels);

    const float2 mine = {largest_of(first), largest_of(second)};
    const Scale of_filter = scale_for(largest_among_lanes<PAIRS>(fmaxf(mine.x, mine.y)));
    const float2 all = largest_among_filters({mine.x * of_filter.apply, mine.y * of_filter.apply});
    const Scale of_first = scale_for(all.x), of_second = scale_for(all.y);
#pragma unroll
    for (int tap = 0; tap < TAPS; ++tap) {
      first[tap] = first[tap] * of_filter.apply * of_first.apply;
      second[tap] = second[tap] * of_filter.apply * of_second.apply;
    }
    if (blockIdx.y > 0) return;
    if (pair == 0) scales.of_filters[row] = of_filter.undo;
    if (row == 0) {
      reinterpret_cast<float2*>(scales.of_channels)[pair] = {of_first.undo, of_second.undo};
    }
  }

  __device__ bool is_mine(int piece) const { return piece % gridDim.y == blockIdx.y; }

  // Splits a value of each of this thread's channels, and puts the parts in their places.
  __device__ __forceinline__ void store(SplitFilters& to, float of_first, float of_second) const {
    const SplitPair parts = split_scaled(of_first, of_second);
    const int plane = pair / (PAIRS / PLANES), word = pair % (PAIRS / PLANES);
    to[HIGH][plane][row].pairs[word] = parts.high;
    to[LOW][plane][row].pairs[word] = parts.low;
  }

 private:
  // Over the block's threads that have the same pair of channels.
  __device__ __forceinline__ float2 largest_among_filters(float2 mine) const {
    __shared__ float2 of_warps[THREADS / 32][PAIRS];
    float2 largest = {};
    const auto take = [&](float2 other) {  // fmaxf passes over the NaN of a filter that is lost
      largest = {fmaxf(largest.x, other.x), fmaxf(largest.y, other.y)};
    };
    take(mine);
#pragma unroll
    for (int distance = PAIRS; distance < 32; distance *= 2) {
      take({__shfl_xor_sync(ALL_LANES, largest.x, distance),
            __shfl_xor_sync(ALL_LANES, largest.y, distance)});
    }
    if (threadIdx.x % 32 < PAIRS) of_warps[threadIdx.x / 32][pair] = largest;
    __syncthreads();  // every warp's maxima are there before any thread reads them
#pragma unroll
    for (const auto& of_warp : of_warps) take(of_warp[pair]);
    return largest;
  }

  const unsigned pair = threadIdx.x % PAIRS, row = threadIdx.x / PAIRS;
};
