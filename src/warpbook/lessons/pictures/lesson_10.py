"""The bits of a float, the error of splitting it, an mma's fragments, and a layer's floors."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.colors import to_rgba
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from warpbook.bench.paper import LAYERS, case_name, layer_shape
from warpbook.bench.ratios import times
from warpbook.bench.runs import Run
from warpbook.ops.tuned.floors import direct_demand, winograd_demand
from warpbook.runtime.base import Array
from warpbook.views import style

# For each algorithm, the microseconds that its bytes need and those that its products need.
Floors = Mapping[str, tuple[float, float]]


def formats() -> Figure:
    title = "Two fp16 numbers have nearly the digits of a float32, but not its range"
    note = (
        "A box is a bit. Signs are left out, and the first significant bit is implied, not stored."
    )
    figure = style.new_figure(title, size=(8.5, 2.6), note=note)
    axes = figure.subplots()
    rows = {"float32": (8, 24, 0), "TF32": (8, 11, 0), "fp16": (5, 11, 0), "two fp16": (5, 11, 11)}
    for row, (exponent, high, low) in enumerate(rows.values()):
        parts = (
            (-exponent - 1, exponent, style.ORANGE),
            (0, high, style.BLUE),
            (high, low, style.SKY),
        )
        for first, count, colour in parts:
            for bit in range(first, first + count):
                axes.add_patch(Rectangle((bit, row - 0.35), 1, 0.7, fc=colour, ec="white"))
    axes.set(xlim=(-9.2, 24.2), ylim=(len(rows) - 0.5, -0.5))
    axes.set_yticks(range(len(rows)), list(rows))
    axes.set_xticks([-5, 11, 22, 24], ["exponent: the range", "11 significant bits", "22", "24"])
    return figure


def error_curves(
    title: str, xlabel: str, x: Sequence[float], curves: Mapping[str, Sequence[float]]
) -> Figure:
    """Two curves of relative errors. An error of 1 or more, infinite ones too, is drawn at 1."""
    figure = style.new_figure(title, size=(7.5, 3.2), note="NumPy, against float64.")
    axes = figure.subplots()
    lines = zip(curves.items(), (style.ORANGE, style.BLUE), ("s-", "o-"), strict=True)
    for (name, errors), colour, line in lines:
        axes.plot(x, np.minimum(errors, 1), line, color=colour, label=name, markersize=4)
    style.log_scale(axes, "y")
    axes.set(xlabel=xlabel, ylabel="relative error, logarithmic")
    axes.grid(axis="y")
    axes.legend(loc="upper left", bbox_to_anchor=(1, 1))
    return figure


def fragments(holders: Mapping[str, Array], lane: int) -> Figure:
    """Matrices whose entries are the lanes that hold them, with one lane's entries in colour."""
    title = "No lane of an mma holds a whole row or column: the warp multiplies as one"
    note = f"A number is the lane that holds that element. Orange: the fragments of lane {lane}."
    figure = style.new_figure(title, size=(9, 4.4), note=note)
    widths = [lanes.shape[1] for lanes in holders.values()]
    panels = figure.subplots(1, len(holders), width_ratios=widths, squeeze=False)[0]
    for axes, (name, lanes) in zip(panels, holders.items(), strict=True):
        mine = (lanes == lane)[..., None]
        shades = np.where(mine, to_rgba(style.ORANGE, 0.8), to_rgba(style.MUTED, 0.13))
        axes.pcolormesh(shades, edgecolor="white", linewidth=0.8)
        for (row, column), holder in np.ndenumerate(lanes):
            place = (column + 0.5, row + 0.55)
            axes.text(*place, str(holder), ha="center", va="center", size=7, in_layout=False)
        rows, columns = lanes.shape
        axes.set(title=f"{name}: {rows} × {columns}", ylim=(rows, 0))
        axes.set_axis_off()
    return figure


def floors(run: Run, images: int) -> Figure:
    """`floor_bars` of the bytes and products that the kernels' own plans count."""
    bandwidth, rate = run.meta["copy_bytes_per_s"], run.meta["tensor_flops_per_s"]

    def of(layer: str) -> Floors:
        shape = layer_shape(layer, images)
        works = {"direct": direct_demand(shape), "F(4×4)": winograd_demand(shape)}
        return {
            name: (1e6 * work.bytes / bandwidth, 1e6 * work.tensor_flops / rate)
            for name, work in works.items()
        }

    return floor_bars(run, images, {layer: of(layer) for layer in LAYERS})


def floor_bars(run: Run, images: int, layers: Mapping[str, Floors]) -> Figure:
    """The floors of each layer, and what `auto` took there if the run has it."""
    title = "Deeper in the network, Winograd's traffic shrinks and direct's arithmetic does not"
    note = (
        f"{images} images. The bars are computed: bytes at this run's copy rate, as if no cache "
        "helped, and products at the rate that cuBLAS reached in fp16."
    )
    figure = style.new_figure(title, [run], (9, 3.9), note)
    measured = times(run.timings, "auto", "conv3x3")
    panels = figure.subplots(1, len(layers), sharey=True, squeeze=False)[0]
    for axes, (layer, algorithms) in zip(panels, layers.items(), strict=True):
        places = np.arange(len(algorithms))
        moving, multiplying = zip(*algorithms.values(), strict=True)
        axes.bar(places - 0.2, moving, 0.38, color=style.SKY, label="moving the bytes")
        axes.bar(places + 0.2, multiplying, 0.38, color=style.ORANGE, label="multiplying")
        axes.set_xticks(places, list(algorithms))
        axes.set_xlabel(layer)
        axes.grid(axis="y")
        if layer in LAYERS and (case := case_name(layer_shape(layer, images))) in measured:
            colour = style.colour("auto")
            axes.axhline(measured[case], color=colour, linestyle="--", label="auto, measured")
    panels[0].set_ylabel("time (µs)")
    panels[-1].legend(loc="upper right")
    return figure
