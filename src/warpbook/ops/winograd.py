"""Launch geometry of the fused Winograd convolution, in each of its output layouts."""

from collections.abc import Callable

from warpbook.ops.call import check_size
from warpbook.ops.plan import ConvShape, Plan, ceil_div
from warpbook.runtime.base import Array
from warpbook.runtime.kernel import Kernel
from warpbook.runtime.module import own_kernel

PAPER_LAYOUTS = ("base", "sts64", "sts64_compact", "lds64")
LAYOUTS = (*PAPER_LAYOUTS, "base_local")

# As in kernels/winograd/blocking.cuh.
THREADS = 256
BLOCK_TILES = BLOCK_IMAGES = 32
BLOCK_FILTERS = 64
STEP_CHANNELS = 8


def count_tiles(shape: ConvShape) -> int:
    return shape.n * ceil_div(shape.h, 2) * ceil_div(shape.w, 2)


def fused_kernel(layout: str, data_format: str = "CHWN") -> Kernel:
    return own_kernel(f"winograd/layouts/{layout}.cu", "winograd_fused", FORMAT=data_format)


def plan_winograd(shape: ConvShape, data_format: str, layout: str = "sts64") -> Plan:
    shared_bytes = (64 if layout == "sts64_compact" else 48) * 1024
    fused = fused_kernel(layout, data_format)
    return plan_fused(shape, data_format, fused, shared_bytes)._replace(name=layout)


def plan_fused(
    shape: ConvShape, data_format: str, fused: Callable[..., None], shared_bytes: int
) -> Plan:
    """The filter transform and then `fused`: any kernel made from kernels/winograd/fused.cuh."""
    filter_blocks = ceil_div(shape.k, BLOCK_FILTERS)
    channels = ceil_div(shape.c, STEP_CHANNELS) * STEP_CHANNELS
    filters = filter_blocks * BLOCK_FILTERS
    check_size("w, once padded and transformed,", (channels, 4, 4, filters))
    blocks = ceil_div(count_tiles(shape), BLOCK_TILES) * filter_blocks
    transform = own_kernel("winograd/filter_transform.cu", "winograd_filters", FORMAT=data_format)

    def run(x: Array, w: Array, y: Array, workspace: Array) -> None:
        u = workspace.view("float32")
        transform(ceil_div(channels * filters, THREADS), THREADS, (w, u, shape.c, shape.k))
        fused(blocks, THREADS, (x, u, y, *shape), shared_bytes)

    return Plan("fused", channels * 16 * filters * 4, run)
