// `sts64` without its padding: each stretch is rotated, which spreads the stretches over the banks
// just as well. Two rounds then fit in 64 KB, so a round needs one barrier and not two.
#include "pairs.cuh"

struct Sts64Compact {
  // Sizes in float2s.
  static constexpr int STRETCH = 2 * 16;
  static constexpr int ROW = 4 * STRETCH;  // one element of each lane's nth filter
  static constexpr int BUFFER = PER_ROUND * ELEMENTS * ROW;

  static constexpr int BUFFERS = 2;
  static constexpr int BYTES = BUFFERS * BUFFER * sizeof(float2);
  static constexpr bool PAIRED = true;

  __device__ static int pair_index(int round, int nth, int e, int stretch, int column) {
    const int rotated = (column + 2 * stretch) % 16;
    return BUFFER * (round % BUFFERS) + ROW * (ELEMENTS * nth + e) + STRETCH * stretch + rotated;
  }

  __device__ static void scatter(float* shared, int round, Thread me, const Accumulators& sums) {
    scatter_pairs<Sts64Compact, Pairing::ALTERNATE>(shared, round, me, sums);
  }

  __device__ static Gathered gather(const float* shared, int round, Thread me) {
    return gather_words<Sts64Compact>(shared, round, me);
  }
};

FUSED_WINOGRAD_KERNEL(Sts64Compact)
