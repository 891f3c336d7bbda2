// Small kernels whose counts can be worked out by hand.
#include "common/async_copy.cuh"
#include "common/mma.cuh"

extern "C" __global__ void gather(const float* in, float* out, int stride, int shift, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  const float value = in[i * stride + shift];
  out[i] = value;
}

extern "C" __global__ void transpose(const float* in, float* out, int pitch) {
  __shared__ float before[4], tile[32 * 33];
  const int x = threadIdx.x, y = threadIdx.y, first = (blockIdx.y * gridDim.x + blockIdx.x) * 1024;
  if (x + y == 0) before[pitch % 4] = 0;
  tile[y * pitch + x] = in[first + y * 32 + x];
  __syncthreads();
  const float turned = tile[x * pitch + y];
  out[first + y * 32 + x] = turned + before[pitch % 4];
}

// Block b strides by 2 to the power b, so the blocks' conflicts differ.
extern "C" __global__ void uneven(float* out) {
  __shared__ volatile float cells[1024];
  cells[threadIdx.x << blockIdx.x] = 1;
}

extern "C" __global__ void walk(const float* in, float* out, int steps) {
  float sum = 0;
#pragma unroll 1
  for (int step = 0; step < steps; ++step) sum += in[step * 32 + threadIdx.x];
  atomicAdd(out, sum);
}

extern "C" __global__ void pick(const int* index, float* out) {
  float table[16];
  for (int i = 0; i < 16; ++i) table[i] = out[i];
  out[16 + threadIdx.x] = table[index[threadIdx.x]];
}

extern "C" __global__ void staged(const uint4* in, unsigned* out, int pitch) {
  __shared__ uint4 rows[32 * 8];
  copy_async<16>(&rows[threadIdx.x * pitch], &in[threadIdx.x]);
  commit_copies();
  wait_for_copies<0>();
  __syncthreads();
  unsigned fragment[4];
  load_matrices(fragment, &rows[threadIdx.x * pitch]);
  out[threadIdx.x] = fragment[0] + fragment[1] + fragment[2] + fragment[3];
}

extern "C" __global__ void tally(int* bins, int spread, int lanes) {
  __shared__ int near[32];
  near[threadIdx.x % 32] = 0;
  __syncthreads();
  if (threadIdx.x % 32 >= lanes) return;
  atomicAdd(&near[threadIdx.x % 32 % spread], 1);
  atomicAdd(&bins[threadIdx.x % 32 % spread], 1);
}
