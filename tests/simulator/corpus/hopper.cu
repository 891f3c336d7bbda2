// mbarrier, bulk copies, wgmma and stmatrix (sm_90a). The grid is one block, of which the first 128
// threads are a warpgroup. Every wait gives up in the end, so that no mistake can hang a GPU.
#include "corpus.cuh"

using Word = unsigned long long;
constexpr int WARPGROUP = 128;
constexpr long long PATIENCE = 200'000'000;  // clock cycles

__device__ unsigned address(const void* pointer) { return __cvta_generic_to_shared(pointer); }
__device__ void fence_proxy() { asm volatile("fence.proxy.async.shared::cta;" ::: "memory"); }

__device__ void start(Word& barrier, int arrivals) {
  if (threadIdx.x == 0) {
    asm volatile("mbarrier.init.shared::cta.b64 [%0], %1;" ::"r"(address(&barrier)), "r"(arrivals)
                 : "memory");
    fence_proxy();
  }
  __syncthreads();
}

__device__ Word arrive(Word& barrier, int count) {
  Word token;
  asm volatile("mbarrier.arrive.shared::cta.b64 %0, [%1], %2;"
               : "=l"(token)
               : "r"(address(&barrier)), "r"(count)
               : "memory");
  return token;
}

#define ASK(instruction, kind, phase)                                  \
  int ended;                                                           \
  asm volatile("{ .reg .pred p; " instruction                          \
               ".shared::cta.b64 p, [%1], %2; selp.b32 %0, 1, 0, p; }" \
               : "=r"(ended)                                           \
               : "r"(address(&barrier)), kind(phase)                   \
               : "memory");                                            \
  return ended

__device__ bool test_token(Word& barrier, Word token) { ASK("mbarrier.test_wait", "l", token); }
__device__ bool test_parity(Word& barrier, int odd) { ASK("mbarrier.test_wait.parity", "r", odd); }
__device__ bool try_parity(Word& barrier, int odd) { ASK("mbarrier.try_wait.parity", "r", odd); }

template <class Question>
__device__ bool patiently(Question has_ended) {
  for (const long long began = clock64(); clock64() - began < PATIENCE;) {
    if (has_ended()) return true;
  }
  return false;
}

// Each phase hands a value to the mirror thread, in alternate halves of `values`.
KERNEL(mbarrier_phases) {
  BEGIN;
  __shared__ Word barrier;
  __shared__ int values[2][THREADS];
  start(barrier, 2 * THREADS);
  out << test_parity(barrier, 0) << test_parity(barrier, 1);
  __syncthreads();
  for (int phase = 0; phase < 3; ++phase) {
    values[phase % 2][id] = id * (phase + 1);
    const Word token = arrive(barrier, 2);
    const bool ended = patiently([&] { return test_token(barrier, token); });
    out << ended << (ended ? values[phase % 2][THREADS - 1 - id] : -1);
  }
}

// Each phase brings a row of `integers` in two copies, the second half first.
KERNEL(bulk_copies) {
  BEGIN;
  constexpr int HALF = THREADS / 2, HALF_BYTES = HALF * sizeof(long long);
  __shared__ alignas(128) long long row[THREADS];
  __shared__ Word barrier;
  start(barrier, 1);
  for (int phase = 0; phase < 3; ++phase) {
    if (id == 0) {
      asm volatile(
          "mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(address(&barrier)),
          "r"(2 * HALF_BYTES)
          : "memory");
      for (int half = 0; half < 2; ++half) {
        const long long* from = integers + phase * THREADS + (1 - half) * HALF;
        asm volatile(
            "cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1], %2, "
            "[%3];" ::"r"(address(row + half * HALF)),
            "l"(__cvta_generic_to_global(from)), "r"(HALF_BYTES), "r"(address(&barrier))
            : "memory");
      }
    }
    const bool ended = patiently([&] { return try_parity(barrier, phase % 2); });
    out << ended << (ended ? row[id] : -1);
    fence_proxy();
    if (!__syncthreads_and(ended)) return;
  }
}

