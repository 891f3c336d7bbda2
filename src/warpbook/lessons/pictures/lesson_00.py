"""Threads, blocks and memories, and the stopwatches."""

from collections.abc import Mapping

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba
from matplotlib.figure import Figure
from matplotlib.patches import ConnectionPatch, Rectangle

from warpbook.bench.photograph import load_photograph
from warpbook.bench.runs import Run
from warpbook.ops.plan import ceil_div
from warpbook.runtime.base import Array
from warpbook.simulator.syntax import WARP
from warpbook.views import style
from warpbook.views.ladder import beside


def grey_photograph() -> Array:
    """(220, 200) float32 from 0 to 1. Neither side is a multiple of 32."""
    return (load_photograph()[:220, :200].mean(axis=2) / 255).astype(np.float32)


def photographs(title: str, images: Mapping[str, Array]) -> Figure:
    figure = style.new_figure(title, size=(6, 3))
    for axes, (name, image) in zip(figure.subplots(1, len(images)), images.items(), strict=True):
        axes.imshow(image, "gray", vmin=0, vmax=1)
        axes.set_title(name)
        axes.set_axis_off()
    return figure


def grid_of_blocks(image: Array, block: tuple[int, int] = (32, 8)) -> Figure:
    """The launch of a kernel whose x counts rows, and one of its blocks from close by."""
    title = "A launch is a grid of blocks, and a block is a few warps of 32 threads"
    figure = style.new_figure(title, size=(8.5, 4.4))
    whole, close = figure.subplots(1, 2, width_ratios=(3, 2))
    (rows, cols), (height, width) = block, image.shape
    down, across = ceil_div(height, rows), ceil_div(width, cols)
    whole.imshow(image, "gray", vmin=0, vmax=1, extent=(0, width, height, 0))
    whole.hlines(rows * np.arange(down + 1), 0, across * cols, style.SKY, linewidth=0.6)
    whole.vlines(cols * np.arange(across + 1), 0, down * rows, style.SKY, linewidth=0.6)
    whole.set(xlabel="column", ylabel="row", ylim=(down * rows + 1, 0))
    whole.set_title(f"The grid: {down} × {across} blocks, a thread for each pixel")
    left, top = (across - 4) * cols, 2 * rows
    whole.add_patch(Rectangle((left, top), cols, rows, fill=False, color=style.ORANGE, lw=2))
    for corner in (0, 1):
        start, end = (left + cols, top + corner * rows), (0, 1 - corner)
        line = ConnectionPatch(start, end, whole.transData, close.transAxes, color=style.ORANGE)
        line.set_in_layout(False)
        figure.add_artist(line)

    threads = np.arange(rows * cols).reshape(cols, rows).T
    shades = np.array([to_rgba(style.ORANGE, alpha) for alpha in (0.45, 0.15)])
    close.imshow(shades[threads // WARP % 2], aspect="auto", interpolation="nearest")
    for (x, y), number in np.ndenumerate(threads):
        close.text(y, x, str(number), ha="center", va="center", size=6.5)
    close.set(xlabel="threadIdx.y", ylabel="threadIdx.x", xticks=range(cols))
    close.yaxis.tick_right()
    close.yaxis.set_label_position("right")
    close.set_title(f"One block of {rows} × {cols}: each stripe is a warp")
    return figure


def memories() -> Figure:
    figure = style.new_figure("The nearer a memory is, the smaller and faster", size=(8.5, 3.9))
    axes = figure.subplots()
    axes.set(xlim=(0, 100), ylim=(0, 45))
    axes.set_axis_off()
    _box(axes, (0.5, 2, 17, 10), style.MUTED, "The CPU's memory\nNumPy arrays")
    _box(axes, (28, 0.5, 71.5, 44), "white", "")
    axes.text(29, 42, "The GPU", weight="bold")
    _box(axes, (30, 2, 68, 10), style.SKY, "Global memory: gigabytes, for all threads\nCuPy arrays")
    _box(axes, (30, 13, 68, 4), style.SKY, "L2 cache: megabytes, which the hardware fills")
    for left in (30, 60):
        _box(axes, (left, 18, 29, 22.5), "white", "")
        axes.text(left + 1, 38, "A multiprocessor (SM)")
        _box(axes, (left + 1, 30.6, 27, 6), style.ORANGE, "Registers: a thread's own\nvariables")
        _box(
            axes, (left + 1, 23.8, 27, 6), style.GREEN, "Shared memory: tens of\nkilobytes a block"
        )
        _box(axes, (left + 1, 19, 27, 4), style.SKY, "L1 cache: the SM's own")
    axes.text(94, 29, "and\ndozens\nmore", ha="center", va="center", color=style.MUTED)
    axes.annotate("", (30, 7), (17.5, 7), arrowprops={"arrowstyle": "<->", "color": style.INK})
    axes.text(23, 8.5, "slow\ncopies", ha="center")
    return figure


def _box(axes: Axes, place: tuple[float, float, float, float], colour: str, text: str) -> None:
    x, y, width, height = place
    shade = to_rgba(colour, 0.3)
    axes.add_patch(Rectangle((x, y), width, height, facecolor=shade, edgecolor=style.MUTED))
    axes.text(x + width / 2, y + height / 2, text, ha="center", va="center")


def stopwatches(run: Run) -> Figure:
    figure = style.new_figure("One launch, four stopwatches", [run], (8, 2.8), "Medians.")
    axes, table = figure.subplots(), run.table("stopwatches")
    if table is None:
        style.not_measured(axes, "This run did not measure it.")
        return figure
    times = table["median_us"]
    axes.scatter(times, list(map(style.plain, table["method"])), color=style.colour("along_rows"))
    for place, time in enumerate(times):
        beside(axes, 1.05 * time, place, f"{style.number(time)} µs")
    style.log_scale(axes, "x")
    limits = {"xlim": (times.min() / 2, times.max() * 4), "ylim": (len(times) - 0.5, -0.5)}
    axes.set(xlabel="time (µs), on a logarithmic scale", **limits)
    axes.grid(axis="x")
    return figure
