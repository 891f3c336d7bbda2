"""The dense 1×1 convolution, with the sum over channels split among a block's threads."""

import functools
import numbers
from typing import Any

import numpy as np

from warpbook.ops.call import Call, check_choice
from warpbook.ops.limits import check_axes, require_tensor_cores
from warpbook.ops.plan import WORKSPACE, ConvShape, Plan, W, X, Y, ceil_div
from warpbook.runtime.base import Array
from warpbook.runtime.devices import Device, current_device
from warpbook.runtime.kernel import Kernel
from warpbook.runtime.launcher import Step
from warpbook.runtime.module import own_kernel

LADDER = ("split_sum", "splitk", "splitk_ptx", "splitk_tensor")
KERNEL_NAMES = ("auto", *LADDER)

ORIGINAL_SPLITS = 4
MAX_SPLITS = 16
TILE = 32  # filters, and pixels
TEAM = 64  # the threads that cover a tile in splitk and splitk_ptx
WARP = 32
SHORTEST_SHARE = 32  # channels: fewer do not repay the adding up
ADD_THREADS = 256  # a block of add_blocks

FEW_PIXELS = 8  # the most that few_pixels takes, in the whole batch
FEW_PIXELS_IN_IMAGE = 4  # with more, its loads of x lie too far apart
FEW_PIXELS_THREADS = 256
FEW_PIXELS_FILTERS = 2  # in a block


def conv1x1(x: Any, w: Any, kernel: str = "auto", *, splits: int | None = None) -> Any:
    """Mix the channels of NCHW images `x` by weights `w`, (K, C) or (K, C, 1, 1), in float32.

    `splits`, from 1 to 16, is the number of shares in which each sum is taken. The teaching
    kernels take 4 unless told, and the others choose by the shape.

    On tensor cores (`splitk_tensor`, which `auto` takes where it can), operands smaller than about
    1e-32 lose digits, and near 1e-38 keep only three. The other kernels have no such limit.
    """
    check_choice("kernel", kernel, KERNEL_NAMES)
    if splits is not None:
        if isinstance(splits, bool) or not isinstance(splits, numbers.Integral):
            raise TypeError(f"splits is {splits!r}; it must be a whole number")
        if not 1 <= splits <= MAX_SPLITS:
            raise ValueError(f"splits is {splits}; it must be from 1 to {MAX_SPLITS}")
        splits = int(splits)
    with Call(x=x, w=w) as call:
        shape = _shape(call.shape("x", "N,C,H,W"), call.shape("w", "K,C", "K,C,1,1"))
        y = call.empty(shape.output_shape("NCHW"))
        if 0 in shape:
            y.fill(0)
        else:
            chosen = plan(shape, kernel, splits)
            workspace = call.workspace(chosen.workspace_bytes)
            chosen.run(call.floats("x"), call.floats("w"), y, workspace)
        return call.answer(y)


def plan(shape: ConvShape, kernel: str = "auto", splits: int | None = None) -> Plan:
    """The launches for one shape on the current device. With `splits`, it needs no workspace."""
    return _plan(current_device(), shape, kernel, splits)


def reference(x: Array, w: Array) -> Array:
    """The same convolution in float64, in NumPy or CuPy."""
    n, c, height, width = x.shape
    y = w.reshape(len(w), c).astype(np.float64) @ x.reshape(n, c, height * width).astype(np.float64)
    return y.reshape(n, len(w), height, width)


def _shape(x: tuple[int, ...], w: tuple[int, ...]) -> ConvShape:
    n, c, height, width = x
    if w[1:] not in ((c,), (c, 1, 1)):
        raise ValueError(
            f"w has shape {w}; for x of shape {x} it must be (K, {c}) or (K, {c}, 1, 1)"
        )
    shape = ConvShape(n, c, height, width, w[0])
    pixels = {"x, as (C, N·H·W),": (c, n * height * width)}
    check_axes({"w": w, "the result": shape.output_shape("NCHW"), **pixels})
    return shape


@functools.lru_cache(maxsize=1024)
def _plan(device: Device, shape: ConvShape, kernel: str, splits: int | None) -> Plan:
    if kernel == "auto" and splits is None and _suits_few_pixels(device, shape):
        return _plan_few_pixels(shape)
    if kernel == "splitk_tensor" or (kernel == "auto" and device.capability >= 80):
        return _plan_tensor(device, shape, splits)
    if kernel == "split_sum":
        return _plan_split_sum(shape, splits or ORIGINAL_SPLITS)
    pixels = shape.h * shape.w
    tiles = shape.n * ceil_div(pixels, TILE) * ceil_div(shape.k, TILE)
    if kernel == "auto":
        kernel, splits = "splitk", splits or _splits_to_fill(device, tiles, shape.c)
    splits = splits or ORIGINAL_SPLITS
    launch = _load(kernel, shape, MAX_SPLITS=8 if splits <= 8 else MAX_SPLITS)
    block, shared_bytes = (TEAM, splits), splits * TILE * TILE * 4
    sizes = (shape.c, pixels, shape.k)
    return Plan(kernel, 0, lambda x, w, y, _: launch(tiles, block, (x, w, y, *sizes), shared_bytes))


