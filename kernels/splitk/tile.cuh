// The body that splitk and splitk_ptx share: who owns what, and in which order things happen.
//
// A block owns 32 filters × 32 pixels of one image. It is made of teams of 64 threads. Every team
// covers that whole tile, 4 × 4 outputs a thread, but sums only its own share of the channels.
// Operands go from global memory straight to registers. Shared memory only adds the teams' tiles.
//
// x: (N, C, P)   w: (K, C)   y: (N, K, P), for P = H·W pixels
// block: (TEAM, splits)   grid: N · (P / TILE) · (K / TILE), each rounded up
// dynamic shared memory: (splits, TILE, TILE) floats
#pragma once

#ifndef MAX_SPLITS
#define MAX_SPLITS 8  // a larger block leaves each thread fewer registers
#endif
// A 16-byte load must be aligned. Rows of x are if P is a multiple of 4, and rows of w if C is.
#ifndef WIDE_X
#define WIDE_X false
#endif
#ifndef WIDE_W
#define WIDE_W false
#endif

constexpr int QUAD = 4;               // floats in 16 bytes, and the side of a thread's patch
constexpr int TILE = 32;              // a block's filters, and its pixels
constexpr int PATCHES = TILE / QUAD;  // along each side of the tile
constexpr int TEAM = PATCHES * PATCHES;
constexpr int STEPS_PER_PASS = 4;  // a step is QUAD channels, so a pass of the loop is 16
constexpr int MAX_THREADS = TEAM * MAX_SPLITS;

static_assert(MAX_THREADS <= 1024, "MAX_SPLITS teams of 64 must fit in 1,024 threads");

struct alignas(16) Quad {
  float values[QUAD];
};

// The four things that each version does in its own way.

// The first `count` floats at `from`, then zeros. With WIDE, `count` is a multiple of 4.
template <bool WIDE>
__device__ Quad load(const float* from, int count);
// sums += weight · pixels
__device__ void multiply_add(Quad& sums, float weight, const Quad& pixels);
// Puts `mine` at this team's `place` of the partial tiles, which are in shared memory...
__device__ void share(Quad* place, const Quad& mine);
// ...and adds to `total` what a team has put at `place`.
__device__ void gather(Quad& total, const Quad* place);

struct Step {
  Quad weights[QUAD];  // (filters, channels)
  Quad pixels[QUAD];   // (channels, pixels)
};

__device__ inline void convolve(const float* x, const float* w, float* y, int C, int P, int K) {
  extern __shared__ Quad partial[];  // (splits, TILE, PATCHES)

  // Rounding down here would drop the last pixels: 4 of them in a 14 × 14 image.
  const int filter_tiles = (K + TILE - 1) / TILE, pixel_tiles = (P + TILE - 1) / TILE;
  const int top = blockIdx.x % filter_tiles * TILE;
  const int left = blockIdx.x / filter_tiles % pixel_tiles * TILE;
  const int image = blockIdx.x / filter_tiles / pixel_tiles;

  const int patch_row = threadIdx.x / PATCHES, patch_col = threadIdx.x % PATCHES;
  const int filter = top + QUAD * patch_row, pixel = left + QUAD * patch_col;

  // A share is whole steps, so the last teams may have fewer channels, or none.
  const int split = threadIdx.y, splits = blockDim.y;
  const int share_length = (C + splits * QUAD - 1) / (splits * QUAD) * QUAD;
  const int begin = split * share_length, end = min(C, begin + share_length);

  auto load_step = [&](int channel) {
    Step step;
#pragma unroll
    for (int i = 0; i < QUAD; ++i) {
      const int weights_left = filter + i < K ? end - channel : 0;
      const int pixels_left = channel + i < end ? P - pixel : 0;
      step.weights[i] = load<WIDE_W>(&w[(filter + i) * C + channel], weights_left);
      step.pixels[i] = load<WIDE_X>(&x[(image * C + channel + i) * P + pixel], pixels_left);
    }
    return step;
  };

  // Double buffering: while one buffer is multiplied, the next step's loads fill the other.
  Quad sums[QUAD] = {};  // (filters, pixels)
  Step buffers[2];
  buffers[0] = load_step(begin);
  for (int channel = begin; channel < end; channel += STEPS_PER_PASS * QUAD) {
#pragma unroll
    for (int s = 0; s < STEPS_PER_PASS; ++s) {
      buffers[(s + 1) % 2] = load_step(channel + (s + 1) * QUAD);
      const Step& step = buffers[s % 2];
#pragma unroll
      for (int i = 0; i < QUAD; ++i) {
#pragma unroll
        for (int row = 0; row < QUAD; ++row) {
          multiply_add(sums[row], step.weights[row].values[i], step.pixels[i]);
        }
      }
    }
  }

#pragma unroll
  for (int row = 0; row < QUAD; ++row) {
    share(&partial[(split * TILE + QUAD * patch_row + row) * PATCHES + patch_col], sums[row]);
  }
  __syncthreads();  // every team's tile is whole before any thread adds them up

  // All teams help to add, and always in the same order, so the rounding never varies.
  for (int quad = split * TEAM + threadIdx.x; quad < TILE * PATCHES; quad += splits * TEAM) {
    Quad total = {};
    for (int other = 0; other < splits; ++other) {
      gather(total, &partial[other * TILE * PATCHES + quad]);
    }
    const int k = top + quad / PATCHES, p = left + quad % PATCHES * QUAD;
#pragma unroll
    for (int j = 0; j < QUAD; ++j) {
      if (k < K && p + j < P) y[(image * K + k) * P + p + j] = total.values[j];
    }
  }
}
