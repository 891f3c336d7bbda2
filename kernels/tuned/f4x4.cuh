// The transforms of Winograd's F(4x4, 3x3): 16 outputs from 36 products, where 144 would be direct.
// Each is written for one axis, as F(4, 3), which is how the fused kernels use it.
//
// They evaluate polynomials at 0, +-NEAR, +-FAR and infinity. The textbook's points are 1 and 2.
// These two lie either side of 1, which keeps the matrices' entries closer in size and so about
// halves the rounding error, and all their powers that appear here are exact in float32.
#pragma once

constexpr int OUT_SIDE = 4;            // of an output tile
constexpr int IN_SIDE = OUT_SIDE + 2;  // of an input tile, and of any transformed tile
constexpr int POSITIONS = IN_SIDE * IN_SIDE;

constexpr float NEAR = 0.625f, NEAR2 = NEAR * NEAR;
constexpr float FAR = 1.5f, FAR2 = FAR * FAR;

struct InputTransform {  // B^T d
  static constexpr int FROM = IN_SIDE, TO = IN_SIDE;
  __device__ static void apply(const float (&d)[FROM], float (&v)[TO]) {
    const float near_even = d[4] - FAR2 * d[2], near_odd = d[3] - FAR2 * d[1];
    const float far_even = d[4] - NEAR2 * d[2], far_odd = d[3] - NEAR2 * d[1];
    v[0] = NEAR2 * FAR2 * d[0] + (d[4] - (NEAR2 + FAR2) * d[2]);
    v[1] = near_even + NEAR * near_odd;
    v[2] = near_even - NEAR * near_odd;
    v[3] = far_even + FAR * far_odd;
    v[4] = far_even - FAR * far_odd;
    v[5] = NEAR2 * FAR2 * d[1] + (d[5] - (NEAR2 + FAR2) * d[3]);
  }
};

struct FilterTransform {  // G g
  static constexpr int FROM = 3, TO = IN_SIDE;
  __device__ static void apply(const float (&g)[FROM], float (&u)[TO]) {
    // Lagrange's weights: one over the product of a point's distances to the other finite points.
    constexpr float ZERO_WEIGHT = 1 / (NEAR2 * FAR2);
    constexpr float NEAR_WEIGHT = 1 / (2 * NEAR2 * (NEAR2 - FAR2));
    constexpr float FAR_WEIGHT = 1 / (2 * FAR2 * (FAR2 - NEAR2));
    const float near_even = g[0] + NEAR2 * g[2], far_even = g[0] + FAR2 * g[2];
    u[0] = ZERO_WEIGHT * g[0];
    u[1] = NEAR_WEIGHT * (near_even + NEAR * g[1]);
    u[2] = NEAR_WEIGHT * (near_even - NEAR * g[1]);
    u[3] = FAR_WEIGHT * (far_even + FAR * g[1]);
    u[4] = FAR_WEIGHT * (far_even - FAR * g[1]);
    u[5] = g[2];
  }
};

struct OutputTransform {  // A^T m
  static constexpr int FROM = IN_SIDE, TO = OUT_SIDE;
  __device__ static void apply(const float (&m)[FROM], float (&y)[TO]) {
    const float near_even = m[1] + m[2], near_odd = m[1] - m[2];
    const float far_even = m[3] + m[4], far_odd = m[3] - m[4];
    y[0] = m[0] + near_even + far_even;
    y[1] = NEAR * near_odd + FAR * far_odd;
    y[2] = NEAR2 * near_even + FAR2 * far_even;
    y[3] = m[5] + NEAR2 * NEAR * near_odd + FAR2 * FAR * far_odd;
  }
};

// Applies T down the columns of a row-major square tile, and then along its rows.
template <class T>
__device__ __forceinline__ void transform_tile(const float (&in)[T::FROM * T::FROM],
                                               float (&out)[T::TO * T::TO]) {
  float halfway[T::TO][T::FROM], line[T::FROM], result[T::TO];
#pragma unroll
  for (int column = 0; column < T::FROM; ++column) {
#pragma unroll
    for (int row = 0; row < T::FROM; ++row) line[row] = in[row * T::FROM + column];
    T::apply(line, result);
#pragma unroll
    for (int row = 0; row < T::TO; ++row) halfway[row][column] = result[row];
  }
#pragma unroll
  for (int row = 0; row < T::TO; ++row) {
    T::apply(halfway[row], result);
#pragma unroll
    for (int column = 0; column < T::TO; ++column) out[row * T::TO + column] = result[column];
  }
}
