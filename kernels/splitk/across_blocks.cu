// y = w·x with each sum shared by several blocks, and the same bits on every run.
//
// Blocks have no barrier in common, but a launch does not begin until the one before it has ended.
// So `sum_shares` leaves each share's sums in a place of their own, and then `add_shares` adds them
// up, always in the same order.

// x: (C, P)   w: (K, C)   partial: (splits, K, P)   grid: (K·P / blockDim.x, rounded up, splits)
extern "C" __global__ void sum_shares(const float* x, const float* w, float* partial, int C, int P,
                                      int K) {
  const int split = blockIdx.y, splits = gridDim.y;
  const int output = blockIdx.x * blockDim.x + threadIdx.x, outputs = K * P;
  if (output >= outputs) return;
  const int pixel = output % P, filter = output / P;

  const int share_length = (C + splits - 1) / splits;
  const int begin = split * share_length, end = min(C, begin + share_length);
  float sum = 0;
  for (int c = begin; c < end; ++c) sum += w[filter * C + c] * x[c * P + pixel];
  partial[split * outputs + output] = sum;
}

// partial: (splits, outputs)   y: (outputs)   grid: outputs / blockDim.x, rounded up
extern "C" __global__ void add_shares(const float* partial, float* y, int splits, int outputs) {
  const int output = blockIdx.x * blockDim.x + threadIdx.x;
  if (output >= outputs) return;

  float sum = 0;
  for (int split = 0; split < splits; ++split) sum += partial[split * outputs + output];
  y[output] = sum;
}
