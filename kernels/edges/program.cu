// How sharp is a photograph? Find the strength of the edge at every pixel, and count how often each
// strength occurs. A sharp picture has more strong edges than a blurred one.
//
// A whole program, for lesson 12: `nvcc program.cu`. It has two bugs and a slow spot, on purpose.
#include <cuda_runtime.h>

#include <cstdio>
#include <vector>

constexpr int TILE = 16;
constexpr int SIDE = TILE + 2;  // a tile, and one pixel all round it
constexpr int BINS = 256;

// strength = (|right - left| + |below - above|) / 2. Outside the image, the nearest pixel repeats.
__global__ void edge_strength(const unsigned char* image, unsigned char* strength, int height,
                              int width) {
  __shared__ int pixels[SIDE][SIDE];
  const int row = blockIdx.y * TILE + threadIdx.y, col = blockIdx.x * TILE + threadIdx.x;
  if (row >= height || col >= width) return;

  for (int i = threadIdx.y * TILE + threadIdx.x; i < SIDE * SIDE; i += TILE * TILE) {
    const int from_row = min(max(blockIdx.y * TILE + i / SIDE - 1, 0), height - 1);
    const int from_col = min(max(blockIdx.x * TILE + i % SIDE - 1, 0), width - 1);
    pixels[i / SIDE][i % SIDE] = image[from_row * width + from_col];
  }
  __syncthreads();  // the tile is whole before anyone reads a neighbour

  const int y = threadIdx.y + 1, x = threadIdx.x + 1;
  const int across = pixels[y][x + 1] - pixels[y][x - 1];
  const int down = pixels[y + 1][x] - pixels[y - 1][x];
  strength[row * width + col] = (abs(across) + abs(down)) / 2;
}

// counts[v] += the number of values that equal v.
__global__ void histogram(const unsigned char* values, int* counts, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) atomicAdd(&counts[values[i]], 1);
}

int main() {
  const int height = 64, width = 64, n = height * width;
  std::vector<unsigned char> picture(n, 0);  // a white square of 16 x 16 on black
  for (int i = 0; i < 16 * 16; ++i) picture[(24 + i / 16) * width + 24 + i % 16] = 255;

  unsigned char *image, *strength;
  int* counts;
  cudaMalloc(&image, n);
  cudaMalloc(&strength, n);
  cudaMalloc(&counts, BINS * sizeof(int));
  cudaMemcpy(image, picture.data(), n, cudaMemcpyHostToDevice);
  cudaMemset(counts, 0, BINS * sizeof(int));

  const dim3 grid((width + TILE - 1) / TILE, (height + TILE - 1) / TILE), block(TILE, TILE);
  edge_strength<<<grid, block>>>(image, strength, height, width);
  histogram<<<(n + 255) / 256, 256>>>(strength, counts, n);

  std::vector<int> found(BINS);
  cudaMemcpy(found.data(), counts, BINS * sizeof(int), cudaMemcpyDeviceToHost);
  if (const cudaError_t error = cudaGetLastError()) {
    std::printf("%s\n", cudaGetErrorString(error));
    return 1;
  }
  const bool passed = found[255] == 4 && found[127] == 120;  // the square's corners, and its sides
  std::printf("%s\n", passed ? "Test passed" : "Test failed");
  return !passed;
}
