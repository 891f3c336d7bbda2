// The sums of one multiplying warp of fused_wgmma, and how two warps turn theirs into outputs.
//
// Group 0 has the positions of the points -NEAR, NEAR and 0, and group 1 those of -FAR, FAR and
// infinity. Rows 0 and 2 of the output need only the sum of each pair of opposite points, and rows
// 1 and 3 only the difference (see OutputTransform). So each group makes two rows, and for that the
// groups trade one array of three.
#pragma once
#include "tuned/fused_output.cuh"
#include "tuned/hopper.cuh"

enum Turn { MINUS, PLUS, SINGLE, TURNS };

__device__ __forceinline__ int position_in(int turn, int group) {
  return turn == SINGLE ? (IN_SIDE - 1) * group : 2 * group + 2 - turn;
}

union WarpBuffer {
  float4 traded[PIECES][32];
  TransposeBuffer transposed;
};

struct Sums {
  Corners values[TURNS] = {};

  // Adds a turn's product to its sums, or starts them. `undo` is for the lane's two filters.
  __device__ __forceinline__ void add(int turn, const float (&shares)[4 * PIECES], float2 undo,
                                      bool starts) {
    const auto share = [&](int i) { return shares[i] * (i % 4 < 2 ? undo.x : undo.y); };
    if (starts) {
#pragma unroll
      for (int i = 0; i < 4 * PIECES; ++i) values[turn][i / 4][i % 4] = share(i);
    } else {
#pragma unroll
      for (int i = 0; i < 4 * PIECES; ++i) values[turn][i / 4][i % 4] += share(i);
    }
  }

  // The row of the output that trade() leaves in values[PLUS] or values[SINGLE].
  __device__ static int row_in(int turn, int group) { return turn == PLUS ? 2 - group : 3 * group; }

  // `barrier` is a named barrier for the two warps that have the same filters.
  __device__ __forceinline__ void trade(int group, int lane, WarpBuffer& mine,
                                        const WarpBuffer& theirs, int barrier) {
    const float sign = group ? -1 : 1;
    // The entries of A^T for what this warp keeps and what it gets: in the group's row among the
    // inner two (1 and 2), and in its row among the outer two (0 and 3).
    const float2 inner = group ? float2{FAR, NEAR} : float2{NEAR2, FAR2};
    const float2 outer = group ? float2{FAR2 * FAR, NEAR2 * NEAR} : float2{1, 1};
    auto &minus = values[MINUS], &plus = values[PLUS], &single = values[SINGLE];
#pragma unroll
    for (int piece = 0; piece < PIECES; ++piece) {
      float4 sent;
#pragma unroll
      for (int i = 0; i < 4; ++i) {
        (&sent.x)[i] = plus[piece][i] - sign * minus[piece][i];
        plus[piece][i] += sign * minus[piece][i];
      }
      mine.traded[piece][lane] = sent;
    }
    sync_at<64>(barrier);  // both warps have written
#pragma unroll
    for (int piece = 0; piece < PIECES; ++piece) {
      const float4 got = theirs.traded[piece][lane];
#pragma unroll
      for (int i = 0; i < 4; ++i) {
        single[piece][i] += outer.x * plus[piece][i] + outer.y * (&got.x)[i];
        plus[piece][i] = inner.x * plus[piece][i] + inner.y * (&got.x)[i];
      }
    }
    sync_at<64>(barrier);  // both have read, so the buffers are free again
  }
};
