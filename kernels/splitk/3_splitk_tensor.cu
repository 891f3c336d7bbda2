// Split-K on tensor cores: one warp covers a tile of 32 filters × 32 pixels, so nothing loads
// twice.
//
// A tensor core multiplies small matrices that are spread over a warp's registers (tf32.cuh). It
// does not care in which order the channels or the pixels come, so each lane takes whichever ones
// make up a 16-byte load. When there are tiles enough, a block spends its warps on neighbouring
// tiles, which share operands through the L1 cache, and not on splits. Tiles run on across images.
// When there are far fewer tiles than SMs, several blocks each take a part of the channels, and
// add_blocks.cu adds up what they leave.
//
// x: (N, C, P)   w: (K, C)   y: (parts, N, K, P)
// block: (WARP, tiles down · tiles across, splits)
// grid: ((K / TILE / tiles down) · (N·P / TILE / tiles across), each rounded up, parts)
// dynamic shared memory: (warps, TILE, PITCH) floats
#include "common/overlap.cuh"
#include "tf32.cuh"

// A 16-byte load must be aligned. Rows of x are if P is a multiple of 4, and rows of w if C is.
#ifndef WIDE_X
#define WIDE_X false
#endif
#ifndef WIDE_W
#define WIDE_W false
#endif
#ifndef MAX_WARPS
#define MAX_WARPS 8
#endif
#ifndef IN_PARTS
#define IN_PARTS false  // whether the grid may have more than one part
#endif

constexpr int WARP = 32;
constexpr int TILE = 32;
constexpr int STEP = 16;         // channels
constexpr int ROWS = 4;          // of the tile, that a warp finishes at a time
constexpr int PITCH = TILE + 4;  // the spare columns put neighbouring rows in different banks
constexpr int MAX_THREADS = WARP * MAX_WARPS;
// Steps that a warp holds: one in use and one on its way, if the block leaves it registers enough.
constexpr int BUFFERS = MAX_WARPS <= 8 ? 2 : 1;

// With g = lane / 4 and t = lane % 4, a lane's part of a step is channels 4t to 4t + 3 of...
struct Step {
  float weights[4][4];  // (filters g, g + 8, g + 16, g + 24; channels)
  float pixels[4][4];   // (channels; pixels pixel_of(g, 0) to pixel_of(g, 3))
};

// Which pixel of the tile is column g of the jth tensor-core product. A lane's four are neighbours
// if it can load them at once. If not, neighbouring lanes' are, so that the loads coalesce.
__device__ inline int pixel_of(int g, int j) { return WIDE_X ? 4 * g + j : g + 8 * j; }

__device__ inline void load_wide(float (&to)[4], const float* from, bool inside) {
  const float4 quad = inside ? __ldg(reinterpret_cast<const float4*>(from)) : float4{};
  to[0] = quad.x, to[1] = quad.y, to[2] = quad.z, to[3] = quad.w;
}

__device__ inline Step load_step(const float* x, const float* w, const int (&pixel_starts)[4],
                                 const int (&filter_starts)[4], int channel, int end, int P) {
  Step step;
#pragma unroll
  for (int i = 0; i < 4; ++i) {
    const float* weights = &w[filter_starts[i] + channel];
    if (WIDE_W) load_wide(step.weights[i], weights, channel < end);
    if (WIDE_X)
      load_wide(step.pixels[i], &x[pixel_starts[0] + (channel + i) * P], channel + i < end);
#pragma unroll
    for (int j = 0; j < 4; ++j) {
      if (!WIDE_W) step.weights[i][j] = channel + j < end ? weights[j] : 0;
      if (!WIDE_X)
        step.pixels[i][j] = channel + i < end ? x[pixel_starts[j] + (channel + i) * P] : 0;
    }
  }
  return step;
}

// sums[m][j] is the product of filters 16m to 16m + 15 and the jth eight pixels.
__device__ inline void multiply_add(float (&sums)[2][4][4], const Step& step) {
#pragma unroll
  for (int m = 0; m < 2; ++m) {
    const float *upper = step.weights[2 * m], *lower = step.weights[2 * m + 1];
#pragma unroll
    for (int j = 0; j < 4; ++j) {
      // A tensor core rounds its sums towards zero, which adds up over a long sum. So each step
      // starts afresh, and ordinary additions, which round to nearest, carry the total.
      float sum[4] = {};
#pragma unroll
      for (int c = 0; c < 4; c += 2) {
        mma_3xtf32(sum,
                   {halve(upper[c]), halve(lower[c]), halve(upper[c + 1]), halve(lower[c + 1])},
                   {halve(step.pixels[c][j]), halve(step.pixels[c + 1][j])});
      }
#pragma unroll
      for (int i = 0; i < 4; ++i) sums[m][j][i] += sum[i];
    }
  }
}

