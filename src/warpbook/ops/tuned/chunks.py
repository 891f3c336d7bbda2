"""The filters as the one-pass convolutions take them: see kernels/tuned/chunks.cuh."""

from warpbook.ops.plan import WORKSPACE, ConvShape, W, ceil_div
from warpbook.runtime.devices import current_device
from warpbook.runtime.launcher import Step
from warpbook.runtime.module import own_kernel

BLOCK_FILTERS = 64
CHUNK = 16  # channels


def count(shape: ConvShape) -> int:
    return ceil_div(shape.k, BLOCK_FILTERS) * ceil_div(shape.c, CHUNK)


def size(taps: int) -> int:
    """The bytes of one chunk: its split values and its scales, in whole lines."""
    return 128 * ceil_div(4 * (taps * BLOCK_FILTERS * CHUNK + BLOCK_FILTERS + CHUNK), 128)


def first_pass(file: str, name: str, shape: ConvShape, data_format: str) -> Step:
    """The launch that fills the workspace with chunks."""
    kernel, threads = own_kernel(file, name, FORMAT=data_format), BLOCK_FILTERS * CHUNK // 2
    grid = count(shape), 3 if 3 * count(shape) <= current_device().sm_count else 1
    return Step(kernel, grid, threads, 0, (W, WORKSPACE), (shape.k, shape.c))
