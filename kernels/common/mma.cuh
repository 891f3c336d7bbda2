// Tensor-core products by one warp (sm_75 and later), and the load that feeds them.
#pragma once
#include "common/async_copy.cuh"

// Loads four matrices of 8 rows by 16 bytes from shared memory. Lane l names row l % 8 of matrix
// l / 8, and receives in fragment[m] word l % 4 of row l / 4 of matrix m.
__device__ __forceinline__ void load_matrices(unsigned (&fragment)[4], const void* row) {
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
               : "=r"(fragment[0]), "=r"(fragment[1]), "=r"(fragment[2]), "=r"(fragment[3])
               : "r"(shared_address(row))
               : "memory");
}

// Half of mma_fp16, with 8 columns of a and 8 rows of b. That is the largest that sm_75 has.
__device__ __forceinline__ void mma_fp16_turing(float (&sum)[4], unsigned a0, unsigned a1,
                                                unsigned b) {
  asm("mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 "
      "{%0, %1, %2, %3}, {%4, %5}, {%6}, {%0, %1, %2, %3};"
      : "+f"(sum[0]), "+f"(sum[1]), "+f"(sum[2]), "+f"(sum[3])
      : "r"(a0), "r"(a1), "r"(b));
}

// sum (16, 8) += a (16, 16) * b (16, 8), with fp16 operands and float32 sums. Lane l holds columns
// 2 * (l % 4) and the next: of row l / 4 in sum[0..1], and of the row 8 further in sum[2..3].
__device__ __forceinline__ void mma_fp16(float (&sum)[4], const unsigned (&a)[4], unsigned b0,
                                         unsigned b1) {
#if __CUDA_ARCH__ >= 800
  asm("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 "
      "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
      : "+f"(sum[0]), "+f"(sum[1]), "+f"(sum[2]), "+f"(sum[3])
      : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b0), "r"(b1));
#else
  mma_fp16_turing(sum, a[0], a[1], b0);
  mma_fp16_turing(sum, a[2], a[3], b1);
#endif
}
