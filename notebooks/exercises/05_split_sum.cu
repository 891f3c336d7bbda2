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
  // Your code: the whole kernel.
}