def _plan_split_sum(shape: ConvShape, splits: int) -> Plan:
    launch, pixels = own_kernel("splitk/0_split_sum.cu", "split_sum"), shape.h * shape.w
    grid, block = ceil_div(shape.n * shape.k * pixels, WARP), (WARP, splits)
    sizes, shared_bytes = (shape.n, shape.c, pixels, shape.k), splits * WARP * 4
    return Plan(
        "split_sum", 0, lambda x, w, y, _: launch(grid, block, (x, w, y, *sizes), shared_bytes)
    )


def _suits_few_pixels(device: Device, shape: ConvShape) -> bool:
    """Every thread needs a channel, and where blocks are few, none may have a great many."""
    blocks_fill = shape.k >= FEW_PIXELS_FILTERS * device.sm_count
    pixels = shape.h * shape.w
    return (
        pixels <= FEW_PIXELS_IN_IMAGE
        and shape.n * pixels <= FEW_PIXELS
        and shape.c >= FEW_PIXELS_THREADS
        and (blocks_fill or shape.c <= 32 * FEW_PIXELS_THREADS)
    )


def _plan_few_pixels(shape: ConvShape) -> Plan:
    name = "few_pixels"
    kernel = own_kernel(f"splitk/{name}.cu", name, IMAGES=shape.n, PIXELS=shape.h * shape.w)
    grid, sizes = ceil_div(shape.k, FEW_PIXELS_FILTERS), (shape.c, shape.k)
    return Plan(name, 0, lambda x, w, y, _: kernel(grid, FEW_PIXELS_THREADS, (x, w, y, *sizes)))


def _load(kernel: str, shape: ConvShape, **defines: int) -> Kernel:
    file = f"splitk/{LADDER.index(kernel)}_{kernel}.cu"
    wide_x, wide_w = shape.h * shape.w % 4 == 0, shape.c % 4 == 0
    return own_kernel(file, kernel, WIDE_X=wide_x, WIDE_W=wide_w, **defines)


def _splits_to_fill(device: Device, tiles: int, channels: int) -> int:
    """The most splits, up to 8, that still run all at once and are each worth having."""
    most = min(8 * device.sm_count // tiles, channels // SHORTEST_SHARE)
    return next((splits for splits in (8, 4, 2) if splits <= most), 1)


def _plan_tensor(device: Device, shape: ConvShape, splits: int | None) -> Plan:
    require_tensor_cores(device, "splitk_tensor")
    pixels = shape.h * shape.w
    filter_tiles, pixel_tiles = ceil_div(shape.k, TILE), ceil_div(shape.n * pixels, TILE)
    tiles, parts = filter_tiles * pixel_tiles, 1
    if splits is None:  # SMs that would have no tile take parts of the others' sums
        splits = _splits_to_fill(device, tiles, shape.c)
        parts = max(1, min(device.sm_count // tiles, shape.c // (splits * SHORTEST_SHARE)))

    tiles_per_block = max(1, 4 // splits)
    down = 2 if tiles_per_block > 1 and filter_tiles > 1 else 1
    across = tiles_per_block // down
    grid = ceil_div(filter_tiles, down) * ceil_div(pixel_tiles, across)
    block = (WARP, down * across, splits)
    shared_bytes = down * across * splits * TILE * (TILE + 4) * 4

    # Built for 16 warps, the kernel has half the registers and no second buffer. Twice as many
    # warps then fit on an SM, which serves many short sums better than loading ahead does.
    many_short_sums = shape.c <= 256 and tiles > 8 * device.sm_count
    max_warps = 16 if splits > 8 or many_short_sums else 8
    launch = _load("splitk_tensor", shape, MAX_WARPS=max_warps, IN_PARTS=parts > 1)
    sizes = (shape.n, shape.c, pixels, shape.k, down)
    if parts > 1:
        step = Step(launch, (grid, parts), block, shared_bytes, (X, W, WORKSPACE), sizes)
        return _plan_in_parts(step, parts, outputs=shape.n * shape.k * pixels)
    return Plan(
        "splitk_tensor", 0, lambda x, w, y, _: launch(grid, block, (x, w, y, *sizes), shared_bytes)
    )


def _plan_in_parts(sum_parts: Step, parts: int, outputs: int) -> Plan:
    kernel, grid = own_kernel("splitk/add_blocks.cu", "add_blocks"), ceil_div(outputs, ADD_THREADS)
    add = Step(kernel, grid, ADD_THREADS, 0, (WORKSPACE, Y), (parts, outputs), early=True)
    return Plan.of_steps("splitk_tensor", 4 * parts * outputs, [sum_parts, add])
