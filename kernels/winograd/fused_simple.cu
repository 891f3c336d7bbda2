// The three passes in one kernel, so that u, v and m never reach global memory.
//
// It is the product of three_pass.cu with all 16 elements in one block. A thread transforms what it
// brings to the stage, and ends with the 16 sums that one tile's outputs need. The price is that
// every block transforms its tiles and filters for itself.
//
// x: input   w: filters   y: output   (tensors.cuh)
// block: (SIDE, SIDE)   grid: blocks of tiles × blocks of filters, in one dimension
#include "tile_io.cuh"

constexpr int SIDE = 16;  // a block's tiles, its filters, and the channels of a step

extern "C" __global__ void conv3x3_fused_simple(const float* x, const float* w, float* y,
                                                int images, int channels, int height, int width,
                                                int filters) {
  __shared__ float u_stage[ELEMENTS][SIDE][SIDE];  // [element][channel][filter]
  __shared__ float v_stage[ELEMENTS][SIDE][SIDE];  // [element][channel][tile]

  const Shape shape = {images, channels, height, width, filters};
  const int tx = threadIdx.x, ty = threadIdx.y, filter_blocks = (filters + SIDE - 1) / SIDE;
  const int first_filter = blockIdx.x % filter_blocks * SIDE;
  const Tile tile = tile_at(blockIdx.x / filter_blocks * SIDE + tx, shape);

  float m[ELEMENTS] = {};
  for (int first = 0; first < channels; first += SIDE) {
    // As a porter, a thread brings filter tx and tile tx of channel ty.
    float g[9], d[16], u[ELEMENTS], v[ELEMENTS];
    load_filter(w, shape, first_filter + tx, first + ty, g);
    load_tile(x, shape, tile, first + ty, d);
    transform_filter(g, u);
    transform_input(d, v);
#pragma unroll
    for (int e = 0; e < ELEMENTS; ++e) u_stage[e][ty][tx] = u[e], v_stage[e][ty][tx] = v[e];
    __syncthreads();  // the stage is whole before any thread reads what another brought

    // As a calculator, it multiplies filter ty by tile tx in every channel.
    for (int c = 0; c < SIDE; ++c) {
#pragma unroll
      for (int e = 0; e < ELEMENTS; ++e) m[e] += u_stage[e][c][ty] * v_stage[e][c][tx];
    }
    __syncthreads();  // all have read the stage before the next step overwrites it
  }

  float pixels[4];
  transform_output(m, pixels);
  store_tile(y, shape, tile, first_filter + ty, pixels);
}
