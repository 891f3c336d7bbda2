"""The bits of a float, what splitting it costs in error, and the floors under a convolution."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from warpbook.bench.paper import LAYERS, case_name, layer_shape
from warpbook.bench.ratios import times
from warpbook.bench.runs import Run
from warpbook.ops.tuned.floors import direct_demand, winograd_demand
from warpbook.views import style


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


def floors(run: Run, images: int) -> Figure:
    """For each layer, what each algorithm's bytes and products would take, and what `auto` took."""
    title = "Deeper in the network, Winograd's traffic shrinks and direct's arithmetic does not"
    note = (
        f"{images} images. The bars are computed: bytes at this run's copy rate, as if no cache "
        "helped, and products at the rate that cuBLAS reached in fp16."
    )
    figure = style.new_figure(title, [run], (9, 3.9), note)
    measured = times(run.timings, "auto", "conv3x3")
    panels = figure.subplots(1, len(LAYERS), sharey=True)
    for axes, layer in zip(panels, LAYERS, strict=True):
        shape = layer_shape(layer, images)
        works, places = (direct_demand(shape), winograd_demand(shape)), np.arange(2)
        moving = [1e6 * work.bytes / run.meta["copy_bytes_per_s"] for work in works]
        multiplying = [1e6 * work.tensor_flops / run.meta["tensor_flops_per_s"] for work in works]
        axes.bar(places - 0.2, moving, 0.38, color=style.SKY, label="moving the bytes")
        axes.bar(places + 0.2, multiplying, 0.38, color=style.ORANGE, label="multiplying")
        took = measured.get(case_name(shape), np.nan)
        axes.axhline(took, color=style.colour("auto"), linestyle="--", label="auto, measured")
        axes.set_xticks(places, ["direct", "F(4×4)"])
        axes.set_xlabel(f"{layer}: {shape.c} channels\nof {shape.h} × {shape.w}")
        axes.grid(axis="y")
    panels[0].set_ylabel("time (µs)")
    panels[-1].legend(loc="upper right")
    return figure