KERNEL(mbarrier_after_copies) {
  BEGIN;
  __shared__ long long row[THREADS];
  __shared__ Word barrier;
  start(barrier, THREADS);
  asm volatile("cp.async.ca.shared.global [%0], [%1], 8;" ::"r"(address(row + id)),
               "l"(integers + id)
               : "memory");
  asm volatile("cp.async.mbarrier.arrive.noinc.shared.b64 [%0];" ::"r"(address(&barrier))
               : "memory");
  const bool ended = patiently([&] { return try_parity(barrier, 0); });
  out << ended << (ended ? row[THREADS - 1 - id] : -1);
}

constexpr int TILE_WORDS = 4096;

// Fills 16 KB with what `word` makes of each index, and returns their descriptor's address field.
template <class Maker>
__device__ Word fill(unsigned* tile, Maker word) {
  __syncthreads();  // the last products have been waited for
#pragma unroll 1
  for (int i = threadIdx.x; i < TILE_WORDS; i += THREADS) tile[i] = word(i);
  fence_proxy();
  __syncthreads();
  return address(tile) / 16 % (1 << 14);
}

#define PAIR(type)                                                 \
  [](int i) {                                                      \
    unsigned pair;                                                 \
    asm("cvt.rn." type "x2.f32 %0, %1, %2;"                        \
        : "=r"(pair)                                               \
        : "f"(float(small(2 * i + 1))), "f"(float(small(2 * i)))); \
    return pair;                                                   \
  }

// `swizzle` is 0 for none, and 1, 2 and 3 for lines of 128, 64 and 32 bytes.
__device__ Word describe(Word tile, Word offset, Word leading, Word stride, Word swizzle) {
  return (tile + offset / 16) | leading / 16 << 16 | stride / 16 << 32 | swizzle << 62;
}

// One whole product into four registers. %4 and %5 are descriptors, and %6 to %9 a fragment of A.
#define WGMMA(form, kind, d, a, b, operands)                                         \
  asm volatile(                                                                      \
      "{ .reg .pred add, replace; setp.eq.u32 add, 0, 0; setp.ne.u32 replace, 0, 0;" \
      "wgmma.fence.sync.aligned;"                                                    \
      "wgmma.mma_async.sync.aligned." form " {%0, %1, %2, %3}, " operands            \
      ";"                                                                            \
      "wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0; }"          \
      : "+" kind(d[0]), "+" kind(d[1]), "+" kind(d[2]), "+" kind(d[3])               \
      : "l"(a), "l"(b), "r"(held[0]), "r"(held[1]), "r"(held[2]), "r"(held[3])       \
      : "memory");                                                                   \
  out << int(d[0]) << int(d[1]) << int(d[2]) << int(d[3])

KERNEL(wgmma_swizzles) {
  BEGIN;
  __shared__ alignas(1024) unsigned words[TILE_WORDS];
  const Word tile = fill(words, PAIR("f16"));
  if (id >= WARPGROUP) return;
  const unsigned held[4] = {};
  float d[4] = {};
  WGMMA("m64n8k16.f32.f16.f16", "f", d, describe(tile, 0, 2048, 128, 0),
        describe(tile, 8192 + 48, 512, 128, 0), "%4, %5, replace, 1, 1, 0, 0");
#pragma unroll
  for (int swizzle = 1; swizzle < 4; ++swizzle) {
    const int pitch = 256 >> swizzle;
    WGMMA("m64n8k16.f32.f16.f16", "f", d, describe(tile, pitch - 32, 16, 8 * pitch, swizzle),
          describe(tile, 8192, 16, 8 * pitch, swizzle), "%4, %5, replace, 1, 1, 0, 0");
  }
}

