// The 3×3 convolution as it is defined, with a thread for each output.
//
// x: (images, channels, height, width)   w: (filters, channels, 3, 3)
// y: (images, filters, height, width)
// block: 256   grid: enough blocks for y.size threads

extern "C" __global__ void conv3x3_direct(const float* x, const float* w, float* y, int images,
                                          int channels, int height, int width, int filters) {
  // Your kernel.
}
