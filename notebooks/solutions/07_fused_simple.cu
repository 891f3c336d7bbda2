// F(2×2, 3×3) in one launch. A block owns SIDE tiles × SIDE filters, in all 16 elements.
//
// x: (images, channels, height, width)   w: (filters, channels, 3, 3)
// y: (images, filters, height, width)
// block: (SIDE, SIDE)   grid: blocks of tiles × blocks of filters, each rounded up
#include "winograd/tile_io.cuh"  // compiled with FORMAT = NCHW

constexpr int SIDE = 16;

extern "C" __global__ void conv3x3_fused_simple(const float* x, const float* w, float* y,
                                                int images, int channels, int height, int width,
                                                int filters) {
  const Shape shape = {images, channels, height, width, filters};
  __shared__ float u_stage[16][SIDE][SIDE], v_stage[16][SIDE][SIDE];  // [element][channel][...]
  const int tx = threadIdx.x, ty = threadIdx.y, filter_blocks = (filters + SIDE - 1) / SIDE;
  const int first_filter = blockIdx.x % filter_blocks * SIDE;
  const Tile tile = tile_at(blockIdx.x / filter_blocks * SIDE + tx, shape);

  float m[16] = {};
  for (int first = 0; first < channels; first += SIDE) {
    float g[9], d[16], u[16], v[16];
    load_filter(w, shape, first_filter + tx, first + ty, g);
    load_tile(x, shape, tile, first + ty, d);
    transform_filter(g, u);
    transform_input(d, v);
    for (int e = 0; e < 16; ++e) u_stage[e][ty][tx] = u[e], v_stage[e][ty][tx] = v[e];
    __syncthreads();  // the stage is whole

    for (int c = 0; c < SIDE; ++c) {
      for (int e = 0; e < 16; ++e) m[e] += u_stage[e][c][ty] * v_stage[e][c][tx];
    }
    __syncthreads();  // all have read it
  }

  float pixels[4];
  transform_output(m, pixels);
  store_tile(y, shape, tile, first_filter + ty, pixels);
}
