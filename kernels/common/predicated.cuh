// Loads and stores under a condition, sure to be one predicated instruction and never a branch.
#pragma once

// 1 or 4 floats that no kernel is writing. For 4, L2 fetches the whole line, for loads to come.
template <int FLOATS>
__device__ __forceinline__ void load_if(bool wanted, float* to, const float* from) {
  if constexpr (FLOATS == 4) {
    asm volatile(
        "{ .reg .pred p; setp.ne.u32 p, %5, 0;\n"
        "@p ld.global.nc.L2::128B.v4.f32 {%0, %1, %2, %3}, [%4]; }"
        : "+f"(to[0]), "+f"(to[1]), "+f"(to[2]), "+f"(to[3])
        : "l"(from), "r"(int(wanted)));
  } else {
    asm volatile("{ .reg .pred p; setp.ne.u32 p, %2, 0; @p ld.global.nc.f32 %0, [%1]; }"
                 : "+f"(*to)
                 : "l"(from), "r"(int(wanted)));
  }
}

// 1 or 2 floats that this SM will not read again.
__device__ __forceinline__ void store_if(bool wanted, float* to, float value) {
  asm volatile(
      "{ .reg .pred p; setp.ne.u32 p, %0, 0; @p st.global.L1::no_allocate.f32 [%1], %2; }" ::"r"(
          int(wanted)),
      "l"(to), "f"(value));
}

__device__ __forceinline__ void store_if(bool wanted, float* to, float first, float second) {
  asm volatile(
      "{ .reg .pred p; setp.ne.u32 p, %0, 0; @p st.global.L1::no_allocate.v2.f32 [%1], {%2, %3}; "
      "}" ::"r"(int(wanted)),
      "l"(to), "f"(first), "f"(second));
}
