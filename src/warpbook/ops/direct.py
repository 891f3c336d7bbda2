"""Launch geometry of the direct 3×3 convolution."""

import math

from warpbook.ops.plan import ConvShape, Plan, ceil_div
from warpbook.runtime.base import Array
from warpbook.runtime.module import own_kernel

_THREADS = 256


def plan_direct(shape: ConvShape, data_format: str) -> Plan:
    kernel = own_kernel("winograd/direct.cu", "conv3x3_direct", FORMAT=data_format)
    blocks = ceil_div(math.prod(shape.output_shape(data_format)), _THREADS)

    def run(x: Array, w: Array, y: Array, workspace: Array) -> None:
        kernel(blocks, _THREADS, (x, w, y, *shape))

    return Plan("direct", 0, run)
