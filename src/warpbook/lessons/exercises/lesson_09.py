"""The exchange at the end of the fused Winograd kernel."""

import functools
from collections.abc import Iterator, Sequence

import numpy as np
from numpy.random import Generator

from warpbook.bench.experiments.layouts import trace_layout
from warpbook.lessons.exercise import Budget, Case, Exercise, Output, blocks_for
from warpbook.ops.conv3x3 import reference
from warpbook.ops.plan import ConvShape
from warpbook.ops.winograd import BLOCK_FILTERS, BLOCK_TILES, STEP_CHANNELS, THREADS
from warpbook.runtime.record import Record
from warpbook.simulator.trace import Counts

_G = np.array([[1, 0, 0], [0.5, 0.5, 0.5], [0.5, -0.5, 0.5], [0, 0, 1]])
_WHOLE_BLOCK = ConvShape(n=BLOCK_TILES, c=STEP_CHANNELS, h=2, w=2, k=BLOCK_FILTERS)
_RAGGED = (ConvShape(n=3, c=9, h=5, w=3, k=70), ConvShape(n=6, c=1, h=3, w=5, k=5))


def barrier(random: Generator) -> Iterator[Case]:
    for blocks in (1, 3):
        x = random.standard_normal((blocks, 8, 32), np.float32)
        scales = random.standard_normal(4, np.float32)
        differences = x - np.roll(x, -1, axis=1)
        expected = scales.reshape(4, 1, 1) * differences[:, None, ::-1]
        advice = "Two buffers spare the rounds a second barrier. Only one place lacks one."
        budget = Budget("barriers passed", "barriers", 6 * blocks, advice=advice)
        args = {"x": x, "scales": scales, "out": Output(expected)}
        yield Case(f"a grid of {blocks}", blocks, THREADS, args, [budget])


@functools.cache
def _main_loop() -> Counts:
    return trace_layout("sts64", _WHOLE_BLOCK).counts("sum_products(")


def _exchange(what: str, fields: Sequence[str], at_most: int, advice: str) -> Budget:
    """A budget for all that a block does outside the main loop, which every layout shares."""

    def count(record: Record) -> float:
        return sum(getattr(record.totals, each) - getattr(_main_loop(), each) for each in fields)

    return Budget(f"{what} in the exchange", count, at_most, advice=advice)


def _convolutions(random: Generator, own_budgets: Sequence[Budget]) -> Iterator[Case]:
    budgets = [
        _exchange("wavefronts", ["wavefronts"], 2048, "Type your indices into the bank explorer."),
        *own_budgets,
        Budget("sectors stored", "store_sectors", 1024, advice="A warp should store whole rows."),
        Budget("bytes of stack", "stack_bytes", 0, advice="Index `sums` with constants only."),
    ]
    for shape in (_WHOLE_BLOCK, *_RAGGED):
        n, c, h, w, k = shape
        x = random.standard_normal(shape.input_shape("CHWN"), np.float32)
        weights = random.standard_normal(shape.filter_shape("CHWN"), np.float32)
        u = np.einsum("ir,crsk,js->cijk", _G, weights, _G).astype(np.float32, order="C")
        u = np.pad(u, [(0, -c % STEP_CHANNELS), (0, 0), (0, 0), (0, -k % BLOCK_FILTERS)])
        args = {"x": x, "u": u, "y": Output(reference(x, weights, "CHWN"))}
        args |= {"images": n, "channels": c, "height": h, "width": w, "filters": k}
        tiles = n * blocks_for(h, 2) * blocks_for(w, 2)
        grid = blocks_for(tiles, BLOCK_TILES) * blocks_for(k, BLOCK_FILTERS)
        label = f"{n} images of {h} × {w}, C = {c}, K = {k}"
        yield Case(label, grid, THREADS, args, budgets * (shape == _WHOLE_BLOCK), 64 * 1024)


def lds64(random: Generator) -> Iterator[Case]:
    loads = _exchange("load instructions", ["shared_loads"], 512, "Keep the 8-byte loads.")
    return _convolutions(random, [loads])


def fifth(random: Generator) -> Iterator[Case]:
    instructions = ["shared_loads", "shared_stores"]
    budgets = [
        _exchange("cycles", ["shared_cycles"], 2048, "An idle phase still takes its turn."),
        _exchange("barriers", ["barriers"], 4, "Use two buffers in turn, and say so in BUFFERS."),
        _exchange("loads and stores", instructions, 768, "Store 16 bytes at a time, and load 8."),
    ]
    return _convolutions(random, budgets)


EXERCISES = [
    Exercise(
        "09_barrier",
        "exchange",
        barrier,
        hints=[
            "`stage` and `buffers[0]` are the same memory. Who reads it last, and who writes it "
            "next?",
            "The fused kernel has the barrier that this one lacks, at the end of `sum_products`.",
        ],
    ),
    Exercise(
        "09_lds64",
        "winograd_fused",
        lds64,
        hints=[
            "The stores are fine. Each half of the reading warp should load 16 consecutive "
            "`float2`s, which is all of one pair `p`.",
            "Then the half of the warp picks `p`, and bit 3 of the lane picks the filter. "
            "`reader.filter` assumes that the half picks the filter, so work out your own.",
        ],
    ),
    Exercise(
        "09_fifth",
        "winograd_fused",
        fifth,
        hints=[
            "Meet one budget at a time. A phase of 8 storing lanes has 4 filters × 2 runs of "
            "tiles, and the filters all start in bank 0. Two padded buffers will not fit.",
            "Rotate each filter's 8 `float4`s, in `place`, by twice its `stretch`.",
            "For 8-byte loads, let each half of a warp take one filter, and each lane two "
            "neighbouring tiles of it. Such a layout is `PAIRED`.",
        ],
    ),
]
