// Of the values above `threshold`, add their number to totals[0] and their sum to totals[1].
//
// values: (n)   totals: (2)   block: 256   grid: any, so there may be fewer threads than values
extern "C" __global__ void strong_edges(const unsigned char* values, int* totals, int n,
                                        int threshold) {
  __shared__ int ours[2];
  if (threadIdx.x < 2) ours[threadIdx.x] = 0;
  __syncthreads();  // both are zero before any warp adds to them

  int count = 0, sum = 0;
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) {
    if (values[i] > threshold) count += 1, sum += values[i];
  }
  for (int distance = 16; distance > 0; distance /= 2) {
    count += __shfl_xor_sync(0xffffffff, count, distance);
    sum += __shfl_xor_sync(0xffffffff, sum, distance);
  }
  if (threadIdx.x % 32 == 0) {
    atomicAdd(&ours[0], count);
    atomicAdd(&ours[1], sum);
  }
  __syncthreads();  // every warp has added its share

  if (threadIdx.x < 2) atomicAdd(&totals[threadIdx.x], ours[threadIdx.x]);
}
