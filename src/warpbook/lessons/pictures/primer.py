"""An array as a pointer sees it."""

from collections.abc import Mapping

from matplotlib.figure import Figure

from warpbook.lessons.pictures.boxes import box
from warpbook.runtime.base import Array
from warpbook.views import style


def pointers(matrix: Array, places: Mapping[str, int]) -> Figure:
    """The matrix in one line, with an arrow at each named place in it."""
    note = "A colour is a row of the NumPy array. Under each element is its index."
    figure = style.new_figure("A pointer is a place in one long line", size=(8, 1.9), note=note)
    axes = figure.subplots()
    colours = (style.SKY, style.ORANGE, style.GREEN)
    for i, value in enumerate(matrix.flat):
        box(axes, (i, 0, 1, 1), colours[i // matrix.shape[1] % len(colours)], f"{value:g}")
        axes.text(i + 0.5, -0.35, str(i), ha="center", va="center", size=8, color=style.MUTED)
    for name, i in places.items():
        arrow = {"arrowstyle": "->", "color": style.INK}
        axes.annotate(name, (i + 0.5, 1), (i + 0.5, 1.9), ha="center", arrowprops=arrow)
    axes.set(xlim=(0, matrix.size), ylim=(-0.6, 2.4))
    axes.set_axis_off()
    return figure
