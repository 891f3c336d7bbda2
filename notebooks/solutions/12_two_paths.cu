// Each even element goes `steps` times through 0.5 v + 1, and each odd one through sqrt(v + 1).
//
// x, out: (n)   block: 256   grid: enough blocks to cover n
extern "C" __global__ void two_paths(const float* x, float* out, int n, int steps) {
  // The first four warps take the even elements, and the last four the odd ones.
  const int i = blockIdx.x * 256 + 2 * (threadIdx.x % 128) + threadIdx.x / 128;
  if (i >= n) return;

  float v = x[i];
  if (i % 2 == 0) {
    for (int step = 0; step < steps; ++step) v = 0.5f * v + 1.0f;
  } else {
    for (int step = 0; step < steps; ++step) v = sqrtf(v + 1.0f);
  }
  out[i] = v;
}
