"""The first lesson's kernel, out = gain · image, and what different stopwatches make of it."""

from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from warpbook.bench.experiment import Experiment, positive, sizes_in
from warpbook.bench.inputs import normal
from warpbook.bench.rows import Row
from warpbook.bench.trial import Prepared, checked_error, trial
from warpbook.ops.call import check_size
from warpbook.ops.plan import ceil_div
from warpbook.runtime.devices import current_device
from warpbook.runtime.module import own_kernel
from warpbook.runtime.timer import time_calls, time_on_host

FILES = {"down_columns": "brighten/1_down_columns.cu", "along_rows": "brighten/2_along_rows.cu"}
CASE = "H{}_W{}"
GAIN = 1.5
BLOCK = (32, 8)
SIDE = 4096  # the image and the result take 134 MB, which is more than an L2 cache holds
CHECK_LIMIT = 1e-7
STOPWATCH_REPEATS = 5


def launch(name: str, image: Any) -> Prepared:
    xp = current_device().xp
    out = xp.empty_like(image)
    if name == "cupy":
        return Prepared(lambda: xp.multiply(image, np.float32(GAIN), out=out), out)
    height, width = image.shape
    x, y = (height, width) if name == "down_columns" else (width, height)
    grid = (ceil_div(x, BLOCK[0]), ceil_div(y, BLOCK[1]))
    kernel = own_kernel(FILES[name], name)
    return Prepared(partial(kernel, grid, BLOCK, (image, out, GAIN, height, width)), out)


def rows(height: int, width: int) -> Iterator[Row]:
    image = normal(height, width)
    expected = GAIN * image.astype(np.float64)
    for name in (*FILES, "cupy"):
        row = Row("brighten", CASE.format(height, width), name)
        yield trial(row, partial(launch, name, image), expected)


def stopwatches(quick: bool) -> dict[str, pd.DataFrame]:
    """One and the same launch, timed in four ways."""
    image = normal(SIDE, SIDE)
    on_host, brighten = image.get(), launch("along_rows", image)
    wait = current_device().xp.cuda.Device().synchronize

    def host_clock(*steps: Callable[[], object]) -> float:
        return time_on_host(lambda: [step() for step in steps], STOPWATCH_REPEATS, wait).median_us

    with_copies = (partial(image.set, on_host), brighten.run, brighten.output.get)
    medians = {
        "GPU events": time_calls(brighten.run).median_us,
        "CPU clock, not waiting": host_clock(brighten.run),
        "CPU clock, waiting": host_clock(brighten.run, wait),
        "CPU clock, with the copies": host_clock(*with_copies),
    }
    return {"stopwatches": pd.DataFrame(medians.items(), columns=["method", "median_us"])}


def check() -> Iterator[tuple[str, float, float]]:
    image = normal(37, 45)
    for name in FILES:
        yield name, checked_error(launch(name, image), GAIN * image.astype(np.float64)), CHECK_LIMIT


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--height", type=positive, default=SIDE)
    parser.add_argument("--width", type=positive, default=SIDE)


def bench(args: Namespace) -> Iterator[Row]:
    check_size("the image", (args.height, args.width))
    return rows(args.height, args.width)


EXPERIMENT = Experiment(
    summary="The first lesson's kernel, which multiplies an image by a number, beside CuPy",
    check=check,
    measure=lambda quick: rows(SIDE, SIDE),
    tables=stopwatches,
    add_arguments=add_arguments,
    bench=bench,
    case=lambda case, data_format: rows(*sizes_in(case, CASE)),
)
