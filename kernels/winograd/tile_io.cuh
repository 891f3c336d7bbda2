// Move one tile or one filter between global memory and a thread's registers.
//
// What does not exist is loaded as zeros and is not stored: the padding, and any tile, channel or
// filter past the last. So the kernels that use these need hardly a test of their own.
#pragma once
#include "tiles.cuh"
#include "transforms.cuh"

__device__ inline unsigned count_tiles(Shape shape) {
  return shape.images * ((shape.height + 1u) / 2) * ((shape.width + 1u) / 2);
}

// d = the tile's 4×4 inputs in channel c
__device__ inline void load_tile(const float* x, Shape shape, Tile tile, int c, float (&d)[16]) {
  const Strides in = strides_of(shape, shape.channels);
  const float* corner = x + in.offset(tile.image, c, tile.row - 1, tile.column - 1);
#pragma unroll
  for (int p = 0; p < 16; ++p) {
    // Row -1 wraps around to a huge number, so one comparison tests both edges.
    const unsigned row = tile.row - 1u + p / 4, column = tile.column - 1u + p % 4;
    const bool inside = row < shape.height && column < shape.width;
    d[p] = inside && tile.exists && c < shape.channels ? corner[in.offset(0, 0, p / 4, p % 4)] : 0;
  }
}

// g = the 3×3 taps of filter k in channel c
__device__ inline void load_filter(const float* w, Shape shape, int k, int c, float (&g)[9]) {
  const bool exists = k < shape.filters && c < shape.channels;
#pragma unroll
  for (int tap = 0; tap < 9; ++tap) {
    g[tap] = exists ? w[weight_offset(shape.channels, shape.filters, k, c, tap)] : 0;
  }
}

// the tile's 2×2 outputs for filter k = pixels
__device__ inline void store_tile(float* y, Shape shape, Tile tile, int k,
                                  const float (&pixels)[4]) {
  const Strides out = strides_of(shape, shape.filters);
#pragma unroll
  for (int p = 0; p < 4; ++p) {
    if (k < shape.filters && has_pixel(tile, p, shape)) {
      y[out.offset(tile.image, k, tile.row + p / 2, tile.column + p % 2)] = pixels[p];
    }
  }
}