// Infinity has no halves (inf − inf is NaN), so an output that meets one is summed the plain way.
__device__ inline float plain_sum(const float* pixels, const float* weights, int C, int P) {
  float sum = 0;
#pragma unroll 1
  for (int c = 0; c < C; ++c) sum += weights[c] * pixels[c * P];
  return sum;
}

extern "C" __global__ void __launch_bounds__(MAX_THREADS, 1)
    splitk_tensor(const float* __restrict__ x, const float* __restrict__ w, float* y, int N, int C,
                  int P, int K, int tiles_down) {
  extern __shared__ float partial[][TILE][PITCH];  // (tiles, splits) of them

  const int part = IN_PARTS ? blockIdx.y : 0, parts = IN_PARTS ? gridDim.y : 1;
  if (IN_PARTS) let_next_kernel_start();

  const int lane = threadIdx.x, g = lane / 4, t = lane % 4;
  const int tile = threadIdx.y, tiles_across = blockDim.y / tiles_down;
  const int blocks_down = (K + tiles_down * TILE - 1) / (tiles_down * TILE);
  const int top = (blockIdx.x % blocks_down * tiles_down + tile % tiles_down) * TILE;
  const int left = (blockIdx.x / blocks_down * tiles_across + tile / tiles_down) * TILE;

  const int split = threadIdx.z, splits = blockDim.z;
  const int share_length = (C + parts * splits * STEP - 1) / (parts * splits * STEP) * STEP;
  const int part_begin = part * splits * share_length;
  const int part_length = IN_PARTS ? min(splits * share_length, C - part_begin) : C;
  const int begin = part_begin + split * share_length;
  const int end = top < K && left < N * P ? min(C, begin + share_length) : 0;

  // Past the edges a lane reads the first filter or pixel, into sums that are never stored.
  int filter_starts[4], pixel_starts[4];
#pragma unroll
  for (int i = 0; i < 4; ++i) {
    const int filter = top + g + 8 * i, pixel = left + pixel_of(g, i);
    filter_starts[i] = filter < K ? filter * C : 0;
    pixel_starts[i] = pixel < N * P ? pixel / P * C * P + pixel % P : 0;
  }
  auto load = [&](int first) {
    return load_step(x, w, pixel_starts, filter_starts, first + 4 * t, end, P);
  };

  float sums[2][4][4] = {};
  Step buffers[BUFFERS];
#pragma unroll
  for (int s = 0; s < BUFFERS - 1; ++s) buffers[s] = load(begin + s * STEP);
#pragma unroll 1
  for (int channel = begin; channel < end; channel += BUFFERS * STEP) {
#pragma unroll
    for (int s = 0; s < BUFFERS; ++s) {
      buffers[(s + BUFFERS - 1) % BUFFERS] = load(channel + (s + BUFFERS - 1) * STEP);
      multiply_add(sums, buffers[s]);
    }
  }

#pragma unroll
  for (int m = 0; m < 2; ++m) {
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      float* row = partial[tile * splits + split][16 * m + 8 * (i / 2) + g];
#pragma unroll
      for (int j = 0; j < 4; ++j) row[pixel_of(2 * t + i % 2, j)] = sums[m][j][i];
    }
  }
  __syncthreads();  // every split's tile is whole before any warp adds them up

  // A tile's warps share out its rows, and add in a fixed order, so the rounding never varies.
  if (left + lane >= N * P) return;
  const int image = (left + lane) / P, pixel = (left + lane) % P;
  for (int row = split * ROWS; row < min(TILE, K - top); row += splits * ROWS) {
    float totals[ROWS] = {};
#pragma unroll 2
    for (int other = 0; other < splits; ++other) {
#pragma unroll
      for (int i = 0; i < ROWS; ++i) totals[i] += partial[tile * splits + other][row + i][lane];
    }
    float* outputs = &y[((part * N + image) * K + top + row) * P + pixel];
    const int count = min(ROWS, K - top - row);
    bool finite = true;
#pragma unroll
    for (int i = 0; i < ROWS; ++i) {
      if (i < count) outputs[i * P] = totals[i];
      finite &= isfinite(totals[i]);
    }
#pragma unroll 1
    for (int i = 0; !finite && i < count; ++i) {
      outputs[i * P] = plain_sum(&x[(image * C + part_begin) * P + pixel],
                                 &w[(top + row + i) * C + part_begin], part_length, P);
    }
  }
}
