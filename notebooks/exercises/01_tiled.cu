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
  // Your code: the whole kernel.
}
