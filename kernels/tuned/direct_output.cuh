// One warp's output: 16 filters by a run of pixels, from wgmma's registers to global memory.
//
// A lane holds two neighbouring filters at many pixels. In NHWC, eight such lanes make up 64 bytes,
// and store them as they are. In NCHW it is pixels that must lie along the lanes, so the warp first
// turns them in shared memory, 32 at a time.
#pragma once
#include "common/predicated.cuh"
#include "tuned/direct_runs.cuh"

constexpr int BATCH_PIXELS = 32;

struct alignas(16) OutputBuffer {
  float values[WARP_FILTERS][BATCH_PIXELS + 8];  // by row; the spare columns avoid bank conflicts
};

__device__ __forceinline__ bool has_filter(int filter) {
  return FILTERS % BLOCK_FILTERS == 0 || filter < FILTERS;
}

// In both of these, `sums` are the lane's corners of a batch, of which the run has only `pieces`
// pieces of 8 pixels, and `pixel` is where the batch's column number `lane` belongs.
__device__ __forceinline__ void store_as_held(float* image, const float* sums, int pieces,
                                              int pixel, int first_filter, unsigned lane) {
  const int filter = first_filter + filter_in_row(lane / 4);
#pragma unroll
  for (int i = 0; i < BATCH_PIXELS / 4; ++i) {
    const int piece = i / 2, across = i % 2;
    if (piece >= pieces) break;
    const int mine = __shfl_sync(ALL_LANES, pixel, 8 * piece + lane % 4 * 2 + across);
    const float* upper = sums + 4 * piece + across;
    store_if(mine != NO_PIXEL && has_filter(filter), at_pixel<FILTERS>(image + filter, mine),
             upper[0], upper[2]);
  }
}

__device__ __forceinline__ void store_turned(float* image, const float* sums, int pieces, int pixel,
                                             int first_filter, unsigned lane,
                                             OutputBuffer& buffer) {
#pragma unroll
  for (int i = 0; i < BATCH_PIXELS / 2; ++i) {
    const int piece = i / 4, down = i / 2 % 2, across = i % 2;
    if (piece >= pieces) break;
    buffer.values[lane / 4 + 8 * down][8 * piece + lane % 4 * 2 + across] = sums[i];
  }
  __syncwarp();  // the batch is whole before lanes read one another's values
  float values[WARP_FILTERS];
#pragma unroll
  for (int row = 0; row < WARP_FILTERS; ++row) values[row] = buffer.values[row][lane];
  __syncwarp();  // and it has been read before the next overwrites it

  float* first = at_pixel<FILTERS>(image + first_filter * CHANNEL_STRIDE, pixel);
#pragma unroll
  for (int row = 0; row < WARP_FILTERS; ++row) {
    store_if(pixel != NO_PIXEL && has_filter(first_filter + filter_in_row(row)),
             first + filter_in_row(row) * CHANNEL_STRIDE, values[row]);
  }
}

__device__ __forceinline__ void store_run(float* y, const float (&sums)[RUN / 2], Run run,
                                          int first_filter, unsigned lane, OutputBuffer& buffer) {
  float* image = y + static_cast<long long>(run.image) * (FILTERS * HEIGHT * WIDTH);
#pragma unroll
  for (int index = 0; index < RUN; index += BATCH_PIXELS) {
    const int pixel = run.output_pixel(index + lane), pieces = (RUN - index) / 8;
    if constexpr (CHANNELS_LAST && FILTERS % 2 == 0) {
      store_as_held(image, sums + index / 2, pieces, pixel, first_filter, lane);
    } else {
      store_turned(image, sums + index / 2, pieces, pixel, first_filter, lane, buffer);
    }
  }
}
