// Point the register `input` at this thread's pixel, so that a slot finds each channel at a
// constant offset from it.
//
// In NCHW a warp's pixels lie side by side, and the slots read global memory. In NHWC they lie C
// floats apart, so the block first copies them, along the channels, into a shared tile.
#pragma once

#include "common/async_copy.cuh"
#include "common/overlap.cuh"
#include "sparse/block.cuh"

constexpr int TILE_CHANNELS = (C + PASSES - 1) / PASSES;
constexpr int TILE_PITCH = TILE_CHANNELS | 1;  // odd, so one channel's pixels fall in all 32 banks

// A place past the end repeats the last pixel, so no slot needs a bounds check.
__device__ inline unsigned nearest_pixel(unsigned in_block, unsigned pixels) {
  return min(first_pixel() + in_block, pixels - 1);
}

// tile: (PIXELS, TILE_PITCH)
__device__ inline void fill_tile(const float* x, unsigned pixels, int pass) {
#pragma unroll 8
  for (unsigned first = 0; first < PIXELS * TILE_CHANNELS; first += THREADS) {
    const unsigned i = first + thread_in_block();
    const unsigned pixel = i / TILE_CHANNELS, column = i % TILE_CHANNELS;
    const unsigned channel = pass * TILE_CHANNELS + column;
    if (TILE_CHANNELS % GROUPS != 0 && pixel >= PIXELS) continue;
    const float* from = x + nearest_pixel(pixel, pixels) * C + min(channel, C - 1u);
#if __CUDA_ARCH__ >= 800
    copy_async<4>(&shared[pixel * TILE_PITCH + column], from);
#else
    shared[pixel * TILE_PITCH + column] = *from;
#endif
  }
#if __CUDA_ARCH__ >= 800
  commit_copies();
  wait_for_copies<0>();
#endif
}

__device__ inline void point_at_input(const float* x, unsigned pixels, int pass) {
  size_t address;
  if constexpr (NHWC_IN) {
    wait_for_previous_kernel();
    fill_tile(x, pixels, pass);
    __syncthreads();  // the tile is whole before any slot reads it
    address = __cvta_generic_to_shared(shared + threadIdx.x * TILE_PITCH);
  } else {
    address = __cvta_generic_to_global(x + nchw_index<C>(nearest_pixel(threadIdx.x, pixels)));
  }
  asm volatile("mov.u64 input, %0;" ::"l"(address) : "memory");
}

__device__ inline void release_input() {
  if constexpr (NHWC_IN) __syncthreads();  // every slot has read the tile before it is overwritten
}
