// Winograd's formula as it stands: one thread for each tile and filter, and nothing shared.
//
// Four outputs take 16 products a channel where the definition takes 36, and 25 loads where it
// takes 72. But each thread transforms its own tile and its own filter, which costs more additions
// than it saves multiplications.
//
// x: input   w: filters   y: output   (tensors.cuh)   block: any 1-D size
#include "tile_io.cuh"

extern "C" __global__ void conv3x3_per_tile(const float* x, const float* w, float* y, int images,
                                            int channels, int height, int width, int filters) {
  const Shape shape = {images, channels, height, width, filters};
  const unsigned tiles = count_tiles(shape), index = blockIdx.x * blockDim.x + threadIdx.x;
  if (index >= filters * tiles) return;
  const int k = index / tiles;
  const Tile tile = tile_at(index % tiles, shape);

  float m[ELEMENTS] = {};
  for (int c = 0; c < channels; ++c) {
    float g[9], d[16], u[ELEMENTS], v[ELEMENTS];
    load_filter(w, shape, k, c, g);
    load_tile(x, shape, tile, c, d);
    transform_filter(g, u);
    transform_input(d, v);
#pragma unroll
    for (int e = 0; e < ELEMENTS; ++e) m[e] += u[e] * v[e];
  }

  float pixels[4];
  transform_output(m, pixels);  // it is linear, so once will do for the sum of all channels
  store_tile(y, shape, tile, k, pixels);
}
