// <mma.h>: which lane holds which element, and products. A block is two warps.
#include <mma.h>

#include "corpus.cuh"
using namespace nvcuda::wmma;

constexpr int STRIDE = 32;  // elements between rows or columns, in every matrix here
using bfloat = __nv_bfloat16;

// A matrix whose elements have their own index as their bits. Bytes are too short for that, so
// block 0 has the index's low byte, and the other blocks its high one.
template <class T>
__device__ const T* numbered() {
  __shared__ alignas(32) unsigned char bytes[STRIDE * STRIDE * sizeof(T)];
  for (int i = threadIdx.x; i < sizeof(bytes); i += blockDim.x) {
    const unsigned long long index = i / sizeof(T);
    bytes[i] = index >> 8 * (sizeof(T) == 1 ? blockIdx.x > 0 : i % sizeof(T));
  }
  __syncthreads();
  return reinterpret_cast<const T*>(bytes);
}

template <class Fragment>
__device__ void report_registers(Results& out, const Fragment& fragment) {
  unsigned words[sizeof(fragment.x) / 4];
  memcpy(words, fragment.x, sizeof(words));
  for (unsigned word : words) out << word;
}

// In both of these, warp 0 loads the matrix as row-major, and warp 1 as column-major.
template <class Use, int M, int N, int K, class Kind, class T>
__device__ void report_operand(Results& out, const T* matrix) {
  fragment<Use, M, N, K, Kind, row_major> by_rows;
  fragment<Use, M, N, K, Kind, col_major> by_columns;
  load_matrix_sync(by_rows, matrix, STRIDE);
  load_matrix_sync(by_columns, matrix, STRIDE);
  threadIdx.x < 32 ? report_registers(out, by_rows) : report_registers(out, by_columns);
}

template <int M, int N, int K, class T>
__device__ void report_sums(Results& out, const T* matrix) {
  fragment<accumulator, M, N, K, T> sums;
  load_matrix_sync(sums, matrix, STRIDE, threadIdx.x < 32 ? mem_row_major : mem_col_major);
  report_registers(out, sums);
}

template <int M, int N, int K, class Kind, class T>
__device__ void report_operands(Results& out, const T* matrix) {
  report_operand<matrix_a, M, N, K, Kind>(out, matrix);
  report_operand<matrix_b, M, N, K, Kind>(out, matrix);
}

template <class T>
__device__ void report_operands_of_each_shape(Results& out) {
  const T* matrix = numbered<T>();
  report_operands<16, 16, 16, T>(out, matrix);
  report_operands<32, 8, 16, T>(out, matrix);
  report_operands<8, 32, 16, T>(out, matrix);
}

template <class T>
__device__ void report_sums_of_each_shape(Results& out) {
  const T* matrix = numbered<T>();
  report_sums<16, 16, 16>(out, matrix);
  report_sums<32, 8, 16>(out, matrix);
  report_sums<8, 32, 16>(out, matrix);
}

KERNEL(fragments_of_halves) {
  BEGIN;
  report_operands_of_each_shape<half>(out);
}

KERNEL(fragments_of_bfloats) {
  BEGIN;
  report_operands_of_each_shape<bfloat>(out);
}

KERNEL(fragments_of_bytes) {
  BEGIN;
  report_operands_of_each_shape<signed char>(out);
  report_operands_of_each_shape<unsigned char>(out);
}

KERNEL(fragments_of_wide_sums) {
  BEGIN;
  report_sums_of_each_shape<float>(out);
  report_sums_of_each_shape<int>(out);
}

KERNEL(fragments_of_the_rest) {
  BEGIN;
  report_sums_of_each_shape<half>(out);
  const float* singles = numbered<float>();
  report_operands<16, 16, 8, precision::tf32>(out, singles);
  report_sums<16, 16, 8>(out, singles);
  const double* wide = numbered<double>();
  report_operands<8, 8, 4, double>(out, wide);
  report_sums<8, 8, 4>(out, wide);
}

template <class T>
__device__ T as(int value) {
  if constexpr (sizeof(T) == 2)
    return T(float(value));
  else
    return T(value);
}

// Warp 0 works out 2 (A B + C), and the block reports it in the order of memory. A, B and C are
// the corners of one array of small(), each read in its own layout.
template <int M, int N, int K, class Kind, class T, class Sum, class LayoutA, class LayoutB>
__device__ void report_product(Results& out, layout_t layout, void* memory) {
  T* in = static_cast<T*>(memory);
  Sum* sums = reinterpret_cast<Sum*>(in + STRIDE * STRIDE);
#pragma unroll 1
  for (int i = threadIdx.x; i < STRIDE * STRIDE; i += blockDim.x) {
    in[i] = as<T>(small(i));
    sums[i] = as<Sum>(small(i));
  }
  __syncthreads();
  if (threadIdx.x < 32) {
    fragment<matrix_a, M, N, K, Kind, LayoutA> a;
    fragment<matrix_b, M, N, K, Kind, LayoutB> b;
    fragment<accumulator, M, N, K, Sum> c;
    load_matrix_sync(a, in, STRIDE);
    load_matrix_sync(b, in, STRIDE);
    load_matrix_sync(c, sums, STRIDE, layout);
    mma_sync(c, a, b, c);
    for (Sum& element : c.x) element = element + element;
    __syncwarp();
    store_matrix_sync(sums, c, layout == mem_row_major ? N : M, layout);
  }
  __syncthreads();
  for (int i = threadIdx.x; i < M * N; i += blockDim.x) out << int(sums[i]);
  __syncthreads();
}

template <class T, class Sum>
__device__ void report_product_of_each_shape(Results& out, void* memory) {
  report_product<16, 16, 16, T, T, Sum, row_major, row_major>(out, mem_row_major, memory);
  report_product<32, 8, 16, T, T, Sum, col_major, row_major>(out, mem_col_major, memory);
  report_product<8, 32, 16, T, T, Sum, row_major, col_major>(out, mem_row_major, memory);
}

KERNEL(wmma_products_in_shared_memory) {
  BEGIN;
  __shared__ alignas(32) double memory[2 * STRIDE * STRIDE];
  report_product_of_each_shape<half, float>(out, memory);
  report_product_of_each_shape<half, half>(out, memory);
  report_product_of_each_shape<bfloat, float>(out, memory);
  report_product<16, 16, 8, precision::tf32, float, float, col_major, col_major>(out, mem_row_major,
                                                                                 memory);
  report_product<8, 8, 4, double, double, double, col_major, row_major>(out, mem_col_major, memory);
}

alignas(32) __device__ double scratch[3][STRIDE * STRIDE];

KERNEL(wmma_products_in_global_memory) {
  BEGIN;
  report_product_of_each_shape<signed char, int>(out, scratch[blockIdx.x]);
  report_product_of_each_shape<unsigned char, int>(out, scratch[blockIdx.x]);
  report_product_of_each_shape<half, float>(out, scratch[blockIdx.x]);
}
