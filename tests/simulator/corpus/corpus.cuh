// Every kernel of the corpus has the same parameters. Each thread gets three integers and three
// reals, and reports any number of results with `out << value`.
//
// Integers must be the same on both devices, floats and doubles the same to rounding.
#pragma once

constexpr int THREADS = 192;  // in the whole grid
constexpr unsigned ALL = 0xffffffff;

#define KERNEL(name)                                                              \
  extern "C" __global__ void name(const long long* integers, const double* reals, \
                                  long long* exact, float* floats, double* doubles, int n)
#define BEGIN                   \
  const int id = thread_rank(); \
  Results out { exact + id, floats + id, doubles + id }

__device__ inline int thread_rank() {
  const int block = (blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
  const int thread = (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
  return block * blockDim.x * blockDim.y * blockDim.z + thread;
}

struct Results {
  long long* exact;
  float* floats;
  double* doubles;

  template <class Integer>
  __device__ Results& operator<<(Integer value) {
    return put(exact, static_cast<long long>(value));
  }
  __device__ Results& operator<<(float value) { return put(floats, value); }
  __device__ Results& operator<<(double value) { return put(doubles, value); }

  template <class T>
  __device__ Results& put(T*& next, T value) {
    *next = value;
    next += THREADS;
    return *this;
  }
};

// For results that IEEE 754 fixes to the last bit. It does not fix the bits of a NaN.
__device__ inline int bits(float x) { return x != x ? -1 : __float_as_int(x); }
__device__ inline long long bits(double x) { return x != x ? -1 : __double_as_longlong(x); }

// Scattered whole numbers from -3 to 4. Every type holds them, and their products' sums, exactly.
__device__ inline int small(unsigned i) { return int(i * i * 2654435761u >> 29) - 3; }
