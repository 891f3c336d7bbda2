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
    filters, channels = w.shape
    for c in range(channels):
        if w[:, c].any():
            lines.append(f"  const float x{c} = x[{c} * P + pixel];")

    for k in range(filters):
        lines.append(f"  float sum{k} = 0;")
        for c in range(channels):
            if w[k, c] != 0:
                weight = f"{w[k, c]:.8e}f"  # nine digits give back any float32 exactly
                lines.append(f"  sum{k} += {weight} * x{c};")
        lines.append(f"  y[{k} * P + pixel] = sum{k};")
    lines.append("}")
    return "\n".join(lines)
