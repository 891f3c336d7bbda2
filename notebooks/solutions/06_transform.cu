// The first pass: transform each filter and each tile, in each channel, once.
//
// u: (16, channels, filters)   v: (16, channels, tiles)
// block: 256   grid: enough blocks for channels × the larger of filters and tiles threads
#include "winograd/tile_io.cuh"  // compiled with FORMAT = NCHW

extern "C" __global__ void transform(const float* x, const float* w, float* u, float* v, int images,
                                     int channels, int height, int width, int filters) {
  const Shape shape = {images, channels, height, width, filters};
  const int tiles = count_tiles(shape), i = blockIdx.x * blockDim.x + threadIdx.x;
  float g[9], d[16], elements[16];
  if (i < channels * filters) {
    const int c = i / filters, k = i % filters;
    load_filter(w, shape, k, c, g);
    transform_filter(g, elements);
    for (int e = 0; e < 16; ++e) u[(e * channels + c) * filters + k] = elements[e];
  }
  if (i < channels * tiles) {
    const int c = i / tiles, t = i % tiles;
    load_tile(x, shape, tile_at(t, shape), c, d);
    transform_input(d, elements);
    for (int e = 0; e < 16; ++e) v[(e * channels + c) * tiles + t] = elements[e];
  }
}
