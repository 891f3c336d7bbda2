// A 1x1 convolution written for one pruned matrix: y = relu(W x + bias + residual).
//
// The matrix is the code. Each non-zero weight is a constant inside one instruction, a zero is no
// code at all, and no index is read at run time. The generator fills in the two marked parts.
//
// grid: (pixel blocks in a band, row blocks, bands)   block: (PIXELS, GROUPS)

// <constants>
// Rows of the matrix, its columns (the input's channels), and pixels in one image.
constexpr int K = 1, C = 1, PLANE = 1;
// A block computes ROWS x PIXELS outputs. GROUPS threads share out each pixel's channels.
constexpr int ROWS = 1, PIXELS = 32, GROUPS = 1;
// More than one pass is needed only for a very wide matrix.
constexpr int PASSES = 1;
constexpr bool NHWC_IN = false, NHWC_OUT = false, RESIDUAL = false, RELU = false, HAND_OVER = false;
// </constants>

#include "sparse/input.cuh"
#include "sparse/output.cuh"

extern "C" __global__ void __launch_bounds__(THREADS, BLOCKS_PER_SM)
    sparse_conv1x1(const float* x, const float* residual, float* y, unsigned pixels) {
  const unsigned corner = output_corner();
  declare_sums();
#pragma unroll 1
  for (int pass = 0; pass < PASSES; ++pass) {
    point_at_input(x, pixels, pass);

    // One jump through a table. A `switch` becomes a tree of branches, each a wait for code.
    const unsigned slot = (row_block() * PASSES + pass) * GROUPS + threadIdx.y;
    // clang-format off
    asm volatile(R"({
      // <slots>
      table: .branchtargets slot0;
      brx.idx %0, table;
      slot0:
      // </slots>
      done:
    })" :: "r"(slot) : "memory");
    // clang-format on
    release_input();
  }
  if constexpr (HAND_OVER) let_next_kernel_start();
  write_output(residual + corner, y + corner, pixels);
}
