// F(2×2, 3×3), with a thread for each image, filter and tile.
//
// x: (images, channels, height, width)   w: (filters, channels, 3, 3)
// y: (images, filters, height, width)
// block: 256   grid: enough blocks for images × filters × down × across threads, where
// down = (height + 1) / 2 and across = (width + 1) / 2

// Each of these transforms one column or one row, in place. G reads three values, and Aᵀ makes two.
__device__ void apply_g(float& a, float& b, float& c, float& d) {
  const float g0 = a, g1 = b, g2 = c;
  b = (g0 + g1 + g2) / 2, c = (g0 - g1 + g2) / 2, d = g2;
}

__device__ void apply_bt(float& a, float& b, float& c, float& d) {
  const float d0 = a, d1 = b, d2 = c, d3 = d;
  a = d0 - d2, b = d1 + d2, c = d2 - d1, d = d1 - d3;
}

__device__ void apply_at(float& a, float& b, float c, float d) { a = a + b + c, b = b - c - d; }

extern "C" __global__ void conv3x3_per_tile(const float* x, const float* w, float* y, int images,
                                            int channels, int height, int width, int filters) {
  const int down = (height + 1) / 2, across = (width + 1) / 2;
  const int index = blockIdx.x * blockDim.x + threadIdx.x;
  if (index >= images * filters * down * across) return;
  const int left = index % across * 2, top = index / across % down * 2;
  const int k = index / (down * across) % filters, n = index / (down * across * filters);

  float m[4][4] = {};
  for (int c = 0; c < channels; ++c) {
    const float* plane = x + (n * channels + c) * height * width;
    const float* taps = w + (k * channels + c) * 9;
    float u[4][4], v[4][4];
    for (int i = 0; i < 4; ++i) {
      for (int j = 0; j < 4; ++j) {
        const int r = top + i - 1, s = left + j - 1;
        v[i][j] = r >= 0 && r < height && s >= 0 && s < width ? plane[r * width + s] : 0;
        u[i][j] = i < 3 && j < 3 ? taps[3 * i + j] : 0;
      }
    }
    for (int j = 0; j < 3; ++j) apply_g(u[0][j], u[1][j], u[2][j], u[3][j]);
    for (int i = 0; i < 4; ++i) apply_g(u[i][0], u[i][1], u[i][2], u[i][3]);
    for (int j = 0; j < 4; ++j) apply_bt(v[0][j], v[1][j], v[2][j], v[3][j]);
    for (int i = 0; i < 4; ++i) apply_bt(v[i][0], v[i][1], v[i][2], v[i][3]);
    for (int e = 0; e < 16; ++e) m[e / 4][e % 4] += u[e / 4][e % 4] * v[e / 4][e % 4];
  }

  for (int j = 0; j < 4; ++j) apply_at(m[0][j], m[1][j], m[2][j], m[3][j]);
  for (int i = 0; i < 2; ++i) apply_at(m[i][0], m[i][1], m[i][2], m[i][3]);
  float* plane = y + (n * filters + k) * height * width;
  for (int i = 0; i < 2; ++i) {
    for (int j = 0; j < 2; ++j) {
      if (top + i < height && left + j < width) plane[(top + i) * width + left + j] = m[i][j];
    }
  }
}
