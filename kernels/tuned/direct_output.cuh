// One warp's output: 16 filters by a run of pixels, from wgmma's registers to global memory.
//
// It goes a stretch at a time: as it is held in NHWC, and transposed in NCHW.
#pragma once
#include "common/predicated.cuh"
#include "tuned/direct_runs.cuh"
#include "tuned/stretch.cuh"

__device__ __forceinline__ bool has_filter(int filter) {
  return FILTERS % BLOCK_FILTERS == 0 || filter < FILTERS;
}

// In both of these, `sums` are the lane's corners of a stretch, of which the run has only `pieces`
// pieces of 8 pixels, and `pixel` is where the stretch's output number `lane` belongs.
__device__ __forceinline__ void store_as_held(float* image, const float* sums, int pieces,
                                              int pixel, int first_filter, unsigned lane) {
  const int filter = first_filter + filter_in_row(lane / 4);
#pragma unroll
  for (int i = 0; i < 2 * STRETCH_PIECES; ++i) {
    const int piece = i / 2, across = i % 2;
    if (piece >= pieces) break;
    const int mine = corner_pixel(pixel, piece, across, lane);
    const float* upper = sums + 4 * piece + across;
    store_if(mine != NO_PIXEL && has_filter(filter), at_pixel<FILTERS>(image + filter, mine),
             upper[0], upper[2]);
  }
}

__device__ __forceinline__ void store_transposed(float* image, const float* sums, int pieces,
                                                 int pixel, int first_filter, unsigned lane,
                                                 TransposeBuffer& buffer) {
  float values[WARP_FILTERS];
  transpose_stretch(values, sums, pieces, lane, buffer);
  float* first = at_pixel<FILTERS>(image + first_filter * CHANNEL_STRIDE, pixel);
#pragma unroll
  for (int row = 0; row < WARP_FILTERS; ++row) {
    store_if(pixel != NO_PIXEL && has_filter(first_filter + filter_in_row(row)),
             first + filter_in_row(row) * CHANNEL_STRIDE, values[row]);
  }
}

__device__ __forceinline__ void store_run(float* y, const float (&sums)[RUN / 2], Run run,
                                          int first_filter, unsigned lane,
                                          TransposeBuffer& buffer) {
  float* image = y + static_cast<long long>(run.image) * (FILTERS * HEIGHT * WIDTH);
#pragma unroll
  for (int index = 0; index < RUN; index += 8 * STRETCH_PIECES) {
    const int pixel = run.output_pixel(index + lane), pieces = (RUN - index) / 8;
    if constexpr (CHANNELS_LAST && FILTERS % 2 == 0) {
      store_as_held(image, sums + index / 2, pieces, pixel, first_filter, lane);
    } else {
      store_transposed(image, sums + index / 2, pieces, pixel, first_filter, lane, buffer);
    }
  }
}
