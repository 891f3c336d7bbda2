// The layout that the paper starts from (Yan, Wang and Chu): 16-byte stores by half the lanes.
//
// In a round, the lanes of four filter runs each store four of their filters, which `nth` counts. A
// stretch holds one filter's 32 tiles. A thread then reads one tile of two filters, so its global
// stores are single floats.
#include "../fused.cuh"

struct Base {
  // Sizes in float4s. The padding starts each stretch 8 banks after the last.
  static constexpr int STRETCH = BLOCK_TILES / 4 + 2;
  static constexpr int ROW = 4 * STRETCH;  // one element of each lane's nth filter
  static constexpr int PER_ROUND = 4;

  static constexpr int BYTES = PER_ROUND * ELEMENTS * ROW * sizeof(float4);
  static constexpr int BUFFERS = 1;
  static constexpr bool PAIRED = false;

  __device__ static int start(int nth, int e, int stretch) {
    return ROW * (ELEMENTS * nth + e) + STRETCH * stretch;
  }

  __device__ static void scatter(float* shared, int round, Thread me, const Accumulators& sums) {
    if (me.filter_run / 4 != round / 2) return;
#pragma unroll
    for (int which = 0; which < WARP_ELEMENTS; ++which) {
#pragma unroll
      for (int nth = 0; nth < PER_ROUND; ++nth) {
#pragma unroll
        for (int h = 0; h < 2; ++h) {
          const float* four = &sums[which][PER_ROUND * (round % 2) + nth][4 * h];
          const int index = start(nth, me.element(which), me.filter_run % 4) + me.tile_run + 4 * h;
          reinterpret_cast<float4*>(shared)[index] = {four[0], four[1], four[2], four[3]};
        }
      }
    }
  }

  __device__ static Gathered gather(const float* shared, int round, Thread me) {
    const int stretch = me.warp % 4;
    Gathered gathered;
#pragma unroll
    for (int o = 0; o < 2; ++o) {
      const int nth = me.warp / 4 + 2 * o;
      gathered.output[o] = {me.lane, 32 * (round % 2) + 16 * (round / 2) + 4 * stretch + nth};
#pragma unroll
      for (int e = 0; e < ELEMENTS; ++e) {
        gathered.elements[o][e] = shared[4 * start(nth, e, stretch) + me.lane];
      }
    }
    return gathered;
  }
};

FUSED_WINOGRAD_KERNEL(Base)
