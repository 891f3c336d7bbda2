"""Split-K."""

from collections.abc import Iterator

import numpy as np
from numpy.random import Generator

from warpbook.lessons.exercise import Budget, Case, Exercise, Output, blocks_for
from warpbook.runtime.record import Record


def product(random: Generator, c: int, p: int, k: int) -> dict[str, object]:
    x, w = random.standard_normal((c, p), np.float32), random.standard_normal((k, c), np.float32)
    return {"x": x, "w": w, "y": Output(w.astype(np.float64) @ x), "C": c, "P": p, "K": k}


def loads_of_a_warp(record: Record) -> int:
    """The global loads of the first block's busiest warp."""
    warps = range(record.block[1])
    return max(len(record.accesses(warp=warp, space="global", op="load")) for warp in warps)


def split_sum(random: Generator) -> Iterator[Case]:
    advice = "Each warp should go through its own share of the channels, and no others."
    for c, p, k, splits in ((64, 32, 2, 4), (50, 45, 3, 8), (3, 7, 2, 4), (9, 33, 1, 1)):
        budget = Budget("global loads of one warp", loads_of_a_warp, 2 * c / splits, advice=advice)
        args, budgets = product(random, c, p, k), [] if p % 32 else [budget]
        label = f"C = {c}, P = {p}, K = {k}, splits = {splits}"
        yield Case(label, (blocks_for(p, 32), k), (32, splits), args, budgets, splits * 32 * 4)


def last_pixels(random: Generator) -> Iterator[Case]:
    for c, side, k in ((12, 14, 16), (9, 8, 3), (3, 5, 2)):
        args = product(random, c, side * side, k)
        yield Case(f"a {side} × {side} image, C = {c}, K = {k}", k, (32, 4), args)


def accumulators(random: Generator) -> Iterator[Case]:
    for c, p, k in ((16, 32, 16), (7, 45, 4), (1, 1, 8)):
        yield Case(
            f"C = {c}, P = {p}, K = {k}", (blocks_for(p, 32), k // 4), 32, product(random, c, p, k)
        )


def wavefront(random: Generator) -> Iterator[Case]:
    for c, k in ((256, 24), (100, 3), (5, 2)):
        x, w = random.standard_normal(c, np.float32), random.standard_normal((k, c), np.float32)
        args = {"x": x, "w": w, "y": Output(w.astype(np.float64) @ x, tolerance=1e-4), "C": c}
        budgets = [
            Budget("barriers passed", "barriers", k, advice="One barrier a block is enough."),
            Budget("shared loads", "shared_loads", 4 * k, advice="Within a warp, use shuffles."),
            Budget("atomics", "atomics", 0, advice="Add in a fixed order."),
        ]
        yield Case(f"C = {c}, K = {k}", k, 64, args, budgets)


def loads_waited_for(record: Record) -> int:
    """One warp's global loads that meet a store before the warp has read anything from a tile."""
    pending = waited_for = 0
    for access in record.accesses():
        if access.op != "load":
            waited_for, pending = waited_for + pending, 0
        else:
            pending = pending + 1 if access.space == "global" else 0
    return waited_for


def load_ahead(random: Generator) -> Iterator[Case]:
    advice = "Ask for the next step's two values before the multiply-adds, and store them after."
    budgets = [
        Budget(
            "loads that a warp waits for with nothing to do", loads_waited_for, 2, advice=advice
        ),
        Budget("global loads", "global_loads", 2 * 8 * 6, advice="Load each tile once."),
    ]
    for c, p, k in ((96, 16, 16), (37, 20, 19), (1, 3, 2)):
        grid, args = (blocks_for(p, 16), blocks_for(k, 16)), product(random, c, p, k)
        yield Case(f"C = {c}, P = {p}, K = {k}", grid, (16, 16), args, budgets if c == 96 else [])


EXERCISES = [
    Exercise(
        "05_split_sum",
        "split_sum",
        split_sum,
        hints=[
            "`threadIdx.x` picks the pixel and `threadIdx.y` the share, and there are `blockDim.y` "
            "shares. C need not be a multiple of that, and a share may be empty.",
            "Every thread leaves its sum in `partial[split * WARP + lane]`. After a barrier, the "
            "threads of one warp add up the sums of their pixels, and store them.",
        ],
    ),
    Exercise(
        "05_last_pixels",
        "last_pixels",
        last_pixels,
        hints=[
            "Where in the picture are the wrong outputs? What is `196 / 32` in C++?",
            "In the last tile most lanes have no pixel. They must not load or store, but they "
            "should still come to the barriers.",
        ],
    ),
    Exercise(
        "05_accumulators",
        "accumulators",
        accumulators,
        hints=[
            "Beside each index, write down what it counts: filters, channels or pixels.",
            "There are as many channels in a step as filters in a patch, so the wrong counter "
            "stays inside the array. Which of the two does the last loop take `sums` to have?",
        ],
    ),
    Exercise(
        "05_wavefront",
        "wavefront",
        wavefront,
        hints=[
            "A shuffle cannot reach into another warp. Whose channels are missing from the sum?",
            "Let each warp add up its own 32 sums. Its first lane can then leave the result in "
            "shared memory.",
        ],
    ),
    Exercise(
        "05_load_ahead",
        "load_ahead",
        load_ahead,
        hints=[
            "A load need not arrive until its value is used. Storing it into a tile is a use.",
            "Keep two variables for the next step, and fill them once before the loop. In the "
            "loop: store them, barrier, load them anew, multiply, barrier.",
            "The last step has no next one. Does your guard know that?",
        ],
    ),
]
