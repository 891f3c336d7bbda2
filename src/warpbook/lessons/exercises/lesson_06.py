"""Winograd's algebra."""

from collections.abc import Iterator

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.random import Generator

from warpbook.lessons.exercise import Budget, Case, Exercise, Output, blocks_for
from warpbook.lessons.exercises import _rungs
from warpbook.lessons.exercises._rungs import G
from warpbook.runtime.record import Record


def triples(random: Generator) -> Iterator[Case]:
    at_points = np.vstack([np.vander([0, 1, -1, 2], 3, increasing=True), [0, 0, 1]])
    filter_transform = at_points / [[2], [2], [6], [6], [1]]
    for count in (64, 37, 1):
        d, g = random.standard_normal(3 * count + 2, np.float32), random.standard_normal(3)
        u = (filter_transform @ g).astype(np.float32)
        args = {"d": d, "u": u, "y": Output(np.correlate(d, g), tolerance=1e-4), "count": count}
        yield Case(f"{3 * count} outputs", blocks_for(count, 32), 32, args)


def nested(random: Generator) -> Iterator[Case]:
    for count in (6, 45, 1):
        g = random.standard_normal((count, 3, 3), np.float32)
        args = {"filters": g, "transformed": Output(G @ g @ G.T), "count": count}
        yield Case(f"count = {count}", blocks_for(count, 32), 32, args)


def float_instructions(record: Record) -> int:
    arithmetic = ("add", "sub", "mul", "fma")
    counts = record.opcodes().items()
    return sum(n for name, n in counts if name.startswith(arithmetic) and name.endswith("f32"))


def channels(random: Generator) -> Iterator[Case]:
    for depth, pairs in ((32, 32), (5, 41), (1, 1)):
        d = random.standard_normal((depth, 2 * pairs + 2), np.float32)
        g = random.standard_normal((depth, 3), np.float32)
        y = np.einsum("cij,cj->i", sliding_window_view(d, 3, axis=1), g)
        args = {"d": d, "u": g @ G.T, "y": Output(y, tolerance=1e-4)}
        advice = "A channel needs four additions for its inputs, and four multiply-adds."
        budget = Budget("float instructions", float_instructions, 8 * depth + 8, advice=advice)
        yield Case(
            f"{2 * pairs} outputs, channels = {depth}",
            blocks_for(pairs, 32),
            32,
            {**args, "channels": depth, "pairs": pairs},
            [budget] if pairs == 32 else [],
        )


EXERCISES = [
    Exercise(
        "06_direct",
        "conv3x3_direct",
        _rungs.direct,
        hints=[
            "Take the thread's number apart as `np.unravel_index` would: `column` is "
            "`index % width`, `row` is `index / width % height`, and so on. The last block has "
            "threads to spare.",
            "`x[n, c, r, s]` is `x[((n * channels + c) * height + r) * width + s]`.",
            "Tap (i, j) meets pixel (`row + i - 1`, `column + j - 1`). The padding is not in "
            "memory, so skip a tap that falls outside the image.",
        ],
    ),
    Exercise(
        "06_per_tile",
        "conv3x3_per_tile",
        _rungs.per_tile,
        hints=[
            "Start from your `conv3x3_direct`, with `down` and `across` in place of the height and "
            "width. Load the tile into a `float v[4][4]`, with 0 for what is outside the image.",
            "Write each 1-D transform once, as a function: Bᵀ takes (d0, d1, d2, d3) to "
            "(d0 - d2, d1 + d2, d2 - d1, d1 - d3). Apply it to each column, and then to each row "
            "of the result. With parameters of type `float&` it can work in place.",
            "Keep 16 sums across the channels, and apply Aᵀ after the loop. Where the height or "
            "width is odd, some of a tile's four outputs must not be stored.",
        ],
    ),
    Exercise(
        "06_transform",
        "transform",
        _rungs.transform,
        hints=[
            "There are two separate jobs, so write two `if`s and no `return`. Thread `i` takes "
            "filter `i % filters` of channel `i / filters`, if there is one. Tiles go likewise.",
            "`load_tile(x, shape, tile_at(t, shape), c, d)` fills a `float d[16]`, and "
            "`transform_input(d, elements)` another.",
            "`v[e, c, t]` is `v[(e * channels + c) * tiles + t]`.",
        ],
    ),
    Exercise(
        "06_multiply",
        "multiply",
        _rungs.multiply,
        hints=[
            "`blockIdx.y` is the element. With `filter_blocks = (filters + SIDE - 1) / SIDE`, the "
            "quotient and remainder of `blockIdx.x` by it pick the block's tiles and filters.",
            "As a porter, thread (tx, ty) brings filter tx and tile tx of channel `first + ty`, "
            "or zero past an edge. As a calculator it has filter ty and tile tx.",
        ],
    ),
    Exercise(
        "06_untransform",
        "untransform",
        _rungs.untransform,
        hints=[
            "Thread `i` takes tile `i % tiles` and filter `i / tiles`. Its 16 elements lie a whole "
            "matrix apart.",
            "`transform_output` makes a `float pixels[4]`, and `store_tile` minds the edges.",
        ],
    ),
    Exercise(
        "06_triples",
        "triples",
        triples,
        hints=[
            "`derive([0, 1, -1, 2])` gives the three matrices. Your thread needs the first and "
            "the last.",
            "Each row of Bᵀ becomes one line: a sum of the five inputs, times one entry of `u`. "
            "Each row of Aᵀ then makes an output from those five products.",
        ],
    ),
    Exercise(
        "06_nested",
        "nested",
        nested,
        hints=[
            "Which entries of each 4 × 4 result are right? What does a blur have in common with "
            "its transpose?",
            "The first pass takes columns and writes columns. What does the second take, and what "
            "does it write?",
        ],
    ),
    Exercise(
        "06_channels",
        "sum_channels",
        channels,
        hints=[
            "The output transform is linear: the sum of the transforms is the transform of the "
            "sum.",
            "Keep four running sums in place of two, and transform them once, after the loop.",
        ],
    ),
]
