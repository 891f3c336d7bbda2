// y = w·x with each sum shared by several threads: the idea of split-K, and nothing else.
//
// A block has 32 neighbouring outputs, one for each lane. Each of its warps sums a share of the
// channels for all 32, and leaves its partial sums in shared memory. The first warp adds them up.
//
// x: (N, C, P)   w: (K, C)   y: (N, K, P)   block: (WARP, splits)   grid: N·K·P / WARP, rounded up
// dynamic shared memory: (splits, WARP) floats
constexpr int WARP = 32;

extern "C" __global__ void split_sum(const float* x, const float* w, float* y, int N, int C, int P,
                                     int K) {
  extern __shared__ float partial[];  // (splits, WARP)
  const int lane = threadIdx.x, split = threadIdx.y, splits = blockDim.y;
  const int output = blockIdx.x * WARP + lane;
  const int pixel = output % P, filter = output / P % K, image = output / P / K;
  const bool inside = image < N;  // a thread with no output must still come to the barrier

  const int share_length = (C + splits - 1) / splits;
  const int begin = split * share_length, end = min(C, begin + share_length);
  float sum = 0;
  if (inside) {
    for (int c = begin; c < end; ++c) sum += w[filter * C + c] * x[(image * C + c) * P + pixel];
  }
  partial[split * WARP + lane] = sum;
  __syncthreads();  // every share is there before the first warp reads them

  if (split == 0 && inside) {
    for (int other = 1; other < splits; ++other) sum += partial[other * WARP + lane];
    y[output] = sum;
  }
}
