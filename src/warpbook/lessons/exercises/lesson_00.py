"""A first kernel."""

from collections.abc import Iterator

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.random import Generator

from warpbook.lessons.exercise import Budget, Case, Exercise, Output, blocks_for


def add(random: Generator) -> Iterator[Case]:
    for n, threads in ((256, 64), (1000, 128), (1, 32)):
        a, b = random.standard_normal((2, n), np.float32)
        args = {"a": a, "b": b, "out": Output(a + b), "n": n}
        yield Case(f"n = {n} in blocks of {threads}", blocks_for(n, threads), threads, args)


def mirror(random: Generator) -> Iterator[Case]:
    for height, width in ((32, 32), (20, 45), (37, 5), (1, 1)):
        image = random.random((height, width), np.float32)
        args = {"image": image, "out": Output(image[:, ::-1]), "height": height, "width": width}
        grid = (blocks_for(width, 32), blocks_for(height, 8))
        yield Case(f"a {height} × {width} image", grid, (32, 8), args)


def square(random: Generator) -> Iterator[Case]:
    for n, blocks, threads in ((2048, 2, 64), (1001, 3, 32), (5, 2, 64)):
        x = random.standard_normal(n, np.float32)
        advice = (
            "At each turn of the loop, the 32 threads of a warp should take 32 neighbours, and no "
            "element should be taken twice."
        )
        budget = Budget("sectors moved", "sectors", 2 * blocks_for(x.nbytes, 32), advice=advice)
        args = {"x": x, "out": Output(x * x), "n": n}
        # Where lanes loop unequally often, the compiler's unrolling puts them out of step.
        budgets = [] if n % (blocks * threads) else [budget]
        yield Case(f"n = {n} with {blocks * threads} threads", blocks, threads, args, budgets)


def smooth(random: Generator) -> Iterator[Case]:
    for rings, steps in ((3, 4), (1, 1), (2, 0)):
        x = expected = random.standard_normal((rings, 128), np.float32)
        for _ in range(steps):
            expected = (np.roll(expected, 1, axis=1) + np.roll(expected, -1, axis=1)) / 2
        advice = "Take out each barrier that protects nothing."
        budget = Budget("barriers passed", "barriers", rings * (2 * steps + 1), advice=advice)
        args = {"x": x, "out": Output(expected), "steps": steps}
        yield Case(f"{rings} × 128 values, steps = {steps}", rings, 128, args, [budget])


def blur(random: Generator) -> Iterator[Case]:
    for height, width, block in ((16, 32, (32, 8)), (21, 45, (16, 4)), (3, 1, (32, 8))):
        image = random.random((height, width), np.float32)
        padded = np.pad(image.astype(np.float64), 1, constant_values=np.nan)
        expected = np.nanmean(sliding_window_view(padded, (3, 3)), axis=(2, 3))
        args = {"image": image, "out": Output(expected), "height": height, "width": width}
        grid = (blocks_for(width, block[0]), blocks_for(height, block[1]))
        yield Case(f"a {height} × {width} image", grid, block, args)


EXERCISES = [
    Exercise(
        "00_add",
        "add",
        add,
        hints=[
            "The blocks before this one hold `blockIdx.x * blockDim.x` threads.",
            "1,000 is no multiple of 128. What should the last 24 threads do?",
        ],
    ),
    Exercise(
        "00_mirror",
        "mirror",
        mirror,
        hints=[
            "It works on a square image, where two of the arguments are equal.",
            "How many elements lie between the start of one row and the start of the next?",
        ],
    ),
    Exercise(
        "00_square",
        "square",
        square,
        hints=[
            "Write down which elements threads 0, 1 and 2 read at the loop's first turn.",
            "Deal the elements out as cards are dealt: one to each thread, and then round again.",
        ],
    ),
    Exercise(
        "00_smooth",
        "smooth",
        smooth,
        hints=[
            "The barrier that is there keeps a thread from reading a value too early. Can a thread "
            "also write one too early?",
            "Read both neighbours into a variable, wait until everybody has, and only then write.",
        ],
    ),
    Exercise(
        "00_blur",
        "blur",
        blur,
        hints=[
            "Begin as `along_rows` does. Then two loops visit the rows and columns around a pixel.",
            "Test a neighbour's row and its column separately: one step left of column 0 is still "
            "inside the array, but in the row above. Count the neighbours that pass.",
        ],
    ),
]
