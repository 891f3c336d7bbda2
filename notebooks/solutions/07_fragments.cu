// m = uᵀ v by one warp: one element's product, for one step of at most 8 channels.
//
// v: (channels, 32 tiles)   u: (channels, 64 filters)   m: (64 filters, 32 tiles)   block: 32
constexpr int TILES = 32, FILTERS = 64, STEP = 8;

__device__ void load_eight(const float* from, float (&to)[8]) {
#pragma unroll
  for (int h = 0; h < 2; ++h) {
    const float4 four = reinterpret_cast<const float4*>(from)[h];
    to[4 * h] = four.x, to[4 * h + 1] = four.y, to[4 * h + 2] = four.z, to[4 * h + 3] = four.w;
  }
}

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

  const int first_tile = 8 * (lane % 4), first_filter = 8 * (lane / 4);
  float sums[8][8] = {};
  for (int c = 0; c < channels; ++c) {
    float my_tiles[8], my_filters[8];
    load_eight(&inputs[c][first_tile], my_tiles);
    load_eight(&filters[c][first_filter], my_filters);
#pragma unroll
    for (int n = 0; n < 64; ++n) sums[n / 8][n % 8] += my_filters[n / 8] * my_tiles[n % 8];
  }
#pragma unroll
  for (int n = 0; n < 64; ++n) {
    m[(first_filter + n / 8) * TILES + first_tile + n % 8] = sums[n / 8][n % 8];
  }
}
