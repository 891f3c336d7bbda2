// `sts64` with adjacent tiles paired, so that one 8-byte read replaces two 4-byte ones.
//
// Lanes 0-7 read pair 0 and lanes 8-15 pair 1, which lies 32 words on and so in the same banks.
// Where a GPU serves an 8-byte load 16 consecutive lanes at a time, that is a two-way conflict.
#include "pairs.cuh"

struct Lds64 : PaddedPairs {
  __device__ static void scatter(float* shared, int round, Thread me, const Accumulators& sums) {
    scatter_pairs<Lds64, Pairing::ADJACENT>(shared, round, me, sums);
  }

  __device__ static Gathered gather(const float* shared, int round, Thread me) {
    const Reader reader(round, me);
    const int four_tiles = me.lane % 8, p = me.lane / 8 % 2;
    const int column = 8 * (me.lane / 16) + four_tiles;
    Gathered gathered;
    gathered.output[0] = {4 * four_tiles + 2 * p, reader.filter};
    gathered.output[1] = {4 * four_tiles + 2 * p + 1, reader.filter};
#pragma unroll
    for (int e = 0; e < ELEMENTS; ++e) {
      const int index = pair_index(round, reader.nth, e, reader.stretch, column) + 16 * p;
      const float2 pair = reinterpret_cast<const float2*>(shared)[index];
      gathered.elements[0][e] = pair.x;
      gathered.elements[1][e] = pair.y;
    }
    return gathered;
  }
};

FUSED_WINOGRAD_KERNEL(Lds64)
