// Split-K for a handful of pixels, such as what is left of an image after global pooling.
//
// A tile of 32 pixels would be nearly all padding, and the time goes to reading w, as in a GEMV.
// So a block takes only two filters, and splits their sums among all of its threads. Neighbouring
// threads take neighbouring channels, and their sums are added in a fixed order.
//
// x: (IMAGES, C, PIXELS)   w: (K, C)   y: (IMAGES, K, PIXELS)
// block: THREADS   grid: K / FILTERS, rounded up
#ifndef IMAGES
#define IMAGES 1
#endif
#ifndef PIXELS
#define PIXELS 1
#endif

constexpr int THREADS = 256;
constexpr int FILTERS = 2;    // of a block
constexpr int IN_FLIGHT = 8;  // channels that a thread may ask for before it uses the first
constexpr int WARP = 32;
constexpr unsigned ALL_LANES = 0xffffffff;
constexpr int COLUMNS = IMAGES * PIXELS;
constexpr int OUTPUTS = FILTERS * COLUMNS;  // of a block

extern "C" __global__ void __launch_bounds__(THREADS)
    few_pixels(const float* __restrict__ x, const float* __restrict__ w, float* y, int C, int K) {
  __shared__ float partial[OUTPUTS][THREADS];
  const int top = blockIdx.x * FILTERS;

  float sums[FILTERS][COLUMNS] = {};
  for (int first = threadIdx.x; first < C; first += IN_FLIGHT * THREADS) {
    float weights[IN_FLIGHT][FILTERS], pixels[IN_FLIGHT][COLUMNS];
#pragma unroll
    for (int i = 0; i < IN_FLIGHT; ++i) {
      const bool inside = first + i * THREADS < C;
#pragma unroll
      for (int f = 0; f < FILTERS; ++f) {
        // Past the edge a block reads the last filter again, into sums that are never stored.
        const float* filter = &w[min(top + f, K - 1) * C + first];
        weights[i][f] = inside ? filter[i * THREADS] : 0;
      }
#pragma unroll
      for (int j = 0; j < COLUMNS; ++j) {
        const float* column = &x[(j / PIXELS * C + first) * PIXELS + j % PIXELS];
        pixels[i][j] = inside ? column[i * THREADS * PIXELS] : 0;
      }
    }
#pragma unroll
    for (int i = 0; i < IN_FLIGHT; ++i) {
#pragma unroll
      for (int output = 0; output < OUTPUTS; ++output) {
        const int f = output / COLUMNS, j = output % COLUMNS;
        sums[f][j] += weights[i][f] * pixels[i][j];
      }
    }
  }

#pragma unroll
  for (int output = 0; output < OUTPUTS; ++output) {
    partial[output][threadIdx.x] = sums[output / COLUMNS][output % COLUMNS];
  }
  __syncthreads();  // every thread's sums are there before any warp adds them up

  const int lane = threadIdx.x % WARP;
  for (int output = threadIdx.x / WARP; output < OUTPUTS; output += THREADS / WARP) {
    float total = 0;
#pragma unroll
    for (int first = 0; first < THREADS; first += WARP) total += partial[output][first + lane];
#pragma unroll
    for (int distance = WARP / 2; distance > 0; distance /= 2) {
      total += __shfl_xor_sync(ALL_LANES, total, distance);
    }
    const int filter = top + output / COLUMNS, j = output % COLUMNS;
    if (lane == 0 && filter < K) y[(j / PIXELS * K + filter) * PIXELS + j % PIXELS] = total;
  }
}
