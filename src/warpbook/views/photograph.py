"""The photograph beside the feature maps that a kernel made of it."""

import numpy as np
from matplotlib.patches import Rectangle

from warpbook.bench.photograph import STEM_STRIDE, WHOLE, PhotographResult
from warpbook.views import style

ROWS, COLUMNS = 2, 4


def feature_maps(result: PhotographResult) -> style.Sheet:
    cropped = result.window != WHOLE
    figure = style.new_figure(
        "ResNet-18's first 3×3 layer picks out edges and textures in a real photograph",
        size=(9, 4.4 if style.on_phone() else 3.7),
        note=f"The {ROWS * COLUMNS} most varied of {len(result.feature_maps)} feature maps, from "
        f"kernel {result.shown} {'on the marked crop' if cropped else 'on the whole image'}; error "
        f"{result.errors[result.shown]:.1e} against float64. Each has its own scale, from dark to "
        "light. Photograph: Stefan van der Walt, CC0. Weights: timm/resnet18.a1_in1k.",
    )
    if style.on_phone():
        grid = figure.add_gridspec(2 * ROWS, COLUMNS)
        axes, (top, left) = figure.add_subplot(grid[:ROWS, :]), (ROWS, 0)
    else:
        grid = figure.add_gridspec(ROWS, ROWS + COLUMNS)
        axes, (top, left) = figure.add_subplot(grid[:, :ROWS]), (0, ROWS)
    axes.imshow(result.photograph)
    if cropped:
        rows, columns = result.window
        corner = (STEM_STRIDE * columns.start, STEM_STRIDE * rows.start)
        width, height = (STEM_STRIDE * (part.stop - part.start) for part in (columns, rows))
        axes.add_patch(Rectangle(corner, width, height, fill=False, color="white", linewidth=2))
    # The border sees the zero padding, and would set every map's scale.
    inner = result.feature_maps[:, 1:-1, 1:-1]
    for place, k in enumerate(np.argsort(-inner.std(axis=(1, 2)))[: ROWS * COLUMNS]):
        axes = figure.add_subplot(grid[top + place // COLUMNS, left + place % COLUMNS])
        axes.imshow(result.feature_maps[k], cmap="gray", vmin=inner[k].min(), vmax=inner[k].max())
        axes.set_title(f"filter {k}", fontsize=8)
    for axes in figure.axes:
        axes.set_axis_off()
    return figure
