// Blur an image: each pixel becomes the mean of itself and its neighbours, of which it has up to 8.
//
//   out[row, col] = image[max(row - 1, 0) : row + 2, max(col - 1, 0) : col + 2].mean()
//
// image, out: (height, width)   block: any   grid: (width / blockDim.x, height / blockDim.y),
// rounded up

extern "C" __global__ void blur(const float* image, float* out, int height, int width) {
  // Your code: the whole kernel.
}
