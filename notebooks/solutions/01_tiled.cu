// c = a @ b, by tiles in shared memory. The block at (top, left) of c does this:
//
//   for start in range(0, K, TILE):
//       a_tile = a[top : top + TILE, start : start + TILE]    # with zeros past the edges
//       b_tile = b[start : start + TILE, left : left + TILE]  # likewise
//       sums += a_tile @ b_tile                               # one sum for each thread
//   c[top : top + TILE, left : left + TILE] = sums
//
// a: (M, K)   b: (K, N)   c: (M, N)   block: (TILE, TILE)   grid: (N / TILE, M / TILE), rounded up
constexpr int TILE = 16;

extern "C" __global__ void tiled(const int* a, const int* b, int* c, int M, int N, int K) {
  __shared__ unsigned a_tile[TILE][TILE];
  __shared__ unsigned b_tile[TILE][TILE];
  const int x = threadIdx.x, y = threadIdx.y;
  const int top = blockIdx.y * TILE, left = blockIdx.x * TILE;
  const int row = top + y, col = left + x;

  unsigned sum = 0;
  for (int start = 0; start < K; start += TILE) {
    a_tile[y][x] = row < M && start + x < K ? a[row * K + start + x] : 0;
    b_tile[y][x] = start + y < K && col < N ? b[(start + y) * N + col] : 0;
    __syncthreads();  // the tiles are whole
    for (int k = 0; k < TILE; ++k) sum += a_tile[y][k] * b_tile[k][x];
    __syncthreads();  // every thread has finished with them
  }
  if (row < M && col < N) c[row * N + col] = sum;
}
