// What the paper's three layouts share: every lane stores, 8 bytes at a time.
//
// In a round, a thread stores two of its filters, which `nth` counts. Each run of four tiles goes
// as two pairs, p = 0 and 1. A stretch is 64 words: the 32 tiles of two filters. A reading thread
// collects two neighbouring tiles of one filter, so its global stores are 8 bytes wide as well.
#pragma once
#include "../fused.cuh"

constexpr int PER_ROUND = 2;
constexpr int SLOTS = PER_ROUND;  // an older name, which a layout of yours may use

// Which tiles of a run of four make up pair p.
enum class Pairing { ALTERNATE /* p and p + 2 */, ADJACENT /* 2p and 2p + 1 */ };

// Layout::pair_index(round, nth, e, stretch, column) is where pair 0 goes, counted in float2s. The
// 16 columns are 8 runs of tiles for each of two filters; pair 1 follows 16 float2s later.
template <class Layout, Pairing PAIRING>
__device__ inline void scatter_pairs(float* shared, int round, Thread me,
                                     const Accumulators& sums) {
#pragma unroll
  for (int which = 0; which < WARP_ELEMENTS; ++which) {
#pragma unroll
    for (int nth = 0; nth < PER_ROUND; ++nth) {
#pragma unroll
      for (int h = 0; h < 2; ++h) {
        const float* four = &sums[which][PER_ROUND * round + nth][4 * h];
        const int column = 8 * (me.filter_run / 4) + me.tile_run + 4 * h;
        float2* pairs =
            reinterpret_cast<float2*>(shared) +
            Layout::pair_index(round, nth, me.element(which), me.filter_run % 4, column);
#pragma unroll
        for (int p = 0; p < 2; ++p) {
          pairs[16 * p] = PAIRING == Pairing::ALTERNATE ? float2{four[p], four[p + 2]}
                                                        : float2{four[2 * p], four[2 * p + 1]};
        }
      }
    }
  }
}

// A reading warp takes one stretch of the nth filters, and each half of it one of the two there.
struct Reader {
  int nth, stretch, filter;

  __device__ Reader(int round, Thread me)
      : nth(me.warp / 4),
        stretch(me.warp % 4),
        filter(32 * (round / 2) + 2 * (round % 2) + nth + 4 * stretch + 16 * (me.lane / 16)) {}

  int slot = nth, group = stretch;  // older names
};

// With alternate pairs, word l of pair 0 and of pair 1 are tiles 2 * (l % 16) and the next, so
// two conflict-free 4-byte reads collect them.
template <class Layout>
__device__ inline Gathered gather_words(const float* shared, int round, Thread me) {
  const Reader reader(round, me);
  Gathered gathered;
#pragma unroll
  for (int p = 0; p < 2; ++p) {
    gathered.output[p] = {2 * (me.lane % 16) + p, reader.filter};
#pragma unroll
    for (int e = 0; e < ELEMENTS; ++e) {
      const int pair =
          Layout::pair_index(round, reader.nth, e, reader.stretch, me.lane / 2) + 16 * p;
      gathered.elements[p][e] = shared[2 * pair + me.lane % 2];
    }
  }
  return gathered;
}

// The padded arrangement of `sts64` and `lds64`. Sizes are in float2s.
struct PaddedPairs {
  static constexpr int STRETCH = 2 * 16 + 2;   // padded, to start each 4 banks after the last
  static constexpr int ROW = 4 * STRETCH + 2;  // one element of each lane's nth filter

  static constexpr int BYTES = PER_ROUND * ELEMENTS * ROW * sizeof(float2);
  static constexpr int BUFFERS = 1;
  static constexpr bool PAIRED = true;

  __device__ static int pair_index(int round, int nth, int e, int stretch, int column) {
    return ROW * (ELEMENTS * nth + e) + STRETCH * stretch + column;
  }

  static constexpr int GROUP = STRETCH;  // an older name
};
