"""Which convolution `auto` runs, for a shape on the current device."""

import math
from collections.abc import Callable, Iterator
from functools import partial

from warpbook.ops import winograd as paper
from warpbook.ops.direct import plan_direct
from warpbook.ops.limits import HOPPER, require_tensor_cores, runnable
from warpbook.ops.plan import ConvShape, Plan, ceil_div
from warpbook.ops.tuned import direct, few_channels, fused, winograd
from warpbook.ops.tuned.floors import winograd_demand
from warpbook.runtime.devices import current_device

PIECE_BYTES = 2**30  # a larger piece of the batch would run no faster
LARGEST_WORKSPACE = 2**36  # past this, the offset of a row in a slice would overflow 32 bits
# What a data format does to a cost. Each kind of kernel has its widest accesses in one of them.
PAPER_FACTORS = {"CHWN": 0.9, "NCHW": 1.0, "NHWC": 1.6}
ONE_PASS_FACTORS = {"NHWC": 1.0, "NCHW": 1.13, "CHWN": 2.8}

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


def plan_f4x4(
    shape: ConvShape, data_format: str, workspace_limit: int | None, wgmma: bool = True
) -> Plan:
    """Winograd F(4×4) in the fewest pieces that fit, or else one image at a time."""
    device = current_device()
    require_tensor_cores(device, "f4x4")
    images = max(1, _piece_images(shape, workspace_limit))
    if (size := winograd.workspace_bytes(shape, images)) > LARGEST_WORKSPACE:
        raise ValueError(f"f4x4 would need {size:,} bytes of workspace for one image; use 'auto'")
    product = winograd.MMA_PRODUCT
    if wgmma and device.capability == HOPPER:
        product = winograd.wgmma_product(shape._replace(n=images))
    return winograd.plan(shape, data_format, images, product)


def plan_dynamic(shape: ConvShape, data_format: str) -> Plan:
    """Kernels that depend on the layer and the card alone, so that no image size compiles anew."""
    if shape.c <= few_channels.MOST_CHANNELS:
        return few_channels.plan(shape, data_format)
    deep = min(shape.c, shape.k) > winograd.FEW_FILTERS and runnable([winograd.NAME])
    if deep and (images := _piece_images(shape, None)):
        hopper = current_device().capability == HOPPER
        product = winograd.NARROW_PRODUCT if hopper else winograd.MMA_PRODUCT
        return winograd.plan(shape, data_format, images, product, winograd.ANY_PATCH)
    return (fused.plan_mma if runnable([fused.MMA]) else paper.plan_winograd)(shape, data_format)


def candidates(shape: ConvShape, data_format: str, limit: int, wgmma: bool) -> Iterator[Candidate]:
    """Each algorithm that the card can run, with a cost.

    The costs serve only to rank them. Each is a start-up plus the work that limits that algorithm,
    with constants fitted to microseconds on an H200.
    """
    device = current_device()
    wgmma = wgmma and device.capability == HOPPER
    plain_cost = 2 + shape.c / 4 + math.prod(shape) / (2500 * device.sm_count)
    yield plain_cost, partial(plan_direct, shape, data_format)

    tiles = shape.n * ceil_div(shape.h, 2) * ceil_div(shape.w, 2)
    blocks = ceil_div(tiles, paper.BLOCK_IMAGES) * ceil_div(shape.k, paper.BLOCK_FILTERS)
    block_cost = 3 + 2 * ceil_div(shape.c, paper.STEP_CHANNELS)
    cost = 4.0 + ceil_div(blocks, device.sm_count) * block_cost
    yield cost * PAPER_FACTORS[data_format], partial(paper.plan_winograd, shape, data_format)

    if runnable([winograd.NAME]) and (images := _piece_images(shape, limit)):
        moved, flops = winograd_demand(shape._replace(n=images))
        cost = ceil_div(shape.n, images) * (9 + moved / 3.6e6 + flops / (1.7e9 if wgmma else 8e8))
        yield cost, partial(plan_f4x4, shape, data_format, limit, wgmma)

    factor = ONE_PASS_FACTORS[data_format]
    if runnable([fused.MMA]):
        yield factor * fused.mma_cost(shape), partial(fused.plan_mma, shape, data_format)
    if wgmma and data_format != "CHWN":
        run, cut = fused.best_run(shape), direct.best_cut(shape)
        cost = factor * fused.wgmma_cost(shape, run)
        yield cost, partial(fused.plan_wgmma, shape, data_format, run)
        yield factor * direct.cost(shape, cut), partial(direct.plan, shape, data_format, cut)


def plan_auto(
    shape: ConvShape, data_format: str, workspace_limit: int | None, wgmma: bool = True
) -> Plan:
    """The cheapest plan that fits. There always is one, as the plain kernel needs no workspace.

    Without `wgmma`, a Hopper card gets the kernels that other cards do.
    """
    if shape.c <= few_channels.MOST_CHANNELS:
        return few_channels.plan(shape, data_format)
    limit = default_workspace_limit(shape) if workspace_limit is None else workspace_limit
    ranked = sorted(candidates(shape, data_format, limit, wgmma), key=lambda each: each[0])
    plans = (make() for _, make in ranked)
    return next(plan for plan in plans if plan.workspace_bytes <= limit)
