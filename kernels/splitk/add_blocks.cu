// Add up the parts of each sum that several blocks of splitk_tensor have left, in a fixed order.
//
// It is launched while they are still at work, so that starting it costs next to no time.
//
// parts: (count, outputs)   y: (outputs)   grid: outputs / blockDim.x, rounded up
#include "common/overlap.cuh"

constexpr int IN_FLIGHT = 8;  // loads that a thread asks for before it waits for the first

extern "C" __global__ void add_blocks(const float* parts, float* y, int count, int outputs) {
  const int output = blockIdx.x * blockDim.x + threadIdx.x;
  wait_for_previous_kernel();
  if (output >= outputs) return;

  float sum = 0;
  for (int first = 0; first < count; first += IN_FLIGHT) {
    float values[IN_FLIGHT];
#pragma unroll
    for (int i = 0; i < IN_FLIGHT; ++i) {
      values[i] = first + i < count ? parts[(first + i) * outputs + output] : 0;
    }
#pragma unroll
    for (int i = 0; i < IN_FLIGHT; ++i) sum += values[i];
  }
  y[output] = sum;
}
