// The third pass: turn the 16 elements of each filter and tile into four outputs.
//
// m: (16, filters, tiles)   block: 256   grid: enough blocks for filters × tiles threads
#include "winograd/tile_io.cuh"  // compiled with FORMAT = NCHW

extern "C" __global__ void untransform(const float* m, float* y, int images, int channels,
                                       int height, int width, int filters) {
  const Shape shape = {images, channels, height, width, filters};
  // Your kernel.
}
