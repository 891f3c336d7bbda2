// `lds64` with no conflict: each half of a warp reads 16 consecutive float2s.
#include "winograd/layouts/pairs.cuh"

struct Mended : PaddedPairs {
  __device__ static void scatter(float* shared, int round, Thread me, const Accumulators& sums) {
    scatter_pairs<Mended, Pairing::ADJACENT>(shared, round, me, sums);
  }

  // Column c holds the tiles from 4 * (c % 8) on. Columns 8 to 15 are of a filter 16 further on.
  __device__ static Gathered gather(const float* shared, int round, Thread me) {
    const Reader reader(round, me);
    const int p = me.lane / 16;
    const int column = me.lane % 16;
    const int filter = reader.filter - 16 * (me.lane / 16) + 16 * (column / 8);

    const float2* pairs = reinterpret_cast<const float2*>(shared) + 16 * p;
    const int tile = 4 * (column % 8) + 2 * p;
    Gathered gathered = {{{tile, filter}, {tile + 1, filter}}};
#pragma unroll
    for (int e = 0; e < ELEMENTS; ++e) {
      const float2 both = pairs[pair_index(round, reader.nth, e, reader.stretch, column)];
      gathered.elements[0][e] = both.x, gathered.elements[1][e] = both.y;
    }
    return gathered;
  }
};

FUSED_WINOGRAD_KERNEL(Mended)
