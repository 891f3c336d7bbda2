// A stretch: 32 neighbouring outputs in each of a warp's 16 filters, on their way to global memory.
//
// Tensor cores leave them in pieces of 8. Of each piece a lane holds a corner: two neighbouring
// outputs in two neighbouring filters. In NHWC, eight such lanes make up 64 bytes, and can store
// them as they are. In other formats it is outputs that must lie along the lanes, so the warp
// transposes the stretch first.
#pragma once
#include "tuned/chunks.cuh"

constexpr int STRETCH_PIECES = 4;

struct alignas(16) TransposeBuffer {
  float2 pairs[WARP_FILTERS][4 * STRETCH_PIECES + 4];  // the spare columns avoid bank conflicts
};

// Each lane gives the pixel of output number `lane`, and gets that of one of its corner's two.
__device__ __forceinline__ int corner_pixel(int pixel, int piece, int across, unsigned lane) {
  return __shfl_sync(ALL_LANES, pixel, 8 * piece + lane % 4 * 2 + across);
}

// From the lane's corners of the first `pieces` pieces, to output number `lane` of every row.
__device__ __forceinline__ void transpose_stretch(float (&values)[WARP_FILTERS],
                                                  const float* corners, int pieces, unsigned lane,
                                                  TransposeBuffer& buffer) {
#pragma unroll
  for (int piece = 0; piece < STRETCH_PIECES; ++piece) {
    if (piece >= pieces) break;
    const float* corner = corners + 4 * piece;
    buffer.pairs[lane / 4][4 * piece + lane % 4] = {corner[0], corner[1]};
    buffer.pairs[lane / 4 + 8][4 * piece + lane % 4] = {corner[2], corner[3]};
  }
  __syncwarp();  // the stretch is whole before lanes read one another's values
#pragma unroll
  for (int row = 0; row < WARP_FILTERS; ++row) {
    values[row] = reinterpret_cast<float*>(buffer.pairs[row])[lane];
  }
  __syncwarp();  // and it has been read before the next overwrites it
}
