// The 3×3 convolution as it is defined, with a thread for each output.
//
// x: (images, channels, height, width)   w: (filters, channels, 3, 3)
// y: (images, filters, height, width)
// block: 256   grid: enough blocks for y.size threads

extern "C" __global__ void conv3x3_direct(const float* x, const float* w, float* y, int images,
                                          int channels, int height, int width, int filters) {
  const int index = blockIdx.x * blockDim.x + threadIdx.x;
  if (index >= images * filters * height * width) return;
  const int column = index % width, row = index / width % height;
  const int k = index / (height * width) % filters, n = index / (height * width * filters);

  float sum = 0;
  for (int c = 0; c < channels; ++c) {
    const float* plane = x + (n * channels + c) * height * width;
    const float* taps = w + (k * channels + c) * 9;
    for (int i = 0; i < 3; ++i) {
      for (int j = 0; j < 3; ++j) {
        const int r = row + i - 1, s = column + j - 1;
        const bool inside = r >= 0 && r < height && s >= 0 && s < width;
        if (inside) sum += plane[r * width + s] * taps[3 * i + j];
      }
    }
  }
  y[index] = sum;
}
