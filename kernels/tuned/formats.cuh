// Where an element of an image or a filter lies, in each data format. FORMAT is set when compiling.
#pragma once

enum class Format { NCHW, NHWC, CHWN };

#ifndef FORMAT
#define FORMAT NCHW
#endif
constexpr Format DATA_FORMAT = Format::FORMAT;

constexpr int TAPS = 3 * 3;

__host__ __device__ constexpr int ceil_div(int a, int b) { return (a + b - 1) / b; }

// Distances in floats between neighbouring images, channels and pixels (row * width + column).
struct Strides {
  long long image, channel, pixel;
};

__device__ __forceinline__ Strides image_strides(long long images, long long channels,
                                                 long long pixels) {
  if (DATA_FORMAT == Format::NCHW) return {channels * pixels, pixels, 1};
  if (DATA_FORMAT == Format::NHWC) return {channels * pixels, 1, channels};
  return {1, pixels * images, images};
}

// `first + steps * stride`. Written so, it takes the compiler several times the instructions.
template <class Float>
__device__ __forceinline__ Float* moved(Float* first, unsigned steps, unsigned stride) {
  asm("mad.wide.u32 %0, %1, %2, %0;" : "+l"(first) : "r"(steps), "r"(4 * stride));
  return first;
}

// Filters are (C, 3, 3, K) beside CHWN images, and (K, C, 3, 3) otherwise. `index` is
// channel * TAPS + tap.
__device__ __forceinline__ long long weight_at(long long filter, long long index, int filters,
                                               int channels) {
  return DATA_FORMAT == Format::CHWN ? index * filters + filter : filter * channels * TAPS + index;
}

// Outside the filters lie zeros.
__device__ __forceinline__ void load_taps(float (&taps)[TAPS], const float* __restrict__ w,
                                          long long filter, long long channel, int filters,
                                          int channels) {
  const bool inside = filter < filters && channel < channels;
#pragma unroll
  for (int tap = 0; tap < TAPS; ++tap) {
    taps[tap] = inside ? w[weight_at(filter, channel * TAPS + tap, filters, channels)] : 0.0f;
  }
}
