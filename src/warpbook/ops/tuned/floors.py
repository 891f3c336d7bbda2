"""The least that each tuned convolution must move and compute, which bounds its time from below."""

import math
from typing import NamedTuple

from warpbook.ops.plan import ConvShape, ceil_div
from warpbook.ops.tuned import direct, fused, winograd

PRODUCTS = 3  # fp16 products for each float32 one


class Demand(NamedTuple):
    bytes: int  # read plus written, as if no cache kept anything from one pass to the next
    tensor_flops: int


def _array_bytes(shape: ConvShape) -> int:
    arrays = (shape.input_shape("NCHW"), shape.filter_shape("NCHW"), shape.output_shape("NCHW"))
    return winograd.FLOAT * sum(map(math.prod, arrays))


def direct_demand(shape: ConvShape) -> Demand:
    moved = _array_bytes(shape) + 2 * direct.workspace_bytes(shape)
    return Demand(moved, PRODUCTS * 2 * 9 * math.prod(shape))


def winograd_demand(shape: ConvShape) -> Demand:
    sizes = winograd.Sizes.of(shape)
    products = winograd.POSITIONS * sizes.tiles * shape.c * shape.k
    return Demand(_array_bytes(shape) + 2 * sizes.operand_bytes, PRODUCTS * 2 * products)


def fused_demand(shape: ConvShape) -> Demand:
    tiles = shape.n * ceil_div(shape.h, fused.OUT_SIDE) * shape.w
    moved = _array_bytes(shape) + 2 * fused.workspace_bytes(shape)
    return Demand(moved, PRODUCTS * 2 * fused.TAPS * tiles * shape.c * shape.k)


DEMANDS = {  # by the name of the plan
    direct.NAME: direct_demand,
    winograd.NAME: winograd_demand,
    fused.MMA: fused_demand,
    fused.WGMMA: fused_demand,
}