KERNEL(wgmma_types) {
  BEGIN;
  __shared__ alignas(1024) unsigned words[TILE_WORDS];
  const Word tile = fill(words, PAIR("f16"));
  const Word a = describe(tile, 0, 2048, 128, 0), b = describe(tile, 8192, 512, 128, 0);
  const auto halves = PAIR("f16");
  const unsigned held[4] = {halves(4 * id), halves(4 * id + 1), halves(4 * id + 2),
                            halves(4 * id + 3)};
  float d[4] = {1, 2, 3, 4};
  int whole[4] = {1, 2, 3, 4};
  unsigned pairs[4] = {};
  if (id < WARPGROUP) {
    WGMMA("m64n8k16.f32.f16.f16", "f", d, a, b, "%4, %5, add, -1, 1, 0, 0");
    WGMMA("m64n8k16.f32.f16.f16", "f", d, a, b, "{%6, %7, %8, %9}, %5, replace, 1, 1, 0");
    WGMMA("m64n16k16.f16.f16.f16", "r", pairs, a, b, "%4, %5, replace, 1, 1, 0, 0");
  }
  fill(words, PAIR("bf16"));
  if (id < WARPGROUP) {
    WGMMA("m64n8k16.f32.bf16.bf16", "f", d, a, b, "%4, %5, replace, 1, 1, 0, 0");
  }
  fill(words, [](int i) { return __float_as_uint(small(i)); });
  if (id < WARPGROUP) {
    WGMMA("m64n8k8.f32.tf32.tf32", "f", d, a, b, "%4, %5, replace, 1, 1");
  }
  fill(words, [](int i) {
    unsigned bytes = 0;
    for (int j = 0; j < 4; ++j) bytes |= (small(4 * i + j) & 255u) << 8 * j;
    return bytes;
  });
  if (id < WARPGROUP) {
    WGMMA("m64n8k32.s32.s8.u8", "r", whole, a, b, "%4, %5, add");
  }
}

// Adding three quarters of the last place changes nothing, where rounding to nearest would.
KERNEL(wgmma_truncates) {
  BEGIN;
  __shared__ alignas(1024) unsigned words[TILE_WORDS];
  const Word tile = fill(words, [](int i) { return __float_as_uint(1); });
  if (id >= WARPGROUP) return;
  const unsigned held[4] = {id % 4 ? 0 : __float_as_uint(0.75f)};
  float d[4] = {1 << 23, 1 << 23, 1 << 23, 1 << 23};
  WGMMA("m64n8k8.f32.tf32.tf32", "f", d, tile, describe(tile, 0, 512, 128, 0),
        "{%6, %7, %8, %9}, %5, add, 1, 1");
}

KERNEL(matrix_stores) {
  BEGIN;
  __shared__ uint4 rows[THREADS];
  const unsigned row = address(rows + (id ^ 5)), x = 0x10001 * 8 * id + 0x10000;
  asm volatile("stmatrix.sync.aligned.m8n8.x4.shared.b16 [%0], {%1, %2, %3, %4};" ::"r"(row),
               "r"(x), "r"(x + 0x20002), "r"(x + 0x40004), "r"(x + 0x60006)
               : "memory");
  __syncwarp();
  out << rows[id].x << rows[id].y << rows[id].z << rows[id].w;
  __syncwarp();
  asm volatile("stmatrix.sync.aligned.m8n8.x1.trans.shared.b16 [%0], {%1};" ::"r"(row), "r"(x)
               : "memory");
  __syncwarp();
  out << rows[id].x << rows[id].y << rows[id].z << rows[id].w;
}

KERNEL(election) {
  BEGIN;
  int leader, is_leader;
  asm volatile("{ .reg .pred p; elect.sync %0|p, 0xffffffff; selp.b32 %1, 1, 0, p; }"
               : "=r"(leader), "=r"(is_leader));
  out << (is_leader ? leader : -1);
}
