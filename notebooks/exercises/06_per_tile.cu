// F(2×2, 3×3), with a thread for each image, filter and tile.
//
// x: (images, channels, height, width)   w: (filters, channels, 3, 3)
// y: (images, filters, height, width)
// block: 256   grid: enough blocks for images × filters × down × across threads, where
// down = (height + 1) / 2 and across = (width + 1) / 2

extern "C" __global__ void conv3x3_per_tile(const float* x, const float* w, float* y, int images,
                                            int channels, int height, int width, int filters) {
  // Your kernel.
}
