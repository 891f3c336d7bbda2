#pragma once
#define __CUDA_BF16_H__
#include "cuda_fp16.h"

WB_FLOAT_16(__nv_bfloat16, __nv_bfloat162, bfloat16, __bf16)
using nv_bfloat16 = __nv_bfloat16;
using nv_bfloat162 = __nv_bfloat162;
