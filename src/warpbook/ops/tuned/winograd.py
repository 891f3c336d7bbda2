"""Winograd F(4×4, 3×3) in three passes, with its products on tensor cores.

The constants and layouts here are those of kernels/tuned/winograd_*.
"""

import bisect
from functools import partial
from typing import NamedTuple

from warpbook.ops.plan import WORKSPACE, ConvShape, Plan, W, X, Y, ceil_div
from warpbook.runtime.devices import current_device
from warpbook.runtime.launcher import Step
from warpbook.runtime.module import own_kernel

NAME = "f4x4"
OUT_SIDE = 4
POSITIONS = 36
SLICE = 64  # channels
LINE_BYTES = SLICE * 2  # of fp16
ROW_BYTES = 2 * LINE_BYTES  # a high part and a low part
GROUP_ROWS = 8
SHARES = 8  # of the filters, in which the channels' strengths are found
FEW_FILTERS, FEW_BLOCKS = 64, 128  # up to these, each block finds the strengths for itself
FLOAT = 4


class Sizes(NamedTuple):
    """What the passes hand to one another, for one piece of the batch."""

    tiles: int  # rounded up to whole groups, as are the filters
    filters: int
    slices: int

    @classmethod
    def of(cls, shape: ConvShape) -> "Sizes":
        tiles = shape.n * ceil_div(shape.h, OUT_SIDE) * ceil_div(shape.w, OUT_SIDE)
        return cls(_padded(tiles), _padded(shape.k), ceil_div(shape.c, SLICE))

    @property
    def operand_bytes(self) -> int:
        """Of U, V and M."""
        row_bytes = self.slices * ROW_BYTES
        products = self.tiles * self.filters * FLOAT
        return POSITIONS * ((self.filters + self.tiles) * row_bytes + products)

    @property
    def scale_bytes(self) -> int:
        floats = (SLICE * SHARES + self.filters + self.tiles) * self.slices
        return LINE_BYTES * ceil_div(floats * FLOAT, LINE_BYTES)


class Patch(NamedTuple):
    """The tiles that one block of a transform takes, a warp for each."""

    images: int
    down: int
    across: int

    @classmethod
    def of(cls, shape: ConvShape, data_format: str) -> "Patch":
        across = ceil_div(shape.w, OUT_SIDE)
        if data_format == "CHWN":
            return cls(8, 1, 1)  # eight images make a 32-byte sector
        if across <= 2:
            return cls(1, 2, 2)
        return cls(1, 1, 7) if across % 7 == 0 else ANY_PATCH

    @property
    def warps(self) -> int:
        return self.images * self.down * self.across

    def count(self, shape: ConvShape) -> int:
        down = ceil_div(shape.h, OUT_SIDE * self.down)
        across = ceil_div(shape.w, OUT_SIDE * self.across)
        return ceil_div(shape.n, self.images) * down * across

    def shared_bytes(self, border: int) -> int:
        pixels = self.images * (OUT_SIDE * self.down + border) * (OUT_SIDE * self.across + border)
        return pixels * (SLICE + 1) * FLOAT


class Product(NamedTuple):
    """How the middle pass is cut into blocks."""

    wgmma: bool
    tiles: int
    filters: int
    stages: int

    def parts(self, sizes: Sizes) -> int:
        return POSITIONS * ceil_div(sizes.tiles, self.tiles) * ceil_div(sizes.filters, self.filters)

    @property
    def shared_bytes(self) -> int:
        rows = self.tiles + self.filters
        stage = rows * ROW_BYTES + 1024 * ceil_div(rows * FLOAT, 1024)
        return self.stages * stage + (1024 if self.wgmma else 0)  # the barriers, aligned


ANY_PATCH = Patch(1, 2, 4)  # fair on images of any width
NARROW_PRODUCT = Product(wgmma=True, tiles=128, filters=64, stages=4)
MMA_PRODUCT = Product(wgmma=False, tiles=128, filters=64, stages=2)


def _padded(rows: int) -> int:
    return GROUP_ROWS * ceil_div(rows, GROUP_ROWS)


def wgmma_product(shape: ConvShape) -> Product:
    """Wide blocks load less for each product, and narrow ones share out more evenly."""
    wide, narrow = Product(True, 128, 128, 3), NARROW_PRODUCT
    sizes, sm_count = Sizes.of(shape), current_device().sm_count
    wide_rounds, narrow_rounds = (ceil_div(p.parts(sizes), sm_count) for p in (wide, narrow))
    return wide if 5 * wide_rounds <= 3 * narrow_rounds else narrow


