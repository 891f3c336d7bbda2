"""Vector-matrix products: shuffles and wide loads."""

from collections.abc import Iterator

import numpy as np
from numpy.random import Generator

from warpbook.lessons.exercise import Budget, Case, Exercise, Output, blocks_for, executed

WARP, WARPS = 32, 4


def _columns(random: Generator, k: int, n: int, *budgets: Budget) -> Case:
    a, b = random.standard_normal(k, np.float32), random.standard_normal((n, k), np.float32)
    y = Output(b.astype(np.float64) @ a, tolerance=1e-4)  # a lone sum may cancel
    args = {"a": a, "b": b, "y": y, "K": k, "N": n}
    return Case(f"K = {k}, N = {n}", blocks_for(n, WARPS), (WARP, WARPS), args, budgets)


def gemv(random: Generator) -> Iterator[Case]:
    for batch, k, n, warps in ((2, 128, 16, 8), (3, 45, 7, 4), (1, 5, 3, 8)):
        a = random.standard_normal((batch, k), np.float32)
        b = random.standard_normal((batch, n, k), np.float32)
        y = Output(np.einsum("bk,bnk->bn", a, b, dtype=np.float64), tolerance=1e-4)
        advice = "The lanes of a warp should read 32 neighbouring values of one column."
        budget = Budget("sectors loaded", "load_sectors", 2 * b.nbytes // 32, advice=advice)
        args, budgets = {"a": a, "b": b, "y": y, "K": k, "N": n}, [] if k % WARP else [budget]
        label = f"batch = {batch}, K = {k}, N = {n}, with {warps} warps"
        yield Case(label, batch, (WARP, warps), args, budgets)


def short_columns(random: Generator) -> Iterator[Case]:
    for k, n in ((64, 8), (45, 7), (20, 9), (1, 5)):
        yield _columns(random, k, n)


def centre(random: Generator) -> Iterator[Case]:
    for rows in (8, 5, 1):
        x = random.standard_normal((rows, WARP), np.float32)
        advice = "Choose partners so that every lane ends with the whole sum."
        budgets = [
            Budget("shuffles", executed("shfl"), 5 * rows, advice=advice),
            Budget("bytes of shared memory", "shared_bytes", 0, advice=advice),
            Budget("loads from global memory", "global_loads", rows, advice=advice),
        ]
        args = {"x": x, "out": Output(x - x.mean(axis=1, keepdims=True)), "rows": rows}
        yield Case(f"{rows} × {WARP} values", blocks_for(rows, WARPS), (WARP, WARPS), args, budgets)


def wide_loads(random: Generator) -> Iterator[Case]:
    k, n = 512, 8
    nbytes = 2 * 4 * k * n  # each warp reads a and one column
    advice = "Each lane should load 16 bytes at once, next to those of its neighbour."
    yield _columns(
        random,
        k,
        n,
        Budget("loads from global memory", "global_loads", nbytes // (16 * WARP), advice=advice),
        Budget("sectors loaded", "load_sectors", nbytes // 32, advice=advice),
    )
    for k, n in ((200, 7), (4, 5)):
        yield _columns(random, k, n)


EXERCISES = [
    Exercise(
        "03_gemv",
        "gemv",
        gemv,
        hints=[
            "`threadIdx.x` is the lane, and `threadIdx.y` the warp. The warps take the columns in "
            "turn, and within a column the lanes take the terms in turn.",
            "Column `col` of matrix `entry` starts at `b[(entry * N + col) * K]`.",
            "Add to `sum` that of the lane 16 above, then 8, 4, 2 and 1, as in the picture. Every "
            "lane must shuffle, and only one has the whole sum to store.",
        ],
    ),
    Exercise(
        "03_short_columns",
        "short_columns",
        short_columns,
        hints=[
            "Which lanes does lane 0 hear from, and where are they when K is 20?",
            "One of the two early returns is taken by whole warps. The other is not.",
        ],
    ),
    Exercise(
        "03_centre",
        "centre",
        centre,
        hints=[
            "`lane ^ 16` pairs lane 0 with 16, and also 16 with 0. What does each hold after it "
            "has added the other's value?",
            "Keep the loop of `warp_per_column`, and change only the kind of shuffle.",
        ],
    ),
    Exercise(
        "03_wide_loads",
        "wide_loads",
        wide_loads,
        hints=[
            "`reinterpret_cast<const float4*>(a)` is NumPy's `view`: the same bytes, as K / 4 "
            "elements of four floats each.",
            "Copy a whole `float4` into a variable, and then use its `.x`, `.y`, `.z` and `.w`.",
        ],
    ),
]
