"""Launch geometry of the simple Winograd kernels, which lead from the definition to the paper's."""

from warpbook.ops.plan import ConvShape, Plan, ceil_div
from warpbook.ops.winograd import count_tiles
from warpbook.runtime.base import Array
from warpbook.runtime.module import own_kernel

_THREADS = 256
SIDE = 16  # as in three_pass.cu and fused_simple.cu


def product_blocks(shape: ConvShape) -> int:
    return ceil_div(count_tiles(shape), SIDE) * ceil_div(shape.k, SIDE)


def plan_per_tile(shape: ConvShape, data_format: str) -> Plan:
    kernel = own_kernel("winograd/per_tile.cu", "conv3x3_per_tile", FORMAT=data_format)
    blocks = ceil_div(shape.k * count_tiles(shape), _THREADS)

    def run(x: Array, w: Array, y: Array, workspace: Array) -> None:
        kernel(blocks, _THREADS, (x, w, y, *shape))

    return Plan("per_tile", 0, run)


def plan_three_pass(shape: ConvShape, data_format: str) -> Plan:
    transform, multiply, untransform = (
        own_kernel("winograd/three_pass.cu", name, FORMAT=data_format)
        for name in ("transform", "multiply", "untransform")
    )
    c, k, tiles = shape.c, shape.k, count_tiles(shape)
    u_end = 16 * c * k
    v_end = u_end + 16 * c * tiles
    m_end = v_end + 16 * k * tiles

    def run(x: Array, w: Array, y: Array, workspace: Array) -> None:
        floats = workspace.view("float32")
        u, v, m = floats[:u_end], floats[u_end:v_end], floats[v_end:m_end]
        transform(ceil_div(c * max(k, tiles), _THREADS), _THREADS, (x, w, u, v, *shape))
        multiply((product_blocks(shape), 16), (SIDE, SIDE), (u, v, m, c, k, tiles))
        untransform(ceil_div(k * tiles, _THREADS), _THREADS, (m, y, *shape))

    return Plan("three_pass", 4 * m_end, run)


def plan_fused_simple(shape: ConvShape, data_format: str) -> Plan:
    kernel = own_kernel("winograd/fused_simple.cu", "conv3x3_fused_simple", FORMAT=data_format)

    def run(x: Array, w: Array, y: Array, workspace: Array) -> None:
        kernel(product_blocks(shape), (SIDE, SIDE), (x, w, y, *shape))

    return Plan("fused_simple", 0, run)


RUNGS = {
    "per_tile": plan_per_tile,
    "three_pass": plan_three_pass,
    "fused_simple": plan_fused_simple,
}
