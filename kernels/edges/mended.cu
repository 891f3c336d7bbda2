// The kernels of program.cu, with its two bugs and its slow spot mended.
#ifndef TILE
#define TILE 16
#endif

constexpr int SIDE = TILE + 2;  // a tile, and one pixel all round it
constexpr int BINS = 256;

// image, strength: (height, width)   block: (TILE, TILE)   grid: tiles across, tiles down
__global__ void edge_strength(const unsigned char* image, unsigned char* strength, int height,
                              int width) {
  __shared__ int pixels[SIDE][SIDE];
  const int top = blockIdx.y * TILE, left = blockIdx.x * TILE;  // signed, so that -1 stays -1

  // Every thread fetches, whether or not its own pixel is inside the image.
  for (int i = threadIdx.y * TILE + threadIdx.x; i < SIDE * SIDE; i += TILE * TILE) {
    const int from_row = min(max(top + i / SIDE - 1, 0), height - 1);
    const int from_col = min(max(left + i % SIDE - 1, 0), width - 1);
    pixels[i / SIDE][i % SIDE] = image[from_row * width + from_col];
  }
  __syncthreads();  // the tile is whole before anyone reads a neighbour

  const int row = top + threadIdx.y, col = left + threadIdx.x;
  if (row >= height || col >= width) return;
  const int y = threadIdx.y + 1, x = threadIdx.x + 1;
  const int across = pixels[y][x + 1] - pixels[y][x - 1];
  const int down = pixels[y + 1][x] - pixels[y - 1][x];
  strength[row * width + col] = (abs(across) + abs(down)) / 2;
}

// Each block counts in shared memory, and adds to the global counts once, at its end.
//
// values: (n)   counts: (BINS)   block: BINS   grid: any, but few enough to give each much to count
__global__ void histogram_shared(const unsigned char* values, int* counts, int n) {
  __shared__ int ours[BINS];
  ours[threadIdx.x] = 0;
  __syncthreads();  // every count is zero before anyone adds to it

  for (int i = blockIdx.x * BINS + threadIdx.x; i < n; i += gridDim.x * BINS) {
    atomicAdd(&ours[values[i]], 1);
  }
  __syncthreads();  // the block's counts are complete

  if (ours[threadIdx.x] > 0) atomicAdd(&counts[threadIdx.x], ours[threadIdx.x]);
}
