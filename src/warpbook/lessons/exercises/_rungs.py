"""The launches that the rungs of lessons 06 and 07 must get right, all in NCHW."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.random import Generator

from warpbook.lessons.exercise import Budget, Case, Output, blocks_for, executed
from warpbook.ops.conv3x3 import reference
from warpbook.ops.plan import ConvShape
from warpbook.ops.rungs import SIDE, product_blocks
from warpbook.ops.winograd import count_tiles
from warpbook.runtime.base import Array
from warpbook.runtime.record import Record

G = np.array([[2, 0, 0], [1, 1, 1], [1, -1, 1], [0, 0, 2]], np.float32) / 2
BT = np.array([[1, 0, -1, 0], [0, 1, 1, 0], [0, -1, 1, 0], [0, 1, 0, -1]], np.float32)

# The first is the easiest to find a mistake in. The last fills its warps, and so has the budgets.
WHOLE = ConvShape(n=2, c=SIDE, h=8, w=8, k=SIDE)
SHAPES = (ConvShape(1, 1, 4, 6, 1), ConvShape(3, 19, 5, 7, 35), ConvShape(1, 2, 1, 1, 3), WHOLE)
WARP_CHANNELS = count_tiles(WHOLE) * WHOLE.k * WHOLE.c // 32
THREADS = 256


def _multiply_adds(record: Record) -> float:
    return executed("fma")(record) / WARP_CHANNELS


def _loads(record: Record) -> float:
    return record.totals.global_loads / WARP_CHANNELS


# Not 16, since a compiler may join a halving and an addition into one more.
FEWER_PRODUCTS = Budget(
    "multiply-adds for each tile, filter and channel",
    _multiply_adds,
    35,
    advice="The definition takes 36. Write the transforms out as sums, and halve a sum once, "
    "not term by term. A loop over a matrix multiplies by every 0 in it.",
)


def _shared_by_a_block(loads: int) -> Budget:
    advice = f"Bring each value to shared memory once, for the {SIDE} threads that need it."
    return Budget("global loads for each tile, filter and channel", _loads, loads, advice=advice)


def _layers(random: Generator) -> Iterator[tuple[ConvShape, Array, Array]]:
    for shape in SHAPES:
        x = random.standard_normal(shape.input_shape("NCHW"), np.float32)
        yield shape, x, random.standard_normal(shape.filter_shape("NCHW"), np.float32)


def _case(shape: ConvShape, grid: Any, block: Any, *budgets: Budget, **arrays: Any) -> Case:
    sizes = dict(zip(("images", "channels", "height", "width", "filters"), shape, strict=True))
    label = f"x of {shape.input_shape('NCHW')} with K = {shape.k}"
    kept = budgets if shape == WHOLE else ()
    return Case(label, grid, block, arrays | sizes, kept, defines={"FORMAT": "NCHW"})


def _transformed(x: Array, w: Array) -> tuple[Array, Array]:
    """u of (16, channels, filters), and v of (16, channels, tiles)."""
    padded = np.pad(x, ((0, 0), (0, 0), (1, 2), (1, 2)))
    tiles = sliding_window_view(padded, (4, 4), axis=(2, 3))[:, :, ::2, ::2]
    u = np.einsum("kcij->ijck", G @ w @ G.T).reshape(16, x.shape[1], -1)
    v = np.einsum("ncyxij->ijcnyx", BT @ tiles @ BT.T).reshape(16, x.shape[1], -1)
    return u.copy(), v.copy()


def direct(random: Generator) -> Iterator[Case]:
    for shape, x, w in _layers(random):
        y = reference(x, w)
        yield _case(shape, blocks_for(y.size, THREADS), THREADS, x=x, w=w, y=Output(y))


def per_tile(random: Generator) -> Iterator[Case]:
    for shape, x, w in _layers(random):
        grid = blocks_for(shape.k * count_tiles(shape), THREADS)
        yield _case(shape, grid, THREADS, FEWER_PRODUCTS, x=x, w=w, y=Output(reference(x, w)))


def transform(random: Generator) -> Iterator[Case]:
    for shape, x, w in _layers(random):
        u, v = _transformed(x, w)
        grid = blocks_for(max(u[0].size, v[0].size), THREADS)
        yield _case(shape, grid, THREADS, x=x, w=w, u=Output(u), v=Output(v))


def multiply(random: Generator) -> Iterator[Case]:
    for shape, x, w in _layers(random):
        u, v = _transformed(x, w)
        sizes = {"channels": shape.c, "filters": shape.k, "tiles": count_tiles(shape)}
        yield Case(
            ", ".join(f"{name} = {size}" for name, size in sizes.items()),
            (product_blocks(shape), 16),
            (SIDE, SIDE),
            {"u": u, "v": v, "m": Output(u.swapaxes(1, 2) @ v), **sizes},
            [_shared_by_a_block(2)] if shape == WHOLE else [],
        )


def untransform(random: Generator) -> Iterator[Case]:
    for shape, x, w in _layers(random):
        u, v = _transformed(x, w)
        m = u.swapaxes(1, 2) @ v
        yield _case(shape, blocks_for(m[0].size, THREADS), THREADS, m=m, y=Output(reference(x, w)))


def fused_simple(random: Generator) -> Iterator[Case]:
    for shape, x, w in _layers(random):
        budgets, y = (FEWER_PRODUCTS, _shared_by_a_block(4)), Output(reference(x, w))
        yield _case(shape, product_blocks(shape), (SIDE, SIDE), *budgets, x=x, w=w, y=y)
