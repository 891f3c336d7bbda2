"""Which convolution `auto` runs, for a shape on the current device."""

import math
from collections.abc import Callable, Iterator
from functools import partial

from warpbook.ops import winograd as fused
from warpbook.ops.direct import plan_direct
from warpbook.ops.limits import require_tensor_cores
from warpbook.ops.plan import ConvShape, Plan, ceil_div
from warpbook.ops.tuned import direct, winograd
from warpbook.ops.tuned.floors import winograd_demand
from warpbook.runtime.devices import current_device

HOPPER = 90
PIECE_BYTES = 2**30  # a larger piece of the batch would run no faster
LARGEST_WORKSPACE = 2**36  # past this, the offset of a row in a slice would overflow 32 bits

Candidate = tuple[float, Callable[[], Plan]]  # a cost, and how to make the plan


def default_workspace_limit(shape: ConvShape) -> int:
    """What cuDNN's non-fused Winograd asks for, but with at most PIECE_BYTES for the images.

    That is 36 floats for each tile and filter of each channel, and for at least 16 images.
    """
    tiles = max(shape.n, 16) * ceil_div(shape.h, 4) * ceil_div(shape.w, 4)
    tile_bytes = winograd.POSITIONS * winograd.FLOAT
    return tile_bytes * shape.c * shape.k + min(
        tile_bytes * tiles * (shape.c + shape.k), PIECE_BYTES
    )


def _piece_images(shape: ConvShape, workspace_limit: int | None) -> int:
    limit = default_workspace_limit(shape) if workspace_limit is None else workspace_limit
    return winograd.images_per_piece(shape, min(limit, LARGEST_WORKSPACE))


def plan_f4x4(shape: ConvShape, data_format: str, workspace_limit: int | None) -> Plan:
    """Winograd F(4×4) in the fewest pieces that fit, or else one image at a time."""
    device = current_device()
    require_tensor_cores(device, "f4x4")
    images = max(1, _piece_images(shape, workspace_limit))
    if (size := winograd.workspace_bytes(shape, images)) > LARGEST_WORKSPACE:
        raise ValueError(f"f4x4 would need {size:,} bytes of workspace for one image; use 'auto'")
    product = winograd.MMA_PRODUCT
    if device.capability == HOPPER:
        product = winograd.wgmma_product(shape._replace(n=images))
    return winograd.plan(shape, data_format, images, product)


def plan_dynamic(shape: ConvShape, data_format: str) -> Plan:
    """Kernels that depend on the layer and the card alone, so that no image size compiles anew."""
    device = current_device()
    deep = device.capability >= 80 and shape.c >= winograd.SLICE // 2
    if not (deep and (images := _piece_images(shape, None))):
        return fused.plan_winograd(shape, data_format)
    product = winograd.NARROW_PRODUCT if device.capability == HOPPER else winograd.MMA_PRODUCT
    return winograd.plan(shape, data_format, images, product, winograd.ANY_PATCH)


def candidates(shape: ConvShape, data_format: str, limit: int) -> Iterator[Candidate]:
    """Each algorithm that the card can run, with a cost.

    The costs serve only to rank them. Each is a start-up plus the work that limits that algorithm,
    with constants fitted to microseconds on an H200.
    """
    device = current_device()
    plain_cost = 2 + shape.c / 4 + math.prod(shape) / (2500 * device.sm_count)
    yield plain_cost, partial(plan_direct, shape, data_format)

    tiles = shape.n * ceil_div(shape.h, 2) * ceil_div(shape.w, 2)
    blocks = ceil_div(tiles, fused.BLOCK_IMAGES) * ceil_div(shape.k, fused.BLOCK_FILTERS)
    block_cost = 3 + 2 * ceil_div(shape.c, fused.STEP_CHANNELS)
    fused_cost = 4 + ceil_div(blocks, device.sm_count) * block_cost
    yield fused_cost, partial(fused.plan_winograd, shape, data_format, "sts64")

    if device.capability >= 80 and (images := _piece_images(shape, limit)):
        piece_cost = 8 + winograd_demand(shape._replace(n=images)).bytes / 3.2e6
        yield ceil_div(shape.n, images) * piece_cost, partial(plan_f4x4, shape, data_format, limit)

    if device.capability == HOPPER and data_format != "CHWN":
        cut = direct.best_cut(shape)
        cost = direct.cost(shape, cut) * (0.93 if data_format == "NHWC" else 1)  # wider accesses
        yield cost, partial(direct.plan, shape, data_format, cut)


def plan_auto(shape: ConvShape, data_format: str, workspace_limit: int | None) -> Plan:
    """The cheapest plan that fits. There always is one, as the plain kernel needs no workspace."""
    limit = default_workspace_limit(shape) if workspace_limit is None else workspace_limit
    ranked = sorted(candidates(shape, data_format, limit), key=lambda candidate: candidate[0])
    plans = (make() for _, make in ranked)
    return next(plan for plan in plans if plan.workspace_bytes <= limit)