def _scales(skip: int) -> int:
    """The array that holds the scales: the `skip` bytes before the operands, if there are any."""
    return WORKSPACE if skip else Y


def _product_launch(piece: ConvShape, skip: int, product: Product) -> Step:
    sizes = Sizes.of(piece)
    grid = product.parts(sizes)
    arguments = (WORKSPACE, _scales(skip)), (skip, sizes.tiles, piece.k, piece.c)
    if not product.wgmma:
        kernel = own_kernel("tuned/winograd_2_product_mma.cu", "winograd_product_mma")
        return Step(kernel, grid, 128, product.shared_bytes, *arguments)
    kernel = own_kernel(
        "tuned/winograd_2_product_wgmma.cu",
        "winograd_product_wgmma",
        BLOCK_TILES=product.tiles,
        BLOCK_FILTERS=product.filters,
        STAGES=product.stages,
    )
    device = current_device()
    resident = device.sm_count * (device.max_shared_bytes // product.shared_bytes)
    threads = 2 * product.tiles + 32
    return Step(kernel, min(grid, resident), threads, product.shared_bytes, *arguments, early=True)


def _strengths_launch(shape: ConvShape, data_format: str, skip: int) -> Step:
    kernel = own_kernel("tuned/winograd_0_strengths.cu", "winograd_strengths", FORMAT=data_format)
    grid = ceil_div(shape.c, SLICE) * SHARES
    return Step(kernel, grid, 1024, 0, (W, _scales(skip)), (shape.k, shape.c))


def passes(
    shape: ConvShape, data_format: str, images: range, skip: int, product: Product, patch: Patch
) -> tuple[Step, ...]:
    """The three passes for one piece of the batch. The first piece also makes U."""
    piece = shape._replace(n=len(images))
    slices = Sizes.of(piece).slices
    defines = {
        "FORMAT": data_format,
        "PATCH_IMAGES": patch.images,
        "PATCH_DOWN": patch.down,
        "PATCH_ACROSS": patch.across,
    }
    staged = data_format != "NHWC"
    alone = shape.k <= FEW_FILTERS and patch.count(shape) * slices <= FEW_BLOCKS
    filter_blocks = 0 if images.start else ceil_div(shape.k, patch.warps) * slices
    numbers = (skip, shape.n, images.start, *piece)
    transform = Step(
        own_kernel("tuned/winograd_1_transform.cu", "winograd_transform", ALONE=alone, **defines),
        filter_blocks + patch.count(piece) * slices,
        32 * patch.warps,
        staged * patch.shared_bytes(border=2),
        (X, W, WORKSPACE, _scales(skip)),
        (*numbers, filter_blocks),
        early=not (alone or images.start),
    )
    untransform = Step(
        own_kernel("tuned/winograd_3_untransform.cu", "winograd_untransform", **defines),
        patch.count(piece) * ceil_div(shape.k, SLICE),
        32 * patch.warps,
        staged * patch.shared_bytes(border=0),
        (Y, WORKSPACE),
        numbers,
        early=True,
    )
    three = transform, _product_launch(piece, skip, product), untransform
    return three if alone or images.start else (_strengths_launch(shape, data_format, skip), *three)


def workspace_bytes(shape: ConvShape, piece_images: int) -> int:
    sizes = Sizes.of(shape._replace(n=piece_images))
    # With a single piece, nothing is in y until the last pass, so the scales can wait there.
    y_bytes = FLOAT * shape.n * shape.k * shape.h * shape.w
    borrows = piece_images == shape.n and sizes.scale_bytes <= y_bytes
    return sizes.operand_bytes + (0 if borrows else sizes.scale_bytes)


def images_per_piece(shape: ConvShape, workspace_limit: int) -> int:
    """The size of the fewest equal pieces that fit the limit, or 0 if not even one image does."""
    if workspace_bytes(shape, shape.n) <= workspace_limit:
        return shape.n
    most = bisect.bisect(range(1, shape.n), workspace_limit, key=partial(workspace_bytes, shape))
    return most and ceil_div(shape.n, ceil_div(shape.n, most))


def plan(
    shape: ConvShape,
    data_format: str,
    piece_images: int,
    product: Product,
    patch: Patch | None = None,
) -> Plan:
    patch = patch or Patch.of(shape, data_format)
    size = workspace_bytes(shape, piece_images)
    skip = size - Sizes.of(shape._replace(n=piece_images)).operand_bytes
    pieces = (range(shape.n)[first:][:piece_images] for first in range(0, shape.n, piece_images))
    launches = [
        each for piece in pieces for each in passes(shape, data_format, piece, skip, product, patch)
    ]
    return Plan.of_steps(NAME, size, launches)
