// For test_cuda_headers.py. Each kernel but the last is right when `mistake` is 0. block: 128
#include <cooperative_groups.h>
#include <mma.h>

#include <cuda/barrier>
namespace cg = cooperative_groups;
using namespace nvcuda::wmma;

extern "C" __global__ void square(float* x, int mistake) {
  __shared__ alignas(32) half tile[16 * 16];
  for (int i = threadIdx.x; i < 16 * 16; i += blockDim.x) tile[i] = x[i];
  if (mistake != 1) __syncthreads();
  if (threadIdx.x >= (mistake == 2 ? 16 : 32)) return;
  fragment<matrix_a, 16, 16, 16, half, row_major> a;
  fragment<matrix_b, 16, 16, 16, half, row_major> b;
  fragment<accumulator, 16, 16, 16, float> c;
  fill_fragment(c, 0.0f);
  load_matrix_sync(a, tile + (mistake == 4 ? 8 * threadIdx.x : 0), mistake == 3 ? 12 : 16);
  load_matrix_sync(b, tile, 16);
  mma_sync(c, a, b, c);
  store_matrix_sync(x + (mistake == 5 ? 800 : 0), c, 16, mem_row_major);
}

extern "C" __global__ void mirror(float* x, int mistake) {
  __shared__ alignas(16) float tile[128];
#pragma nv_diag_suppress static_var_with_dynamic_init
  __shared__ cuda::barrier<cuda::thread_scope_block> barrier;
  if (threadIdx.x == 0) init(&barrier, blockDim.x + mistake);
  __syncthreads();
  cuda::memcpy_async(cg::this_thread_block(), tile, x, cuda::aligned_size_t<16>(512), barrier);
  barrier.arrive_and_wait();
  x[512 + threadIdx.x] = tile[127 - threadIdx.x];
}

extern "C" __global__ void swap(float* x, int mistake) {
  __shared__ float values[128];
  const auto pair = cg::tiled_partition<64>(cg::this_thread_block());
  values[threadIdx.x] = x[threadIdx.x];
  pair.sync();
  x[threadIdx.x] = values[threadIdx.x ^ (mistake ? 127 : 63)];
}

extern "C" __global__ void whole_grid(float* x, int mistake) {
  const cg::grid_group grid = cg::this_grid();
  x[grid.thread_rank()] = 1;
  grid.sync();
}
