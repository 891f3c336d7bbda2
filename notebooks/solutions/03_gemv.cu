// y = a @ B for a batch of column-major matrices, with a block for each and a warp for a column.
//
//   y[entry, col] = (a[entry, :] * b[entry, col, :]).sum()
//
// a: (batch, K)   b: stored as (batch, N, K)   y: (batch, N)   block: (WARP, any)   grid: batch
constexpr int WARP = 32;
constexpr unsigned ALL_LANES = 0xffffffff;

extern "C" __global__ void gemv(const float* a, const float* b, float* y, int K, int N) {
  const int entry = blockIdx.x;
  const int lane = threadIdx.x, warp = threadIdx.y, warps = blockDim.y;

  for (int col = warp; col < N; col += warps) {
    const int output = entry * N + col;
    float sum = 0;  // a lane with nothing to add still takes part in the shuffles
    for (int k = lane; k < K; k += WARP) {
      sum += a[entry * K + k] * b[output * K + k];
    }
    for (int distance = WARP / 2; distance > 0; distance /= 2) {
      sum += __shfl_down_sync(ALL_LANES, sum, distance);
    }
    if (lane == 0) y[output] = sum;
  }
}
