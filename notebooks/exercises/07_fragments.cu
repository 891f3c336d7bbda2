// m = uᵀ v by one warp: one element's product, for one step of at most 8 channels.
//
// v: (channels, 32 tiles)   u: (channels, 64 filters)   m: (64 filters, 32 tiles)   block: 32
constexpr int TILES = 32, FILTERS = 64, STEP = 8;

extern "C" __global__ void one_element(const float* v, const float* u, float* m, int channels) {
  // A 16-byte load needs an address that is a multiple of 16.
  __shared__ __align__(16) float inputs[STEP][TILES];
  __shared__ __align__(16) float filters[STEP][FILTERS];
  const int lane = threadIdx.x;
  for (int c = 0; c < channels; ++c) {
    inputs[c][lane] = v[c * TILES + lane];
    filters[c][lane] = u[c * FILTERS + lane];
    filters[c][32 + lane] = u[c * FILTERS + 32 + lane];
  }
  __syncthreads();  // the stage is whole. Change only what follows.

  float sums[FILTERS] = {};
  for (int c = 0; c < channels; ++c) {
#pragma unroll
    for (int k = 0; k < FILTERS; ++k) sums[k] += filters[c][k] * inputs[c][lane];
  }
#pragma unroll
  for (int k = 0; k < FILTERS; ++k) m[k * TILES + lane] = sums[k];
}
