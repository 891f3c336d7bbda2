// The instructions that only Hopper (sm_90a) has: bulk copies and warpgroup matrix products.
#pragma once
#include "common/async_copy.cuh"

constexpr int WARPGROUP = 128;  // four warps, which issue a wgmma together

// A barrier in shared memory that counts both arrivals and copied bytes. Once it has had all of
// them it opens, and starts again for its next use.
struct Barrier {
  unsigned long long state;

  __device__ void init(int arrivals) {
    asm volatile("mbarrier.init.shared::cta.b64 [%0], %1;" ::"r"(shared_address(this)),
                 "r"(arrivals)
                 : "memory");
  }
  __device__ void arrive() {
    asm volatile("mbarrier.arrive.shared::cta.b64 _, [%0];" ::"r"(shared_address(this)) : "memory");
  }
  __device__ void arrive_and_expect(int bytes) {
    asm volatile(
        "mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(shared_address(this)),
        "r"(bytes)
        : "memory");
  }
  // Waits until the barrier has opened for use number `use`, counted from 0.
  __device__ void wait(int use) {
    asm volatile(
        "{ .reg .pred open;\n"
        "again: mbarrier.try_wait.parity.shared::cta.b64 open, [%0], %1;\n"
        "@!open bra again; }" ::"r"(shared_address(this)),
        "r"(use & 1)
        : "memory");
  }
};

// Has the copy engine (TMA) move a run of bytes to shared memory, and count them on `barrier`.
__device__ __forceinline__ void copy_bulk(void* to, const void* from, int bytes, Barrier& barrier) {
  asm volatile(
      "cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1], %2, [%3];" ::
          "r"(shared_address(to)),
      "l"(__cvta_generic_to_global(from)), "r"(bytes), "r"(shared_address(&barrier))
      : "memory");
}

// Puts this thread's ordinary accesses to shared memory before later ones by wgmma or a bulk copy.
__device__ __forceinline__ void fence_shared() {
  asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
}

// Barrier number `name` of the block's 16, for THREADS threads. Those that only signal go on.
template <int THREADS>
__device__ __forceinline__ void sync_at(int name) {
  asm volatile("bar.sync %0, %1;" ::"r"(name), "n"(THREADS) : "memory");
}
template <int THREADS>
__device__ __forceinline__ void signal_at(int name) {
  asm volatile("bar.arrive %0, %1;" ::"r"(name), "n"(THREADS) : "memory");
}

// A warpgroup sets its number of registers for each thread. What one gives up, another can take.
template <int REGISTERS>
__device__ __forceinline__ void give_up_registers() {
  asm volatile("setmaxnreg.dec.sync.aligned.u32 %0;" ::"n"(REGISTERS));
}
template <int REGISTERS>
__device__ __forceinline__ void take_registers() {
  asm volatile("setmaxnreg.inc.sync.aligned.u32 %0;" ::"n"(REGISTERS));
}

// Tells wgmma where an operand lies in shared memory. Channels run along its rows.
struct Descriptor {
  unsigned low, high;

  // Rows of 128 bytes, their 16-byte vectors swizzled, in groups of 8 that are `group_bytes` apart.
  __device__ static Descriptor swizzled(const void* start, int group_bytes) {
    constexpr unsigned SWIZZLE_128 = 1u << 30;
    return {address_field(start), group_bytes / 16 | SWIZZLE_128};
  }
  // Rows of 16 bytes, one after another. The next 8 channels are in a plane `plane_bytes` further.
  __device__ static Descriptor planar(const void* start, unsigned plane_bytes) {
    constexpr unsigned GROUP_BYTES = 8 * 16;
    return {address_field(start) | plane_bytes / 16 << 16, GROUP_BYTES / 16};
  }
  __device__ Descriptor operator+(int bytes) const { return {low + bytes / 16, high}; }
  // Joined by an instruction, or the compiler would do all the additions above in 64 bits.
  __device__ unsigned long long bits() const {
    unsigned long long both;
    asm("mov.b64 %0, {%1, %2};" : "=l"(both) : "r"(low), "r"(high));
    return both;
  }

 private:
  __device__ static unsigned address_field(const void* start) {
    return shared_address(start) / 16 % (1 << 14);
  }
};

// The text "d100,d101,...", COUNT names long, spelt out while compiling from its end backwards.
constexpr int FIRST_NAME = 100;  // so that every name has three digits
constexpr char digit(int index, int unit) { return '0' + (FIRST_NAME + index) / unit % 10; }

template <int COUNT, char... TEXT>
struct RegisterNames : RegisterNames<COUNT - 1, ',', 'd', digit(COUNT - 1, 100),
                                     digit(COUNT - 1, 10), digit(COUNT - 1, 1), TEXT...> {};

template <char COMMA, char... TEXT>
struct RegisterNames<0, COMMA, TEXT...> {
  static constexpr char text[] = {TEXT..., '\0'};
};

// A (64, N) float32 product, spread over a warpgroup's registers. Warp w has 16 rows from 16 w. As
// in mma, a lane has a 2x2 corner of each piece of 8 columns: four registers for each piece, in
// turn.
//
// wgmma lists all N / 2 registers, and an asm statement cannot have a varying number of operands.
// So the registers are declared in PTX, by name, and a kernel may have only one Product.
template <int N>
struct Product {
  static_assert(N % 8 == 0 && N <= 256, "wgmma takes a multiple of 8 columns, up to 256");
  static constexpr int REGISTERS = N / 2;

  __device__ __forceinline__ Product() {
    asm volatile(".reg .f32 d<%0>;" ::"n"(FIRST_NAME + REGISTERS));
  }

  // Starts: product = a (64, 16) * b (N, 16)^T, added to what is there unless `first`.
  __device__ __forceinline__ void multiply(Descriptor a, Descriptor b, bool first) {
    if (first) asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
    asm volatile(
        "{ .reg .pred add; setp.eq.u32 add, %4, 0;\n"
        "wgmma.mma_async.sync.aligned.m64n%0k16.f32.f16.f16 {%1}, %2, %3, add, 1, 1, 0, 0; }" ::"n"(
            N),
        "C"(RegisterNames<REGISTERS>::text), "l"(a.bits()), "l"(b.bits()), "r"(int(first))
        : "memory");
  }

  // The same with `a` in registers, as mma has it, and never the first of a series.
  __device__ __forceinline__ void multiply(const unsigned (&a)[4], Descriptor b) {
    asm volatile(
        "wgmma.mma_async.sync.aligned.m64n%0k16.f32.f16.f16 {%1}, {%2, %3, %4, %5}, %6, 1, 1, 1, "
        "0;" ::"n"(N),
        "C"(RegisterNames<REGISTERS>::text), "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]),
        "l"(b.bits())
        : "memory");
  }

  // Closes the series of multiply() calls.
  __device__ __forceinline__ void commit() {
    asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory");
  }

  // Waits for the series, and hands over its result.
  __device__ __forceinline__ void finish(float (&values)[REGISTERS]) {
    asm volatile("wgmma.wait_group.sync.aligned 0;" ::: "memory");
    read<0>(values);
  }

 private:
  template <int INDEX>
  __device__ __forceinline__ void read(float (&values)[REGISTERS]) {
    asm volatile("mov.f32 %0, d%1;" : "=f"(values[INDEX]) : "n"(FIRST_NAME + INDEX));
    if constexpr (INDEX + 1 < REGISTERS) read<INDEX + 1>(values);
  }
};
