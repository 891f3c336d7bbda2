// y = a @ B for a batch of column-major matrices, with a block for each and a warp for a column.
//
//   y[entry, col] = (a[entry, :] * b[entry, col, :]).sum()
//
// a: (batch, K)   b: stored as (batch, N, K)   y: (batch, N)   block: (WARP, any)   grid: batch
constexpr int WARP = 32;
constexpr unsigned ALL_LANES = 0xffffffff;

extern "C" __global__ void gemv(const float* a, const float* b, float* y, int K, int N) {
  // Your code: the whole kernel.
}
