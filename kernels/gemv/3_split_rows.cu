// y = c + a·B for a row-major B, cut finely enough to give every SM an equal share.
//
// One block for each batch entry leaves most of a GPU's SMs (its processors) idle. Here a block
// takes a strip of columns, of whatever width fills the GPU evenly. Its threads lie across the
// strip in x and share out the rows in y, then add their sums in shared memory, always in the same
// order. If there are still too few blocks, the rows are cut into parts too, which add_parts.cu
// adds up.
//
// a: (batch, K)   b: (batch, K, N)   c: (batch, N) or null   y: (parts, batch, N)
// block: (packs across a strip, teams)   grid: (batch · strips, parts)
#include "pack.cuh"

constexpr int MAX_THREADS = 512;
constexpr int BLOCKS_PER_SM = 2;  // asking for more would leave too few registers for the loads
constexpr int FOLD = 8;           // sums that a thread adds between two barriers

extern "C" __global__ void __launch_bounds__(MAX_THREADS, BLOCKS_PER_SM)
    split_rows(const float* __restrict__ a, const Pack* __restrict__ b, const float* c, float* y,
               int batch, int K, int N, int strips, int part_length) {
  __shared__ Pack sums[MAX_THREADS];  // (teams, packs across a strip)

  const int team = threadIdx.y, teams = blockDim.y;
  const int entry = blockIdx.x / strips;
  const int pack = blockIdx.x % strips * blockDim.x + threadIdx.x, packs = N / WIDTH;
  const int begin = blockIdx.y * part_length;
  const int end = pack < packs ? min(K, begin + part_length) : 0;
  a += entry * K;
  b += entry * K * packs + pack;

  Pack sum = {};
  for (int first = begin + team; first < end; first += IN_FLIGHT * teams) {
    Pack rows[IN_FLIGHT] = {};
    float factors[IN_FLIGHT] = {};
#pragma unroll
    for (int i = 0; i < IN_FLIGHT; ++i) {
      const int k = first + i * teams;
      if (k < end) rows[i] = load_once(&b[k * packs]);
      if (k < end) factors[i] = a[k];
    }
#pragma unroll
    for (int i = 0; i < IN_FLIGHT; ++i) {
#pragma unroll
      for (int j = 0; j < WIDTH; ++j) sum.values[j] += factors[i] * rows[i].values[j];
    }
  }

  // Each round leaves an eighth as many sums, in the first teams.
  Pack* column = &sums[threadIdx.x];
  for (int live = teams; live > 1;) {
    const int left = (live + FOLD - 1) / FOLD;
    if (team >= left && team < live) column[team * blockDim.x] = sum;
    __syncthreads();  // a team's sum, which it writes only once, is there before another reads it
#pragma unroll
    for (int i = 1; i < FOLD; ++i) {
      const int other = team + i * left;
      const Pack theirs = team < left && other < live ? column[other * blockDim.x] : Pack{};
#pragma unroll
      for (int j = 0; j < WIDTH; ++j) sum.values[j] += theirs.values[j];
    }
    live = left;
  }

  if (team > 0 || pack >= packs) return;
#pragma unroll
  for (int j = 0; j < WIDTH; ++j) {
    const int output = entry * N + pack * WIDTH + j;
    y[blockIdx.y * batch * N + output] = c ? c[output] + sum.values[j] : sum.values[j];
  }
}
