// split_rows for a B whose rows do not start on 16 bytes, and still with 16-byte loads.
//
// A thread loads the aligned pack that begins up to three floats before its columns. That shift
// comes round again every four rows, so with a multiple of four teams it is the same in all of a
// thread's rows. The thread sums in its shifted frame, and the shift is undone when the teams'
// sums are added. A strip takes one pack more than its columns fill. What that brings from beyond
// the strip goes into sums that nobody reads.
//
// a: (batch, K)   b: (batch, K, N), N ≥ 3   c: (batch, N) or null   y: (parts, batch, N)
// block: (packs across a strip + 1, teams), teams a multiple of 4   grid: (batch · strips, parts)
#include "pack.cuh"

constexpr int MAX_THREADS = 512;
constexpr int BLOCKS_PER_SM = 2;  // asking for more would leave too few registers for the loads

static_assert(WIDTH == 4, "with a WIDTH of 1 nothing needs shifting");

// How many floats `place` lies past a multiple of 16 bytes.
__device__ inline int shift_of(const float* place) {
  return reinterpret_cast<unsigned long long>(place) / sizeof(float) % WIDTH;
}

extern "C" __global__ void __launch_bounds__(MAX_THREADS, BLOCKS_PER_SM)
    shifted_rows(const float* __restrict__ a, const float* __restrict__ b, const float* c, float* y,
                 int batch, int K, int N, int strips, int part_length) {
  __shared__ Pack sums[MAX_THREADS];  // (teams, packs across a strip + 1)

  const int team = threadIdx.y, teams = blockDim.y, thread = team * blockDim.x + threadIdx.x;
  const int entry = blockIdx.x / strips, strip_width = (blockDim.x - 1) * WIDTH;
  const int left = blockIdx.x % strips * strip_width, columns = min(strip_width, N - left);
  const int begin = blockIdx.y * part_length, last = min(K - begin, part_length) - 1;
  a += entry * K + begin;
  b += (entry * K + begin) * N + left;

  // A pack of the first or the last row could stick out of B. So those two rows are read a float at
  // a time, each column by the thread that will finish it.
  const float top = thread < columns ? b[thread] : 0;
  const float bottom = thread < columns ? b[last * N + thread] : 0;

  auto shift = [&](int of_team) { return (shift_of(b) + (1 + of_team) * (N % WIDTH)) % WIDTH; };
  const int column = threadIdx.x * WIDTH - shift(team);
  const int end = column < columns ? last : 0;

  Pack sum = {};
  for (int first = 1 + team; first < end; first += IN_FLIGHT * teams) {
    Pack rows[IN_FLIGHT] = {};
    float factors[IN_FLIGHT] = {};
#pragma unroll
    for (int i = 0; i < IN_FLIGHT; ++i) {
      const int k = first + i * teams;
      if (k < end) rows[i] = load_once(reinterpret_cast<const Pack*>(&b[k * N + column]));
      if (k < end) factors[i] = a[k];
    }
#pragma unroll
    for (int i = 0; i < IN_FLIGHT; ++i) {
#pragma unroll
      for (int j = 0; j < WIDTH; ++j) sum.values[j] += factors[i] * rows[i].values[j];
    }
  }
  sums[thread] = sum;
  __syncthreads();  // every team's sums are there before any thread adds them up

  if (thread >= columns) return;
  const float* shifted = reinterpret_cast<const float*>(sums);
  float total = a[0] * top + (last > 0 ? a[last] * bottom : 0);
  for (int first = 0; first < teams; first += WIDTH) {
    float four = 0;
#pragma unroll
    for (int i = 0; i < WIDTH; ++i) {
      four += shifted[(first + i) * blockDim.x * WIDTH + thread + shift(i)];
    }
    total += four;
  }
  const int output = entry * N + left + thread;
  y[blockIdx.y * batch * N + output] = c ? c[output] + total : total;
}
