// The 3×3 convolution of an image with one to four channels, such as a network's first layer.
//
// An output takes only 9 to 36 multiply-adds, so the time goes to storing it, and neither tensor
// cores nor Winograd have anything to save. A thread loads the patch around a short column of
// pixels once, keeps it in registers, and goes through its block's share of the filters four at a
// time. Neighbouring threads have neighbouring outputs, so that their stores coalesce: they take
// the next columns, or in NHWC first the next filters of the same column.
//
// x: (N, CHANNELS, H, W)   y: (N, FILTERS, H, W), both in the order of FORMAT   w: see formats.cuh
// block: (LANES, columns), THREADS in all
// grid: (N · H / ROWS · W / columns) · (FILTERS / share), each rounded up
#include "formats.cuh"

#ifndef CHANNELS
#define CHANNELS 3
#endif
#ifndef FILTERS
#define FILTERS 64
#endif
#ifndef LANES
#define LANES 1  // threads that share a column
#endif

constexpr int THREADS = 128;
constexpr int ROWS = 4;                 // pixels in a thread's column
constexpr int QUAD = 4;                 // floats in 16 bytes
constexpr int TERMS = CHANNELS * TAPS;  // of each sum
constexpr int GROUP = LANES * QUAD;     // filters that a column's threads take at a time
constexpr int LARGEST_SHARE = FILTERS < 64 ? ceil_div(FILTERS, GROUP) * GROUP : 64;  // of a block
constexpr int AT_ONCE = FILTERS < QUAD ? FILTERS : QUAD;  // a thread's filters
constexpr bool WIDE_STORES = DATA_FORMAT == Format::NHWC && FILTERS % QUAD == 0;
// A thread's four filters are neighbours if it can store them at once. If not, they lie this far
// apart and neighbouring threads' are neighbours, so that the stores coalesce.
constexpr int SPREAD = WIDE_STORES ? 1 : LANES;

static_assert(CHANNELS <= 4, "the patch of more than 4 CHANNELS would not fit in registers");

struct alignas(16) Quad {
  float values[QUAD];
};

// (terms, filters in the order in which threads take them). The spare quad spreads a filter's terms
// over the banks.
using Weights = Quad[TERMS][LARGEST_SHARE / QUAD + 1];
using Patch = float[CHANNELS][ROWS + 2][3];

struct Column {
  int image, top, x;
  bool inside;
};

// Columns are counted in the order in which their first pixels lie in memory.
__device__ __forceinline__ Column column_at(unsigned index, unsigned N, unsigned H, unsigned W) {
  const unsigned bands = (H + ROWS - 1) / ROWS;
  const bool inside = index < N * bands * W;
  if (DATA_FORMAT == Format::CHWN) {
    return {int(index % N), int(index / N / W * ROWS), int(index / N % W), inside};
  }
  return {int(index / W / bands), int(index / W % bands * ROWS), int(index % W), inside};
}

__device__ __forceinline__ void load_patch(Patch& patch, const float* __restrict__ x, Column column,
                                           int N, int H, int W) {
  const Strides strides = image_strides(N, CHANNELS, H * W);
  x += column.image * strides.image + column.x * strides.pixel;
#pragma unroll
  for (int r = 0; r < ROWS + 2; ++r) {
    const int row = column.top + r - 1;
    const float* middle = x + row * (W * strides.pixel);
#pragma unroll
    for (int s = 0; s < 3; ++s) {
      const bool inside = column.inside && unsigned(row) < H && unsigned(column.x + s - 1) < W;
#pragma unroll
      for (int c = 0; c < CHANNELS; ++c) {
        patch[c][r][s] = inside ? middle[c * strides.channel + (s - 1) * strides.pixel] : 0.0f;
      }
    }
  }
}

// The whole block copies `count` filters, and fills their last group up with zeros.
__device__ __forceinline__ void stage(Weights& weights, const float* __restrict__ w, int first,
                                      int count) {
  constexpr int TURNS = ceil_div(LARGEST_SHARE * TERMS, THREADS);
  const unsigned thread = threadIdx.y * LANES + threadIdx.x;
  const unsigned length = ceil_div(count, GROUP) * GROUP * TERMS;
  float values[TURNS];  // all are on their way before the first is waited for
#pragma unroll
  for (int turn = 0; turn < TURNS; ++turn) {
    const unsigned i = turn * THREADS + thread, filter = i / TERMS, term = i % TERMS;
    const unsigned index =  // weight_at, in fewer instructions
        DATA_FORMAT == Format::CHWN ? term * FILTERS + first + filter : first * TERMS + i;
    values[turn] = i < count * TERMS ? w[index] : 0.0f;
  }
#pragma unroll
  for (int turn = 0; turn < TURNS; ++turn) {
    const unsigned i = turn * THREADS + thread, filter = i / TERMS, term = i % TERMS;
    const unsigned quad = filter / (SPREAD * QUAD) * SPREAD + filter % SPREAD;
    if (i < length) weights[term][quad].values[filter / SPREAD % QUAD] = values[turn];
  }
}

// `share` is a multiple of GROUP, and at most LARGEST_SHARE.
extern "C" __global__ void __launch_bounds__(THREADS)
    few_channels(const float* __restrict__ x, const float* __restrict__ w, float* __restrict__ y,
                 int N, int H, int W, int share) {
  __shared__ Weights weights;

  const unsigned shares = ceil_div(FILTERS, share);
  const int first = blockIdx.x % shares * share, count = min(share, FILTERS - first);
  const Column column = column_at(blockIdx.x / shares * blockDim.y + threadIdx.y, N, H, W);

  Patch patch;
  load_patch(patch, x, column, N, H, W);
  stage(weights, w, first, count);
  __syncthreads();  // the block's filters are whole before any thread reads them
  if (!column.inside) return;

  const Strides strides = image_strides(N, FILTERS, H * W);
  y += column.image * strides.image + (column.top * W + column.x) * strides.pixel;

#pragma unroll 1
  for (int group = 0; group * GROUP < count; ++group) {
    const int lane = threadIdx.x,
              filter = first + group * GROUP + (WIDE_STORES ? lane * QUAD : lane);
    if (filter >= FILTERS) break;

    Quad sums[ROWS] = {};  // (pixels, filters)
#pragma unroll
    for (int term = 0; term < TERMS; ++term) {
      const int c = term / TAPS, r = term % TAPS / 3, s = term % 3;
      const Quad factors = weights[term][group * LANES + lane];
#pragma unroll
      for (int row = 0; row < ROWS; ++row) {
#pragma unroll
        for (int j = 0; j < AT_ONCE; ++j) {
          sums[row].values[j] += factors.values[j] * patch[c][row + r][s];
        }
      }
    }

#pragma unroll
    for (int row = 0; row < ROWS; ++row) {
      if (column.top + row >= H) break;
      float* outputs = &y[filter * strides.channel + row * (W * strides.pixel)];
      if (WIDE_STORES) *reinterpret_cast<Quad*>(outputs) = sums[row];
#pragma unroll
      for (int j = 0; j < AT_ONCE && !WIDE_STORES; ++j) {
        if (FILTERS % GROUP == 0 || filter + j * SPREAD < FILTERS) {
          outputs[j * SPREAD * strides.channel] = sums[row].values[j];
        }
      }
    }
  }
}
