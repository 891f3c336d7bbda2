#pragma once
#define __CUDA_FP16_H__
#include "sixteen_bits.h"

WB_FLOAT_16(__half, __half2, half, _Float16)
using half = __half;
using half2 = __half2;

WB_FUNCTION __half atomicAdd(__half* address, __half a) {
  return __atomic_fetch_add(&address->value, a.value, __ATOMIC_RELAXED);
}
