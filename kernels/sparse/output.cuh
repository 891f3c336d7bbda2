// Turn the threads' sums into output: add up the groups, add the residual, apply ReLU, store.
//
// One group writing NCHW stores straight from its registers. Otherwise the sums cross shared
// memory, where the groups are added and, for NHWC, pixels and rows change places.
#pragma once

#include "sparse/block.cuh"

// An NHWC warp reads down ROWS rows of neighbouring pixels. The padding spreads them over the
// banks.
constexpr int SUMS_PITCH = PIXELS + (NHWC_OUT ? (32 + ROWS - 1) / ROWS : 0);
constexpr int OUTPUTS = (ROWS + GROUPS - 1) / GROUPS;  // for each thread

// One of a thread's outputs, by its row and pixel within the block.
struct Output {
  unsigned row, pixel;

  // Neighbouring threads get outputs that are neighbours in memory.
  __device__ explicit Output(int i) {
    const unsigned position = i * THREADS + thread_in_block();
    row = NHWC_OUT ? position % ROWS : i * GROUPS + (GROUPS > 1 ? threadIdx.y : 0);
    pixel = NHWC_OUT ? position / ROWS : threadIdx.x;
  }

  __device__ bool in_block() const { return ROWS % GROUPS == 0 || (row < ROWS && pixel < PIXELS); }

  __device__ bool exists(unsigned pixels) const {
    const bool row_exists = K % ROWS == 0 || row_block() * ROWS + row < K;
    return in_block() && row_exists && first_pixel() + pixel < pixels;
  }

  // From `output_corner()`.
  __device__ size_t offset() const {
    return NHWC_OUT ? size_t{pixel} * K + row : size_t{row} * PLANE;
  }
};

// Where the block's first row lies in y: at the block's first pixel in NHWC, at the thread's in
// NCHW.
__device__ inline unsigned output_corner() {
  const unsigned first_row = row_block() * ROWS;
  unsigned corner = NHWC_OUT ? first_pixel() * K + first_row
                             : nchw_index<K>(first_pixel() + threadIdx.x) + first_row * PLANE;
  asm volatile("" : "+r"(corner));  // or the compiler puts this off until the stores wait for it
  return corner;
}

// shared: (GROUPS, ROWS, SUMS_PITCH). Leaves this thread's outputs at the start of `sums`.
__device__ inline void add_groups(float (&sums)[ROWS]) {
#pragma unroll
  for (int row = 0; row < ROWS; ++row) {
    shared[(threadIdx.y * ROWS + row) * SUMS_PITCH + threadIdx.x] = sums[row];
  }
  __syncthreads();  // every group's sums are there before any thread adds them up
#pragma unroll
  for (int i = 0; i < OUTPUTS; ++i) {
    const Output output(i);
    if (!output.in_block()) continue;
    const float* parts = shared + output.row * SUMS_PITCH + output.pixel;
    sums[i] = parts[0];
#pragma unroll
    for (int group = 1; group < GROUPS; ++group) sums[i] += parts[group * ROWS * SUMS_PITCH];
  }
}

__device__ inline void write_output(const float* residual, float* y, unsigned pixels) {
  float sums[ROWS];
  read_sums(sums);
  if constexpr (GROUPS > 1 || NHWC_OUT) add_groups(sums);

  if constexpr (RESIDUAL) {
#pragma unroll
    for (int i = 0; i < OUTPUTS; ++i) {
      if (Output(i).exists(pixels)) sums[i] += residual[Output(i).offset()];
    }
  }
#pragma unroll
  for (int i = 0; i < OUTPUTS; ++i) {
    const float value = RELU && sums[i] < 0.0f ? 0.0f : sums[i];  // fmaxf would hide a NaN
    if (Output(i).exists(pixels)) y[Output(i).offset()] = value;
  }
}
