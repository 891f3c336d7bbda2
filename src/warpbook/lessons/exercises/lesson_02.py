"""Inline PTX."""

from collections.abc import Iterator

import numpy as np
from numpy.random import Generator

from warpbook.lessons.exercise import Budget, Case, Exercise, Output, blocks_for, executed

THREADS = 64


def row_max(random: Generator) -> Iterator[Case]:
    for rows, cols, lowest in ((40, 7, 0), (70, 3, -99), (3, 1, -99)):
        x = random.integers(lowest, 100, (rows, cols), np.int32)
        args = {"x": x, "out": Output(x.max(axis=1)), "rows": rows, "cols": cols}
        label = f"{rows} × {cols} values from {lowest} to 99"
        yield Case(label, blocks_for(rows, THREADS), THREADS, args)


def shift(random: Generator) -> Iterator[Case]:
    for n, by in ((128, 5), (100, -7), (33, 0), (3, 40)):
        x = random.integers(1, 1000, n, np.int32)
        expected = np.pad(x, abs(by))[abs(by) + by :][:n]
        args = {"x": x, "out": Output(expected), "n": n, "by": by}
        yield Case(f"n = {n}, by = {by}", blocks_for(n, THREADS), THREADS, args)


def long_add(random: Generator) -> Iterator[Case]:
    for n in (64, 70, 1):
        a, b = random.integers(0, 2**32, (2, n, 3), np.uint32)
        b[::4, 1] = ~a[::4, 1]  # a carry into the middle word then runs right through it
        sums = a.astype(np.uint64) + b
        for word in (1, 2):
            sums[:, word] += sums[:, word - 1] >> 32
        advice = "Let the carry flag take each carry to the next word."
        needed = 2 * blocks_for(n, 32)
        budget = Budget("addc instructions run", executed("addc"), at_least=needed, advice=advice)
        args = {"a": a, "b": b, "out": Output(sums.astype(np.uint32)), "n": n}
        yield Case(f"n = {n}", blocks_for(n, THREADS), THREADS, args, [budget])


EXERCISES = [
    Exercise(
        "02_row_max",
        "row_max",
        row_max,
        inline_ptx=["setp|max"],
        hints=[
            "The first case passes. What do the values of the second have that those do not?",
            "A register is only bits. Which instruction has to know what they mean?",
        ],
    ),
    Exercise(
        "02_shift",
        "shift",
        shift,
        inline_ptx=["ld.global"],
        hints=[
            "`tiled_ptx` fills its tiles so: a zero first, and then a load under a predicate.",
            "`setp.lt.and.s32 p, a, b, p` sets `p` to `a < b and p`. Addresses count bytes.",
        ],
    ),
    Exercise(
        "02_long_add",
        "long_add",
        long_add,
        inline_ptx=["addc"],
        hints=[
            'One `asm` holds the instructions, with three `"=r"` outputs and six `"r"` inputs.',
            "The middle word both takes a carry and makes one.",
        ],
    ),
]
