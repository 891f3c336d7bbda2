"""Sparse 1×1 convolutions."""

from collections.abc import Iterator

import numpy as np
from numpy.random import Generator

from warpbook.lessons.exercise import Budget, Case, Exercise, Output, blocks_for, executed
from warpbook.runtime.base import Array
from warpbook.runtime.record import Record

# The matrices that are written into two exercises' files.
BY_HAND = np.array(
    [[0, 3, 0, 0, -1, 0], [0, 0, 0, 0, 0, 0], [0.5, -2, 0, 0, 0, 0], [0, 0, 0, 0, 4, 1.5]]
)
IN_SLOTS = np.array([[0, 2, 0, 0], [0.5, 0, 0, -1], [0, 0, 4, 0], [0, 1.5, -2, 0]])


def _pruned(k: int, c: int) -> Array:
    """The same matrix on every machine, with weights that take six decimals to write."""
    random = np.random.default_rng(4)
    weights = random.integers(-200, 200, (k, c)) / 64
    return np.where(random.integers(8, size=(k, c)) == 0, weights, 0)


TO_GENERATE = [w.astype(np.float32) for w in (IN_SLOTS, BY_HAND, _pruned(12, 40))]


def by_hand(random: Generator) -> Iterator[Case]:
    used = int(BY_HAND.any(axis=0).sum())
    advice = "Load each channel that is used once, into a variable, and the others not at all."
    for pixels in (64, 49, 1):
        x, warps = random.standard_normal((6, pixels), np.float32), blocks_for(pixels, 32)
        budget = Budget("global loads", "global_loads", used * warps, advice=advice)
        args = {"x": x, "y": Output(BY_HAND @ x), "P": pixels}
        yield Case(f"P = {pixels}", warps, 32, args, [budget])


def _multiplications(record: Record) -> float:
    return sum(executed(opcode)(record) for opcode in ("fma", "mul.f", "mul.rn.f"))


def generated(random: Generator) -> Iterator[Case]:
    once = "Load each channel that is used once, into a variable, and the others not at all."
    no_zeros = "Write no term for a weight that is zero."
    for number, (w, pixels) in enumerate(zip(TO_GENERATE, (32, 49, 64), strict=True)):
        (k, c), warps = w.shape, blocks_for(pixels, 32)
        used, non_zeros = int(w.any(axis=0).sum()), int(np.count_nonzero(w))
        budgets = [
            Budget("global loads", "global_loads", used * warps, advice=once),
            Budget("multiplications", _multiplications, non_zeros * warps, advice=no_zeros),
        ]
        x = random.standard_normal((c, pixels), np.float32)
        args = {"x": x, "y": Output(w.astype(np.float64) @ x), "P": pixels}
        label = f"a {k} × {c} matrix, P = {pixels}"
        yield Case(label, warps, 32, args, budgets, defines={"CASE": number})


def slots(random: Generator) -> Iterator[Case]:
    for _ in range(2):
        x = random.standard_normal((4, 32), np.float32)
        yield Case("32 pixels", (1, 2), 32, {"x": x, "y": Output(IN_SLOTS @ x)})


def four_pixels(random: Generator) -> Iterator[Case]:
    for k, c, pixels in ((12, 20, 128), (5, 9, 196), (3, 4, 1)):
        w = random.standard_normal((k, c), np.float32) * (random.random((k, c)) < 0.4)
        w[0, 0], w[1] = 1, 0  # a matrix that is not empty, and a row that is
        x, (rows, columns) = random.standard_normal((c, pixels), np.float32), np.nonzero(w)
        args = {
            "starts": np.searchsorted(rows, np.arange(k + 1)).astype(np.int32),
            "columns": columns.astype(np.int32),
            "values": w[rows, columns],
            "x": x,
            "y": Output(w.astype(np.float64) @ x),
            "P": pixels,
        }
        advice = "Walk along the row once, and use each column and value for all four pixels."
        budget = Budget("global loads", "global_loads", 6 * len(rows) + 2 * k, advice=advice)
        grid, budgets = (blocks_for(pixels, 128), k), [] if pixels % 128 else [budget]
        yield Case(f"K = {k}, C = {c}, P = {pixels}", grid, 32, args, budgets)


EXERCISES = [
    Exercise(
        "04_by_hand",
        "by_hand",
        by_hand,
        hints=[
            "Channel `c` of this thread's pixel is `x[c * P + pixel]`. Which columns are not zero?",
            "A row of zeros needs no arithmetic. Does it need a store?",
            "For all the compiler knows, a store to `y` changes `x`, so it will not merge two "
            "loads that have a store between them.",
        ],
    ),
    Exercise(
        "04_generator",
        "generated",
        generated,
        generated_from=TO_GENERATE,
        hints=[
            "Python's loops run now, and leave only lines of text. First write a line such as "
            "`const float x3 = x[3 * P + pixel];` for each column of `w` that is not all zeros.",
            "Then, for each row: a sum that starts at 0, a line for each non-zero, and a store.",
            'C++ reads `0.5` as a float64, and `0.5f` as a float32. `f"{weight:.8e}f"` writes the '
            "second kind, with all its digits.",
        ],
    ),
    Exercise(
        "04_slots",
        "slots",
        slots,
        inline_ptx=["brx"],
        hints=[
            "Which row block is wrong? Its weights and offsets are right.",
            "A label is a place to jump to, and not a wall. What runs after a slot's last line?",
        ],
    ),
    Exercise(
        "04_four_pixels",
        "four_pixels",
        four_pixels,
        hints=[
            "Exchange the two loops. You will need four sums at once.",
            "Each pixel now needs its guard twice: where it is loaded, and where it is stored.",
        ],
    ),
]
