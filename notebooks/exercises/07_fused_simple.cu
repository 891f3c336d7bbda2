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
  // Your kernel.
}
