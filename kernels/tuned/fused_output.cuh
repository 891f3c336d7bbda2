// One warp's output: a run of tiles by 16 filters, from registers to global memory.
//
// It goes a stretch at a time: as it is held with WIDE, and otherwise transposed.
#pragma once
#include "common/predicated.cuh"
#include "tuned/fused_runs.cuh"
#include "tuned/stretch.cuh"

using Corners = float[PIECES][4];  // by piece: (first filter, second filter) × (tile, next tile)

class Output {
 public:
  __device__ Output(float* y, const Layer& layer, Run run, unsigned first_filter, unsigned lane)
      : layer(layer),
        strides(layer.output()),
        run(run),
        first_filter(first_filter),
        lane(lane),
        first(y + run.image * strides.image + first_filter * strides.channel) {}

  // ROWS rows of each tile, from row `top` of its four.
  template <int ROWS>
  __device__ __forceinline__ void store(const Corners* sums, int top,
                                        TransposeBuffer& buffer) const {
#pragma unroll
    for (int start = 0; start < PIECES; start += STRETCH_PIECES) {
      const int pixel = top_pixel(8 * start + lane);
      if constexpr (WIDE) {
        store_as_held<ROWS>(sums, start, pixel, top);
      } else {
#pragma unroll
        for (int row = 0; row < ROWS; ++row) {
          store_transposed(sums[row], start, pixel, top + row, buffer);
        }
      }
    }
  }

 private:
  // As row * width + column. A tile that is thrown away gets one past the end of the image.
  __device__ int top_pixel(unsigned index) const {
    const Tile tile = run.output_tile(index, layer);
    const bool kept = index < RUN && tile.column < layer.width;
    return kept ? tile.row * layer.width + tile.column : layer.height * layer.width;
  }
  // Where every band is whole, the top row answers for all four.
  __device__ bool has(int pixel, int down) const {
    return pixel < (layer.height - (layer.height % OUT_SIDE == 0 ? 0 : down)) * layer.width;
  }
  __device__ bool has_filter(int filter) const {
    return layer.filters % BLOCK_FILTERS == 0 || first_filter + filter < layer.filters;
  }
  __device__ float* row_start(int down) const { return first + down * layer.width * strides.pixel; }

  // In both of these, `pixel` is for tile number `lane` of the stretch that begins at piece
  // `start`.
  template <int ROWS>
  __device__ __forceinline__ void store_as_held(const Corners* sums, int start, int pixel,
                                                int top) const {
    const int filter = filter_in_row(lane / 4);
#pragma unroll
    for (int i = 0; i < 2 * STRETCH_PIECES; ++i) {
      const int piece = start + i / 2, across = i % 2;
      if (piece >= PIECES) break;
      const int mine = corner_pixel(pixel, i / 2, across, lane);
#pragma unroll
      for (int row = 0; row < ROWS; ++row) {
        const float* corner = sums[row][piece];
        store_if(
            has(mine, top + row) && has_filter(filter),
            moved(row_start(top) + filter, mine, strides.pixel) + row * layer.width * strides.pixel,
            corner[across], corner[2 + across]);
      }
    }
  }

  __device__ __forceinline__ void store_transposed(const Corners& sums, int start, int pixel,
                                                   int down, TransposeBuffer& buffer) const {
    float values[WARP_FILTERS];
    transpose_stretch(values, sums[start], PIECES - start, lane, buffer);
    float* const to = moved(row_start(down), pixel, strides.pixel);
#pragma unroll
    for (int row = 0; row < WARP_FILTERS; ++row) {
      const int filter = filter_in_row(row);
      store_if(has(pixel, down) && has_filter(filter), to + filter * strides.channel, values[row]);
    }
  }

  const Layer layer;
  const Strides strides;
  const Run run;
  const unsigned first_filter, lane;
  float* const first;
};
