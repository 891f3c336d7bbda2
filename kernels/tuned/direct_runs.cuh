// How the direct convolution cuts an image into runs of pixels. The layer's shape is compiled in.
//
// Write the rows of a zero-padded image one after another, PITCH places each. The input under tap
// (r, s) of the output at place q is then at place q + r * PITCH + s, for every q. So a run of RUN
// outputs needs one run of HALO inputs, and each of the nine taps reads it from another start.
//
//     . . . .      One column of zeros serves as both the right border of a row and the left
//     . a b c      border of the next, so PITCH is WIDTH + 1. One output in PITCH is thrown away.
//     . d e f
//     . . . . .    A wide image would make HALO long. It is cut into strips of STRIP columns, whose
//                  borders are real pixels and cannot be shared, so PITCH is STRIP + 2.
#pragma once
#include "tuned/direct_filters.cuh"

#ifndef RUN
#define CHANNELS 64
#define FILTERS 64
#define HEIGHT 56
#define WIDTH 56
#define STRIP 56
#define RUN 200
#endif
constexpr int STRIPS = ceil_div(WIDTH, STRIP);
constexpr int PITCH = STRIP + (STRIPS == 1 ? 1 : 2);
constexpr int HALO = RUN + 2 * PITCH + 2;
constexpr int RUNS_PER_STRIP = ceil_div((HEIGHT - 1) * PITCH + STRIP, RUN);
constexpr int CHUNKS = ceil_div(CHANNELS, CHUNK);
constexpr int FILTER_BLOCKS = ceil_div(FILTERS, BLOCK_FILTERS);

static_assert(DATA_FORMAT != Format::CHWN, "a run's pixels would lie a whole batch apart");
constexpr bool CHANNELS_LAST = DATA_FORMAT == Format::NHWC;

// Floats from one channel of a pixel to the next.
constexpr int CHANNEL_STRIDE = CHANNELS_LAST ? 1 : HEIGHT * WIDTH;

// `first` moved on by `pixel` pixels of DEPTH channels.
template <int DEPTH, class Float>
__device__ __forceinline__ Float* at_pixel(Float* first, int pixel) {
  return moved(first, pixel, CHANNELS_LAST ? DEPTH : 1);
}

constexpr int NO_PIXEL = -1;

struct Run {
  int image, first_column;
  unsigned first_place;

  __device__ explicit Run(unsigned number)
      : image(number / (STRIPS * RUNS_PER_STRIP)),
        first_column(number / RUNS_PER_STRIP % STRIPS * STRIP),
        first_place(number % RUNS_PER_STRIP * RUN) {}

  // The pixel (row * WIDTH + column) of the run's input or output number `index`, or NO_PIXEL.
  __device__ int input_pixel(int index) const {
    const unsigned place = first_place + index;
    return pixel_at(place / PITCH - 1, first_column + place % PITCH - 1);
  }
  __device__ int output_pixel(int index) const {
    const unsigned place = first_place + index;
    if (index >= RUN || place % PITCH >= STRIP) return NO_PIXEL;
    return pixel_at(place / PITCH, first_column + place % PITCH);
  }

 private:
  __device__ static int pixel_at(unsigned row, unsigned column) {  // -1 wraps, and so is outside
    return row < HEIGHT && column < WIDTH ? int(row * WIDTH + column) : NO_PIXEL;
  }
};
