// What NVRTC gives every kernel unasked, for a clang that has none of NVIDIA's headers.
#pragma clang system_header

#define __CUDACC__ 1
#define __CUDACC_RTC__ 1

#define __global__ __attribute__((global))
#define __device__ __attribute__((device))
#define __host__ __attribute__((host))
#define __shared__ __attribute__((shared))
#define __constant__ __attribute__((constant, used))  // Python may set a static one too
#define __managed__ __attribute__((device))
#define __grid_constant__ __attribute__((grid_constant))
#define __forceinline__ __inline__ __attribute__((always_inline))
#define __align__(bytes) __attribute__((aligned(bytes)))
#define __launch_bounds__(...) __attribute__((launch_bounds(__VA_ARGS__)))

// As under NVRTC, a function with no annotation can be called from a kernel.
#pragma clang force_cuda_host_device begin

// With no line of its own, a built-in's instructions are charged to the line that calls it.
#define WB_MEMBER __device__ __forceinline__ __attribute__((nodebug))
#define WB_FUNCTION static WB_MEMBER

using size_t = __SIZE_TYPE__;
using ptrdiff_t = __PTRDIFF_TYPE__;
using clock_t = long;
#define NULL __null

#define WB_VECTORS(name, T)                                                       \
  struct name##1 { T x; };                                                        \
  struct __align__(2 * sizeof(T)) name##2 { T x, y; };                            \
  struct name##3 { T x, y, z; };                                                  \
  struct __align__(sizeof(T) > 4 ? 16 : 4 * sizeof(T)) name##4 { T x, y, z, w; }; \
  WB_FUNCTION name##1 make_##name##1(T x) { return {x}; }                         \
  WB_FUNCTION name##2 make_##name##2(T x, T y) { return {x, y}; }                 \
  WB_FUNCTION name##3 make_##name##3(T x, T y, T z) { return {x, y, z}; }         \
  WB_FUNCTION name##4 make_##name##4(T x, T y, T z, T w) { return {x, y, z, w}; }

WB_VECTORS(char, signed char)
WB_VECTORS(uchar, unsigned char)
WB_VECTORS(short, short)
WB_VECTORS(ushort, unsigned short)
WB_VECTORS(int, int)
WB_VECTORS(uint, unsigned)
WB_VECTORS(long, long)
WB_VECTORS(ulong, unsigned long)
WB_VECTORS(longlong, long long)
WB_VECTORS(ulonglong, unsigned long long)
WB_VECTORS(float, float)
WB_VECTORS(double, double)

struct dim3 {
  unsigned x, y, z;
  WB_MEMBER constexpr dim3(unsigned x = 1, unsigned y = 1, unsigned z = 1) : x(x), y(y), z(z) {}
  WB_MEMBER constexpr dim3(uint3 v) : x(v.x), y(v.y), z(v.z) {}
  WB_MEMBER constexpr operator uint3() const { return {x, y, z}; }
};

// An object and no macro, so that a program may still call a variable of its own `blockDim`.
#define WB_AXIS(special, axis)                                                             \
  WB_FUNCTION unsigned read_##axis() { return __nvvm_read_ptx_sreg_##special##_##axis(); } \
  __declspec(property(get = read_##axis)) unsigned axis;
#define WB_COORDINATES(name, special)                      \
  extern const __device__ struct warpbook_##special {      \
    WB_AXIS(special, x)                                    \
    WB_AXIS(special, y)                                    \
    WB_AXIS(special, z)                                    \
    WB_MEMBER operator uint3() const { return {x, y, z}; } \
    WB_MEMBER operator dim3() const { return {x, y, z}; }  \
  } name;

WB_COORDINATES(threadIdx, tid)
WB_COORDINATES(blockIdx, ctaid)
WB_COORDINATES(blockDim, ntid)
WB_COORDINATES(gridDim, nctaid)
constexpr int warpSize = 32;

extern "C" __device__ int printf(const char* format, ...);
extern "C" __device__ void __assertfail(const char* condition, const char* file, unsigned line,
                                        const char* function, size_t character_bytes);
#define assert(condition) \
  ((condition) ? void() : __assertfail(#condition, __FILE__, __LINE__, __func__, 1))

WB_FUNCTION void* memcpy(void* to, const void* from, size_t n) {
  return __builtin_memcpy(to, from, n);
}
WB_FUNCTION void* memset(void* to, int byte, size_t n) { return __builtin_memset(to, byte, n); }
WB_MEMBER void* operator new(size_t, void* place) noexcept { return place; }

#include "prelude_maths.h"
#include "prelude_threads.h"
