// What the parts of a generated sparse kernel share: a block's place, and its named registers.
//
// The slots' PTX works on registers called `input` and `sum0`, `sum1` and so on, which are declared
// once for the whole kernel. Passing them to every slot as operands gives the same machine code,
// but takes several times as long to compile.
#pragma once

constexpr int THREADS = PIXELS * GROUPS;
static_assert(THREADS <= 1024, "PIXELS * GROUPS is more threads than a block may have");

// Of an SM's 65,536 registers, leave each thread enough for its sums and its loads in flight.
constexpr int THREADS_PER_SM = 65536 / (ROWS <= 64 ? 128 : 256);
constexpr int WHOLE_WARPS = (THREADS + 31) / 32 * 32;
constexpr int BLOCKS_PER_SM = WHOLE_WARPS < THREADS_PER_SM ? THREADS_PER_SM / WHOLE_WARPS : 1;

extern __shared__ float shared[];  // first the input's tile, then the groups' sums

__device__ inline unsigned row_block() { return blockIdx.y; }

// Pixels are numbered through the whole batch. Blocks start in the order x, y, z, so every row
// block does one band of pixels before any does the next.
__device__ inline unsigned first_pixel() { return (blockIdx.z * gridDim.x + blockIdx.x) * PIXELS; }

__device__ inline unsigned thread_in_block() { return threadIdx.y * PIXELS + threadIdx.x; }

// Where an image's first channel holds this pixel, in an NCHW array.
template <int CHANNELS>
__device__ inline unsigned nchw_index(unsigned pixel) {
  return pixel / PLANE * (CHANNELS * PLANE) + pixel % PLANE;
}

// A register's name must be a constant, so these two count by recursion and not with a loop.
template <int ROW = 0>
__device__ inline void declare_sums() {
  if constexpr (ROW == 0) asm volatile(".reg .u64 input; .reg .f32 sum<%0>;" ::"n"(ROWS));
  asm volatile("mov.f32 sum%0, 0f00000000;" ::"n"(ROW));
  if constexpr (ROW + 1 < ROWS) declare_sums<ROW + 1>();
}

template <int ROW = 0>
__device__ inline void read_sums(float (&sums)[ROWS]) {
  asm volatile("mov.f32 %0, sum%1;" : "=f"(sums[ROW]) : "n"(ROW));
  if constexpr (ROW + 1 < ROWS) read_sums<ROW + 1>(sums);
}
