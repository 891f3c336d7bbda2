"""The fused Winograd kernel."""

from collections.abc import Iterator

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.random import Generator

from warpbook.lessons.exercise import Budget, Case, Exercise, Output, blocks_for
from warpbook.lessons.exercises import _rungs


def mask(random: Generator) -> Iterator[Case]:
    for height, width in ((8, 12), (7, 5), (1, 1), (22, 27)):
        x = random.standard_normal((height, width), np.float32)
        padded = np.pad(x, ((1, 1 + -height % 4), (1, 1 + -width % 4)))
        tiles = sliding_window_view(padded, (6, 6))[::4, ::4].reshape(-1, 36)
        args = {"x": x, "tiles": Output(tiles), "height": height, "width": width}
        yield Case(f"a {height} × {width} image", blocks_for(len(tiles), 32), 32, args)


def pipeline(random: Generator) -> Iterator[Case]:
    for channels in (16, 8, 13, 3):
        v, u = random.standard_normal((2, channels, 32), np.float32)
        args = {"v": v, "u": u, "m": Output(u.T @ v), "channels": channels}
        yield Case(f"{channels} channels", 1, 256, args)


def fragments(random: Generator) -> Iterator[Case]:
    for channels in (8, 3, 1):
        v = random.standard_normal((channels, 32), np.float32)
        u = random.standard_normal((channels, 64), np.float32)
        advice = "Each channel may take four loads of 16 bytes, which must feed 64 multiply-adds."
        budgets = [
            Budget("loads from shared memory", "shared_loads", 4 * channels, advice=advice),
            Budget("global loads", "global_loads", 3 * channels, advice="Read only the stage."),
        ]
        args = {"v": v, "u": u, "m": Output(u.T @ v), "channels": channels}
        yield Case(f"channels = {channels}", 1, 32, args, budgets)


EXERCISES = [
    Exercise(
        "07_fused_simple",
        "conv3x3_fused_simple",
        _rungs.fused_simple,
        hints=[
            "Start from `multiply`. Give its sum, and each of its shared arrays, one more axis: "
            "the 16 elements.",
            "Where the porter read one number of `u` and one of `v`, it now does what a thread of "
            "`transform` did. `load_filter` and `load_tile` give zeros past every edge.",
            "After the loop a thread has what a thread of `untransform` read. It brought filter "
            "tx, but its sums are those of filter ty.",
        ],
    ),
    Exercise(
        "07_mask",
        "gather_tiles",
        mask,
        hints=[
            "Input (i, j) of the tile is pixel (`row - 1 + i`, `column - 1 + j`) of the image.",
            "A plain `1` has 32 bits, so `1 << 35` cannot work. `1ULL` has 64.",
        ],
    ),
    Exercise(
        "07_pipeline",
        "pipeline",
        pipeline,
        hints=[
            "With 13 channels, what do warps 5, 6 and 7 put on the stage in the second step?",
            "A register that is not loaded keeps what it held. Compare the `fetch` of the real "
            "kernel.",
        ],
    ),
    Exercise(
        "07_fragments",
        "one_element",
        fragments,
        hints=[
            "A lane's 64 sums are now 1 tile × 64 filters, and need 65 numbers a channel. Which "
            "shape needs the fewest?",
            "Give a lane tiles `8 * (lane % 4)` onwards, and filters `8 * (lane / 4)` onwards. "
            "The stores at the end must follow.",
            "`reinterpret_cast<const float4*>(inputs[c])[n]` loads tiles 4n to 4n + 3, as its "
            "`.x`, `.y`, `.z` and `.w`.",
        ],
    ),
]
