// A channel's strength: its largest weight in any filter, once each filter has a scale of its own.
//
// It sets the channel's scale (split.cuh), which both U and V need before they can be split.
#pragma once
#include "tuned/winograd_operands.cuh"

// In shared memory: for each channel of a slice and each tap, the largest scaled weight so far.
class Strengths {
 public:
  // The whole block goes through the filters from `first` to before `end`, a warp for each.
  __device__ __forceinline__ void find(const float* __restrict__ w, int slice, int first, int end,
                                       int filters, int channels) {
    const int lane = threadIdx.x % 32;
    for (int i = threadIdx.x; i < WEIGHTS; i += blockDim.x) bits[i] = 0;
    __syncthreads();  // they are zeros before any thread raises one

    float largest[WEIGHTS / 32] = {};
    for (int filter = first + threadIdx.x / 32; filter < end; filter += blockDim.x / 32) {
      float weights[WEIGHTS / 32];
#pragma unroll
      for (int i = 0; i < WEIGHTS / 32; ++i) {
        const int index = slice * WEIGHTS + 32 * i + lane;
        weights[i] =
            index < channels * TAPS ? w[weight_at(filter, index, filters, channels)] : 0.0f;
      }
      const Scale scale = scale_for(largest_in_warp(largest_of(weights)));
#pragma unroll
      for (int i = 0; i < WEIGHTS / 32; ++i) {
        largest[i] = fmaxf(largest[i], fabsf(weights[i]) * scale.apply);
      }
    }
#pragma unroll
    for (int i = 0; i < WEIGHTS / 32; ++i) {
      atomicMax(&bits[32 * i + lane], __float_as_uint(largest[i]));
    }
    __syncthreads();  // every warp has had its say before any thread reads one
  }

  __device__ float of(int channel) const {
    unsigned largest = 0;
#pragma unroll
    for (int tap = 0; tap < TAPS; ++tap) largest = max(largest, bits[channel * TAPS + tap]);
    return __uint_as_float(largest);
  }

 private:
  static constexpr int WEIGHTS = SLICE * TAPS;
  unsigned bits[WEIGHTS];  // floats that are not negative are in the same order as their bits
};
