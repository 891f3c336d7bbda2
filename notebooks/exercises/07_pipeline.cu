// m = uᵀ v by one block, with the main loop of the fused kernel in miniature.
// Each warp fetches one channel of a step. A thread sums one tile with four filters.
//
// v: (channels, 32 tiles)   u: (channels, 32 filters)   m: (32 filters, 32 tiles)   block: 256
constexpr int SIDE = 32, STEP = 8;

extern "C" __global__ void pipeline(const float* v, const float* u, float* m, int channels) {
  __shared__ float inputs[STEP][SIDE], filters[STEP][SIDE];
  const int warp = threadIdx.x / 32, lane = threadIdx.x % 32;

  float next_v = 0.0f, next_u = 0.0f, sums[4] = {};
  const auto fetch = [&](int c) {
    if (c >= channels) return;
    next_v = v[c * SIDE + lane];
    next_u = u[c * SIDE + lane];
  };

  fetch(warp);
  for (int first = 0; first < channels; first += STEP) {
    inputs[warp][lane] = next_v;
    filters[warp][lane] = next_u;
    fetch(first + STEP + warp);
    __syncthreads();  // the stage is whole
    for (int c = 0; c < STEP; ++c) {
      for (int j = 0; j < 4; ++j) sums[j] += filters[c][4 * warp + j] * inputs[c][lane];
    }
    __syncthreads();  // all have read it
  }
  for (int j = 0; j < 4; ++j) m[(4 * warp + j) * SIDE + lane] = sums[j];
}
