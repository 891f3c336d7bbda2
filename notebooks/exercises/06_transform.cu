// The first pass: transform each filter and each tile, in each channel, once.
//
// u: (16, channels, filters)   v: (16, channels, tiles)
// block: 256   grid: enough blocks for channels × the larger of filters and tiles threads
#include "winograd/tile_io.cuh"  // compiled with FORMAT = NCHW

extern "C" __global__ void transform(const float* x, const float* w, float* u, float* v, int images,
                                     int channels, int height, int width, int filters) {
  const Shape shape = {images, channels, height, width, filters};
  // Your kernel.
}
