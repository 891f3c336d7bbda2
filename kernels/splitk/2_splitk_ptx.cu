// Split-K again, with the loads, the multiply-adds and the final additions in inline PTX.
//
// The design comes from a kernel in AMD's assembly language. PTX likewise settles what the C
// version leaves to the compiler: a load is 16 bytes (.v4), and is skipped by a predicate, not a
// branch. "f" binds a float register, and "+f" one that is both read and written.
//
// x: (N, C, P)   w: (K, C)   y: (N, K, P)   block: (TEAM, splits)
#include "tile.cuh"

template <bool WIDE>
__device__ Quad load(const float* from, int count) {
  Quad quad = {};
  float* to = quad.values;
  if (WIDE) {
    asm("{\n"
        ".reg .pred inside;\n"
        "setp.gt.s32 inside, %5, 0;\n"
        "@inside ld.global.v4.f32 {%0, %1, %2, %3}, [%4];\n"
        "}"
        : "+f"(to[0]), "+f"(to[1]), "+f"(to[2]), "+f"(to[3])
        : "l"(__cvta_generic_to_global(from)), "r"(count));
  } else {
#pragma unroll
    for (int j = 0; j < QUAD; ++j) {
      asm("{\n"
          ".reg .pred inside;\n"
          "setp.gt.s32 inside, %2, %3;\n"
          "@inside ld.global.f32 %0, [%1];\n"
          "}"
          : "+f"(to[j])
          : "l"(__cvta_generic_to_global(from + j)), "r"(count), "r"(j));
    }
  }
  return quad;
}

__device__ void multiply_add(Quad& sums, float weight, const Quad& pixels) {
#pragma unroll
  for (int j = 0; j < QUAD; ++j) {
    // fused: the product is not rounded before it is added. .rn rounds the result to nearest.
    asm("fma.rn.f32 %0, %1, %2, %0;" : "+f"(sums.values[j]) : "f"(weight), "f"(pixels.values[j]));
  }
}

// "volatile" and "memory" keep the compiler from moving these two across the barrier between them.
__device__ void share(Quad* place, const Quad& mine) {
  const float* from = mine.values;
  asm volatile("st.shared.v4.f32 [%0], {%1, %2, %3, %4};"
               :
               : "r"(unsigned(__cvta_generic_to_shared(place))), "f"(from[0]), "f"(from[1]),
                 "f"(from[2]), "f"(from[3])
               : "memory");
}

__device__ void gather(Quad& total, const Quad* place) {
  float* to = total.values;
  asm volatile(
      "{\n"
      ".reg .f32 first, second, third, fourth;\n"
      "ld.shared.v4.f32 {first, second, third, fourth}, [%4];\n"
      "add.f32 %0, %0, first;\n"
      "add.f32 %1, %1, second;\n"
      "add.f32 %2, %2, third;\n"
      "add.f32 %3, %3, fourth;\n"
      "}"
      : "+f"(to[0]), "+f"(to[1]), "+f"(to[2]), "+f"(to[3])
      : "r"(unsigned(__cvta_generic_to_shared(place)))
      : "memory");
}

extern "C" __global__ void __launch_bounds__(MAX_THREADS, 1)
    splitk_ptx(const float* x, const float* w, float* y, int C, int P, int K) {
  convolve(x, w, y, C, P, K);
}
