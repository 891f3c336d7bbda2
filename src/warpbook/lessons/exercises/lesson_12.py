"""Divergence and atomics."""

from collections.abc import Iterator

import numpy as np
from numpy.random import Generator

from warpbook.lessons.exercise import Budget, Case, Exercise, Output, blocks_for, executed


def two_paths(random: Generator) -> Iterator[Case]:
    for n, steps in ((512, 8), (301, 3), (1, 1)):
        x = random.uniform(1, 1000, n).astype(np.float32)
        out = x.astype(np.float64)
        for _ in range(steps):
            out[0::2], out[1::2] = 0.5 * out[0::2] + 1, np.sqrt(out[1::2] + 1)
        budgets = [
            Budget(
                "square roots, once for each warp",
                executed("sqrt"),
                steps * n // 64,
                advice="Only half of the warps should have any odd element to do.",
            )
        ]
        args = {"x": x, "out": Output(out), "n": n, "steps": steps}
        yield Case(f"n = {n}", blocks_for(n, 256), 256, args, [] if n % 256 else budgets)


def strong(random: Generator) -> Iterator[Case]:
    for n, blocks, threshold in ((4096, 2, 40), (1000, 3, 128), (5, 2, 0), (300, 1, 255)):
        values = random.integers(0, 256, n, np.uint8)
        chosen = values[values > threshold]
        before = random.integers(0, 100, 2, np.int32)
        totals = before + np.array([chosen.size, chosen.sum()], np.int32)
        budgets = [
            Budget(
                "atomic updates of global memory",
                "global_atomic_lanes",
                2 * blocks,
                advice="Add up within the block first, and let one thread report.",
            ),
            Budget(
                "turns at atomics",
                "atomic_turns",
                2 * (8 + 1) * blocks,
                advice="Add up within each warp first, with shuffles.",
            ),
        ]
        args = {"values": values, "totals": Output(totals, before), "n": n, "threshold": threshold}
        yield Case(f"n = {n}, on a grid of {blocks}", blocks, 256, args, budgets * (n == 4096))


EXERCISES = [
    Exercise(
        "12_two_paths",
        "two_paths",
        two_paths,
        hints=[
            "A branch costs nothing extra if all 32 lanes of a warp go the same way. Leave the "
            "branch alone, and change which element a thread takes.",
            "Let threads 0 to 127 take the block's even elements, and threads 128 to 255 its odd.",
        ],
    ),
    Exercise(
        "12_strong",
        "strong_edges",
        strong,
        hints=[
            "Go from the cheapest place to the dearest: a thread's registers, in a loop like that "
            "of `histogram_shared`; then the warp; then the block; then global memory.",
            "`sum += __shfl_xor_sync(0xffffffff, sum, d)`, for d = 16, 8, 4, 2 and 1, leaves the "
            "warp's sum in every lane. No lane may have returned by then.",
            "Lane 0 of each warp adds to two shared totals, which must be zero first. That takes "
            "a barrier before, and one after.",
        ],
    ),
]
