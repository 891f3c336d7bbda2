"""Write the kernel for y = w @ x and this matrix alone. A thread computes all rows of one pixel.

w: (K, C)   x: (C, P)   y: (K, P)   block: 32   grid: P / 32, rounded up
"""

import numpy as np

OPENING = """
extern "C" __global__ void generated(const float* x, float* y, int P) {
  const int pixel = blockIdx.x * blockDim.x + threadIdx.x;
  if (pixel >= P) return;
"""


def generate(w: np.ndarray) -> str:
    lines = [OPENING]
    # Your code: add the lines of the kernel's body, with no load twice and no work for a zero.
    lines.append("}")
    return "\n".join(lines)
