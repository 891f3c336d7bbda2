"""The integer matrix product."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.random import Generator

from warpbook.lessons.exercise import Budget, Case, Exercise, Output, blocks_for

SIDE = 16
EVEN = (32, 64, 48)  # M, N, K
AWKWARD = ((19, 35, 21), (33, 2, 40), (1, 1, 1))


def _product(
    random: Generator,
    shape: tuple[int, int, int],
    budgets: Sequence[Budget] = (),
    tile: int = SIDE,
    transposed: bool = False,
) -> Case:
    m, n, k = shape
    a, b = (random.integers(-99, 100, size, np.int32) for size in ((m, k), (k, n)))
    stored = b.T.copy() if transposed else b
    args = {"a": a, "b": stored, "c": Output(a @ b), "M": m, "N": n, "K": k}
    grid = (blocks_for(n, tile), blocks_for(m, tile))
    return Case(f"M = {m}, N = {n}, K = {k}", grid, (SIDE, SIDE), args, budgets)


def tiled(random: Generator) -> Iterator[Case]:
    m, n, k = EVEN
    loads = 2 * m * n * k // SIDE // 32  # by warps
    advice = (
        "At each step, let a thread fetch one value of a and one of b, with x along their rows."
    )
    budgets = [
        Budget("loads from global memory", "global_loads", loads, advice=advice),
        Budget("sectors loaded", "load_sectors", 4 * loads, advice=advice),
    ]
    yield _product(random, EVEN, budgets)
    for shape in AWKWARD:
        yield _product(random, shape)


def any_shape(random: Generator) -> Iterator[Case]:
    for shape in (EVEN, *AWKWARD):
        yield _product(random, shape)


def transposed(random: Generator) -> Iterator[Case]:
    m, n, k = EVEN
    values = 2 * m * n * k // SIDE  # each that is fetched serves SIDE multiply-adds
    advice = "Fetch each tile once, with threadIdx.x running along the rows of b as it is stored."
    budget = Budget("sectors loaded", "load_sectors", values // 8, advice=advice)
    yield _product(random, EVEN, [budget], transposed=True)
    for shape in AWKWARD:
        yield _product(random, shape, transposed=True)


def four_outputs(random: Generator) -> Iterator[Case]:
    m, n, k = EVEN
    warp_multiply_adds = m * n * k // 32
    advice = "One pass over the tiles should feed all four sums."
    budgets = [
        Budget("loads from shared memory", "shared_loads", warp_multiply_adds, advice=advice),
        Budget("loads from global memory", "global_loads", warp_multiply_adds // 16, advice=advice),
    ]
    yield _product(random, EVEN, budgets, 2 * SIDE)
    for shape in AWKWARD:
        yield _product(random, shape, tile=2 * SIDE)


EXERCISES = [
    Exercise(
        "01_naive",
        "naive",
        any_shape,
        hints=[
            "Find `row` and `col` as `along_rows` did, and send home the threads outside C.",
            "Element `[i, j]` of a matrix is at `i * length + j`, for the length of its own rows. "
            "That is K for one of the three matrices, and N for the other two.",
        ],
    ),
    Exercise(
        "01_tiled",
        "tiled",
        tiled,
        hints=[
            "Each step has two halves. First thread `(x, y)` fills element `[y][x]` of both tiles. "
            "Then it adds row `y` of one times column `x` of the other to its sum.",
            "`a_tile[y][x]` is A's element `[top + y, start + x]`, and `b_tile[y][x]` is B's "
            "`[start + y, left + x]`. Guard each by the edges of its own matrix.",
            "A barrier belongs after each half. No thread may return early, because the others "
            "need what it fetches: guard only its store to C.",
        ],
    ),
    Exercise(
        "01_edges",
        "edges",
        any_shape,
        hints=[
            "It works when every size is a multiple of 16. Which threads act differently if not?",
            "A thread has two jobs. One that has no element of C still has the other.",
        ],
    ),
    Exercise(
        "01_transposed",
        "transposed",
        transposed,
        hints=[
            "The element that belongs in `b_tile[k][j]` is `b[(left + j) * K + start + k]`.",
            "A thread need not fetch what it will use. Which of `j` and `k` should be `x`, for "
            "neighbouring lanes to read neighbouring addresses?",
        ],
    ),
    Exercise(
        "01_four_outputs",
        "four_outputs",
        four_outputs,
        hints=[
            "The four passes fetch each tile of A twice, and each tile of B twice. Make `a_tile` "
            "32 × 16 and `b_tile` 16 × 32, and fill both before the barrier.",
            "Keep `sums[2][2]`, and move the loops over `i` and `j` inside the loop over `k`.",
        ],
    ),
]
