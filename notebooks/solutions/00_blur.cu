// Blur an image: each pixel becomes the mean of itself and its neighbours, of which it has up to 8.
//
//   out[row, col] = image[max(row - 1, 0) : row + 2, max(col - 1, 0) : col + 2].mean()
//
// image, out: (height, width)   block: any   grid: (width / blockDim.x, height / blockDim.y),
// rounded up

extern "C" __global__ void blur(const float* image, float* out, int height, int width) {
  const int col = blockIdx.x * blockDim.x + threadIdx.x;
  const int row = blockIdx.y * blockDim.y + threadIdx.y;
  if (row >= height || col >= width) return;

  float sum = 0;
  int count = 0;
  for (int r = row - 1; r <= row + 1; ++r) {
    for (int c = col - 1; c <= col + 1; ++c) {
      if (r >= 0 && r < height && c >= 0 && c < width) {
        sum += image[r * width + c];
        count += 1;
      }
    }
  }
  out[row * width + col] = sum / count;
}
