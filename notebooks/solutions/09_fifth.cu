// A fifth layout: 16-byte stores by all lanes, 8-byte loads, and rotation in two buffers.
//
// In a round, every thread stores two of its filters, which `nth` counts, four tiles at a time.
// A stretch holds one element of one filter's 32 tiles.
#include "winograd/fused.cuh"

struct Fifth {
  static constexpr int PER_ROUND = 2;
  static constexpr int STRETCHES = 8;              // one for each Thread::filter_run
  static constexpr int COLUMNS = BLOCK_TILES / 4;  // float4s of one filter and element
  static constexpr int BUFFER = PER_ROUND * ELEMENTS * STRETCHES * COLUMNS;

  static constexpr int BUFFERS = 2;
  static constexpr int BYTES = BUFFERS * BUFFER * sizeof(float4);
  static constexpr bool PAIRED = true;

  // Where the four tiles from 4 * column on are kept, counted in float4s.
  __device__ static int place(int round, int nth, int e, int stretch, int column) {
    const int rotated = (column + 2 * stretch) % COLUMNS;
    const int row = STRETCHES * (ELEMENTS * nth + e) + stretch;
    return BUFFER * (round % BUFFERS) + COLUMNS * row + rotated;
  }

  __device__ static int filter(int round, int nth, int stretch) {
    const int j = PER_ROUND * round + nth;
    return 32 * (j / 4) + 4 * stretch + j % 4;
  }

  __device__ static void scatter(float* shared, int round, Thread me, const Accumulators& sums) {
    float4* fours = reinterpret_cast<float4*>(shared);
#pragma unroll
    for (int i = 0; i < WARP_ELEMENTS * PER_ROUND * 2; ++i) {
      const int which = i / (PER_ROUND * 2), nth = i / 2 % PER_ROUND, h = i % 2;
      const float* sum = &sums[which][PER_ROUND * round + nth][4 * h];
      const int column = 4 * h + me.tile_run;
      const int index = place(round, nth, me.element(which), me.filter_run, column);
      fours[index] = {sum[0], sum[1], sum[2], sum[3]};
    }
  }

  // A half warp takes one stretch, and a lane two neighbouring tiles.
  __device__ static Gathered gather(const float* shared, int round, Thread me) {
    const float2* pairs = reinterpret_cast<const float2*>(shared);
    const int nth = me.lane / 16, pair = me.lane % 16, k = filter(round, nth, me.warp);
    Gathered gathered = {{{2 * pair, k}, {2 * pair + 1, k}}};
#pragma unroll
    for (int e = 0; e < ELEMENTS; ++e) {
      const float2 both = pairs[2 * place(round, nth, e, me.warp, pair / 2) + pair % 2];
      gathered.elements[0][e] = both.x, gathered.elements[1][e] = both.y;
    }
    return gathered;
  }
};

FUSED_WINOGRAD_KERNEL(Fifth)
