"""Channels being mixed, and what a pruned matrix asks its kernel to load."""

import numpy as np
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from warpbook.bench.photograph import load_photograph
from warpbook.bench.runs import Run
from warpbook.ops.sparse.blocking import count_loads
from warpbook.runtime.base import Array
from warpbook.views import style
from warpbook.views.sections.sparse import layers_table, summary_table
from warpbook.views.tables import Table

__all__ = ["colour_photograph", "layers_table", "mixing", "row_blocks", "summary"]


def colour_photograph() -> Array:
    """(3, 112, 112) float32 from 0 to 1: red, green and blue."""
    return (load_photograph()[::2, ::2].transpose(2, 0, 1) / 255).astype(np.float32, order="C")


def mixing(w: Array, x: Array, y: Array) -> Figure:
    """The channels of x along the top, those of y down the side, and the weights between them."""
    title = "Each output channel is a weighted sum of the input channels"
    figure = style.new_figure(title, size=(6.6, 4.4))
    filters, channels = w.shape
    panels = figure.subplots(filters + 1, channels + 1)
    for axes in panels.flat:
        axes.set_axis_off()
    for c, axes in enumerate(panels[0, :-1]):
        axes.imshow(x[c], "gray", vmin=0, vmax=1)
        axes.set_title(f"x[{c}]")
    for k, axes in enumerate(panels[1:, -1]):
        axes.imshow(y[k], "gray")
        axes.set_title(f"y[{k}]")
    for (k, c), weight in np.ndenumerate(w):
        text, ink = f"w[{k}, {c}] = {weight:g}", style.INK if weight else style.VERMILION
        panels[k + 1, c].text(0.5, 0.5, text, ha="center", va="center", size=10, color=ink)
    return figure


def row_blocks(w: Array, rows: int) -> Figure:
    """The non-zeros of w, on its side, and the channels that each block of rows has to load."""
    title = (
        f"With rows={rows}, a pixel takes {count_loads(w, rows)} loads "
        f"for its {np.count_nonzero(w)} multiply-adds"
    )
    figure = style.new_figure(title, size=(8, 4.4))
    axes = figure.subplots()
    firsts = np.arange(0, len(w), rows)
    loaded = np.logical_or.reduceat(w != 0, firsts)[np.arange(len(w)) // rows]
    shades = ListedColormap(["white", style.RULE, style.BLUE])
    axes.imshow(np.where(w != 0, 2, loaded).T, shades, vmin=0, vmax=2, interpolation="nearest")
    axes.vlines(firsts[1:] - 0.5, -0.5, w.shape[1] - 0.5, style.INK, linewidth=0.6)
    axes.set(xlabel="row of w (filter), cut into row blocks", ylabel="column of w (channel)")
    kinds = {"a non-zero": style.BLUE, "its channel, loaded once for the row block": style.RULE}
    handles = [Patch(color=shade, label=name) for name, shade in kinds.items()]
    axes.legend(handles=handles, ncols=2, loc="lower left", bbox_to_anchor=(0, 1))
    return figure


def summary(run: Run) -> Table:
    return Table(summary_table(run))
