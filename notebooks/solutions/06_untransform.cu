// The third pass: turn the 16 elements of each filter and tile into four outputs.
//
// m: (16, filters, tiles)   block: 256   grid: enough blocks for filters × tiles threads
#include "winograd/tile_io.cuh"  // compiled with FORMAT = NCHW

extern "C" __global__ void untransform(const float* m, float* y, int images, int channels,
                                       int height, int width, int filters) {
  const Shape shape = {images, channels, height, width, filters};
  const int tiles = count_tiles(shape), i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= filters * tiles) return;
  const int k = i / tiles, t = i % tiles;

  float elements[16], pixels[4];
  for (int e = 0; e < 16; ++e) elements[e] = m[(e * filters + k) * tiles + t];
  transform_output(elements, pixels);
  store_tile(y, shape, tile_at(t, shape), k, pixels);
}
