// What the three passes of the Winograd convolution hand to one another.
//
// For each of the 36 positions of a transformed tile, the middle pass is a matrix product,
// M (tiles, filters) = V (tiles, channels) * U (filters, channels)^T. The first pass writes V and U
// exactly as tensor cores want them in shared memory, so that the product only has to copy them:
//
//   V, U:    (36, slices, rows / 8, 2 parts, 8 rows, 64 channels) fp16
//   scales:  (slices, rows) float32, one for each row of a slice, at all its positions
//   M:       (36, tiles, filters) float32
//
// A slice is 64 channels. The numbers of tiles and of filters are rounded up to multiples of 8.
#pragma once
#include "tuned/f4x4.cuh"
#include "tuned/formats.cuh"
#include "tuned/split.cuh"

constexpr int SLICE = 64;
constexpr int GROUP_ROWS = 8;
constexpr int VECTOR_BYTES = 16;
constexpr int LINE_BYTES = SLICE * 2;                // one part of one row
constexpr int PART_BYTES = GROUP_ROWS * LINE_BYTES;  // one part of a group of rows
constexpr int ROW_BYTES = 2 * LINE_BYTES;

__device__ __forceinline__ int padded(int rows) { return ceil_div(rows, GROUP_ROWS) * GROUP_ROWS; }

// Where byte `byte` of a row's line lies in a slice. Each row of a group has its eight vectors in
// another order, so that the same vector of eight rows covers all 32 banks.
__device__ __forceinline__ int line_offset(int row, Part part, int byte) {
  const int group = row / GROUP_ROWS, member = row % GROUP_ROWS;
  return (2 * group + part) * PART_BYTES + member * LINE_BYTES + (byte ^ (member * VECTOR_BYTES));
}

// V or U.
struct Operand {
  char* values;
  float* scales;
  int rows, slices;

  __device__ char* slice_at(int position, int slice) const {
    return values + static_cast<long long>(position * slices + slice) * rows * ROW_BYTES;
  }
  __device__ float* scale_of(int slice, int row) const {
    return scales + static_cast<long long>(slice) * rows + row;
  }
};

constexpr int SHARES = 8;  // of the filters, in which the channels' strengths are found

// U, V and M lie one after another, `skip` bytes into the workspace. In a place of their own, so do
// the channels' strengths and the scales of U and V.
struct Workspace {
  Operand u, v;
  float* m;

  __device__ Workspace(char* workspace, float* scales, long long skip, int tiles, int filters,
                       int channels)
      : u{workspace + skip, scales + ceil_div(channels, SLICE) * SLICE * SHARES, padded(filters),
          ceil_div(channels, SLICE)},
        v{u.slice_at(POSITIONS, 0), u.scale_of(u.slices, 0), padded(tiles), u.slices},
        m(reinterpret_cast<float*>(v.slice_at(POSITIONS, 0))) {}

  __device__ float* m_at(int position, int tile, int filter) const {
    return m + (static_cast<long long>(position) * v.rows + tile) * u.rows + filter;
  }
};

// ROWS rows of one slice in shared memory.
template <int ROWS>
struct alignas(PART_BYTES) Panel {
  char values[ROWS * ROW_BYTES];
};

// What a block of the product needs for one slice.
template <int TILES, int FILTERS>
struct ProductStage {
  Panel<TILES> v;
  Panel<FILTERS> u;
  float v_scales[TILES], u_scales[FILTERS];
};

// Which part of M a block computes. Neighbours have the same position, and share operands in L2.
struct ProductBlock {
  unsigned position, first_tile, first_filter;
};

template <int TILES, int FILTERS>
__device__ __forceinline__ ProductBlock product_block(unsigned index, int tiles, int filters) {
  const unsigned across = ceil_div(filters, FILTERS), down = ceil_div(tiles, TILES);
  return {index / (across * down), index / across % down * TILES, index % across * FILTERS};
}

// Both kinds of tensor-core instruction leave a lane with a 2x2 corner of each 16x8 piece of M:
// rows `tile` and `tile + 8`, columns `filter` and `filter + 1`. This adds one slice's share of a
// corner to its float32 sums, and undoes the scales.
template <class Stage>
__device__ __forceinline__ void add_slice(float* sum, const float* share, const Stage& stage,
                                          int tile, int filter) {
  const float2 u_scales = *reinterpret_cast<const float2*>(&stage.u_scales[filter]);
#pragma unroll
  for (int half = 0; half < 2; ++half) {
    const float v_scale = stage.v_scales[tile + 8 * half];
    sum[2 * half] += share[2 * half] * u_scales.x * v_scale;
    sum[2 * half + 1] += share[2 * half + 1] * u_scales.y * v_scale;
  }
}

// Stores a lane's corners of PIECES pieces that lie side by side, from (tile, filter) on.
template <int PIECES>
__device__ __forceinline__ void store_corners(const Workspace& space, const float* sums,
                                              int position, int tile, int filter) {
#pragma unroll
  for (int half = 0; half < 2; ++half) {
    float* row = space.m_at(position, tile + 8 * half, filter);
    const int columns_left = tile + 8 * half < space.v.rows ? space.u.rows - filter : 0;
#pragma unroll
    for (int piece = 0; piece < PIECES; ++piece) {
      const float* pair = sums + 4 * piece + 2 * half;
      if (8 * piece < columns_left) {
        *reinterpret_cast<float2*>(row + 8 * piece) = make_float2(pair[0], pair[1]);
      }
    }
  }
}
