// Winograd F(4x4), first pass: transform the filters and the input, then scale and split them.
//
// A warp makes one row of one slice of U or V (see winograd_operands.cuh): it transforms a filter
// or a tile in 64 channels, two to a lane, and writes two whole 128-byte lines for each position.
// One launch does both jobs: its first `filter_blocks` blocks take the filters.
//
// x: images in FORMAT   w: filters   block: THREADS   shared: a StagedPatch<2>, unless NHWC
#include "common/async_copy.cuh"
#include "common/overlap.cuh"
#include "tuned/winograd_patch.cuh"
#include "tuned/winograd_strengths.cuh"

#ifndef ALONE
#define ALONE true  // whether this pass finds the channels' strengths, or an earlier launch has
#endif

using Transformed = float[LANE_CHANNELS][POSITIONS];

// A lane's two channels end up side by side. The order is the same in U and V, so no sum changes.
__device__ __forceinline__ void write_row(const Transformed& values, const Operand& operand,
                                          int slice, int row, int lane) {
  const Scale scale =
      scale_for(largest_in_warp(fmaxf(largest_of(values[0]), largest_of(values[1]))));
  if (lane == 0) *operand.scale_of(slice, row) = scale.undo;

  char* word = operand.slice_at(0, slice) + line_offset(row, HIGH, lane * sizeof(unsigned));
  const long long position_stride = operand.slice_at(1, 0) - operand.slice_at(0, 0);
#pragma unroll
  for (int position = 0; position < POSITIONS; ++position, word += position_stride) {
    const SplitPair pair = split(values[0][position], values[1][position], scale);
    *reinterpret_cast<unsigned*>(word) = pair.high;
    *reinterpret_cast<unsigned*>(word + PART_BYTES) = pair.low;
  }
}

// read(index, i) gives a value of a filter or a tile, in the lane's channel number i. They are all
// asked for before factor(i), which may have to wait.
template <class T, class Read, class Factor>
__device__ __forceinline__ void transform(Transformed& values, Read read, Factor factor) {
  constexpr int COUNT = T::FROM * T::FROM;
  float tiles[LANE_CHANNELS][COUNT];
#pragma unroll
  for (int j = 0; j < LANE_CHANNELS * COUNT; ++j) {
    tiles[j / COUNT][j % COUNT] = read(j % COUNT, j / COUNT);
  }
  const float factors[LANE_CHANNELS] = {factor(0), factor(1)};
#pragma unroll
  for (int i = 0; i < LANE_CHANNELS; ++i) {
#pragma unroll
    for (float& value : tiles[i]) value *= factors[i];
    transform_tile<T>(tiles[i], values[i]);
  }
}

extern "C" __global__ void __launch_bounds__(THREADS, 512 / THREADS)
    winograd_transform(const float* __restrict__ x, const float* __restrict__ w, char* workspace,
                       float* scales, long long skip, int batch, int first_image, int image_count,
                       int channels, int height, int width, int filters, int filter_blocks) {
  let_next_kernel_start();
  const int warp = threadIdx.x / 32, lane = threadIdx.x % 32;
  const int slices = ceil_div(channels, SLICE);
  const int slice = blockIdx.x % slices, first_channel = slice * SLICE;
  const Images images{batch, first_image, image_count, channels, height, width};
  const Workspace space(workspace, scales, skip, images.tiles(), filters, channels);
  Transformed values;

  __shared__ Strengths strengths;
  if constexpr (ALONE) strengths.find(w, slice, 0, filters, filters, channels);
  const auto channel_scale = [&](int i) {
    if constexpr (ALONE) return scale_for(strengths.of(lane + 32 * i));
    if (i == 0) wait_for_previous_kernel();
    float shares[SHARES];
#pragma unroll
    for (int j = 0; j < SHARES; ++j) {
      shares[j] = scales[(slice * SHARES + j) * SLICE + lane + 32 * i];
    }
    return scale_for(largest_of(shares));
  };

  if (blockIdx.x < filter_blocks) {
    const int filter = blockIdx.x / slices * WARPS + warp;
    if (filter >= filters) return;
    float taps[LANE_CHANNELS][TAPS];
    load_taps(taps[0], w, filter, first_channel + lane, filters, channels);
    load_taps(taps[1], w, filter, first_channel + lane + 32, filters, channels);
    transform<FilterTransform>(
        values, [&](int tap, int i) { return taps[i][tap]; },
        [&](int i) { return channel_scale(i).apply; });
    write_row(values, space.u, slice, filter, lane);
    return;
  }

  const auto transform_input = [&](auto read) {
    transform<InputTransform>(
        values, [&](int p, int i) { return read(Pixel{0, p / IN_SIDE, p % IN_SIDE}, i); },
        [&](int i) { return channel_scale(i).undo; });
  };
  const Pixel patch = patch_corner((blockIdx.x - filter_blocks) / slices, images);
  const Pixel tile = tile_corner(warp), padding{0, -1, -1};
  if constexpr (STAGED) {
    extern __shared__ StagedPatch<2> staged[];
    staged->for_each(images, patch + padding, first_channel,
                     [&](float& here, long long offset, bool inside) {
                       copy_async<sizeof(float)>(&here, x + offset, inside);
                     });
    commit_copies();
    wait_for_copies<0>();
    __syncthreads();  // the patch is whole before any warp reads its tile
    if (!images.has(patch + tile)) return;
    transform_input([&](Pixel p, int i) { return staged->at(tile + p, lane + 32 * i); });
  } else {
    if (!images.has(patch + tile)) return;
    transform_input([&](Pixel p, int i) {
      const Pixel pixel = patch + tile + padding + p;
      const int channel = first_channel + lane + 32 * i;
      return images.has(pixel) && channel < channels ? x[images.offset(pixel, channel)] : 0.0f;
    });
  }
  write_row(values, space.v, slice, images.tile_at(patch + tile), lane);
}
