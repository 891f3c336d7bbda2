// A correct pipeline, which test_asynchronous.py breaks in one place at a time. A warp copies B,
// and a warpgroup multiplies it by an A of ones. Comments name the lines for the test.
#include "tuned/hopper.cuh"

constexpr int TURNS = 3;

extern "C" __global__ void pipeline(const uint4* in, float* out) {
  __shared__ uint4 a[2][64], b[2][8];
  __shared__ Barrier filled, emptied;
  Product<8> product;
  const unsigned ONES = 0x3c003c00, t = threadIdx.x;
  if (t < WARPGROUP) a[t / 64][t % 64] = {ONES, ONES, ONES, ONES};  // store
  if (t == 0) filled.init(1), emptied.init(WARPGROUP);
  fence_shared();
  __syncthreads();

  if (t == WARPGROUP) {
    for (int turn = 0; turn < TURNS; ++turn) {
      if (turn > 0) emptied.wait(turn - 1);       // reuse
      filled.arrive_and_expect(sizeof(b));        // expect
      copy_bulk(b, in + 16 * turn, 256, filled);  // copy
    }
  }
  if (t >= WARPGROUP) return;

  for (int turn = 0; turn < TURNS; ++turn) {
    float sums[4];
    filled.wait(turn);                                                                // wait
    product.multiply(Descriptor::planar(a, 1024), Descriptor::planar(b, 128), true);  // multiply
    product.commit();
    product.finish(sums);                 // finish
    emptied.arrive();                     // arrive
    out[turn * WARPGROUP + t] = sums[0];  // use
  }
}
