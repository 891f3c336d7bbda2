// y = w @ x. A block has one filter and 32 pixels, and each of its warps a share of the channels.
//
//   shares = np.array_split(np.arange(C), splits)  # or dealt out in any other even way
//   partial = [w[filter, share] @ x[share, left : left + WARP] for share in shares]  # a warp each
//   y[filter, left : left + WARP] = sum(partial)
//
// x: (C, P)   w: (K, C)   y: (K, P)   block: (WARP, splits)   grid: (P / WARP, rounded up, K)
// dynamic shared memory: (splits, WARP) floats
constexpr int WARP = 32;

extern "C" __global__ void split_sum(const float* x, const float* w, float* y, int C, int P,
                                     int K) {
  extern __shared__ float partial[];  // (splits, WARP)
  const int lane = threadIdx.x, split = threadIdx.y, splits = blockDim.y;
  const int filter = blockIdx.y, pixel = blockIdx.x * WARP + lane;

  const int share_length = (C + splits - 1) / splits;
  const int begin = split * share_length, end = min(C, begin + share_length);
  float sum = 0;
  if (pixel < P) {
    for (int c = begin; c < end; ++c) sum += w[filter * C + c] * x[c * P + pixel];
  }
  partial[split * WARP + lane] = sum;
  __syncthreads();  // every share is there

  if (split == 0 && pixel < P) {
    for (int other = 1; other < splits; ++other) sum += partial[other * WARP + lane];
    y[filter * P + pixel] = sum;
  }
}
