"""A photograph's edges, and Nsight Compute's report on the kernels that find them."""

from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from warpbook.bench.photograph import load_photograph
from warpbook.paths import DATA
from warpbook.runtime.base import Array
from warpbook.views import style

PROFILE = DATA / "edges_profile.csv"


def photograph() -> Array:
    """(224, 224) grey bytes."""
    return load_photograph().mean(axis=2).astype(np.uint8)


def edges(image: Array, strength: Array) -> Figure:
    figure = style.new_figure("Most pixels of a photograph have a weak edge", size=(9, 3))
    picture, outline, counts = figure.subplots(1, 3, width_ratios=(2, 2, 3))
    for axes, name, values in ((picture, "image", image), (outline, "strength", strength)):
        axes.imshow(values, "gray")
        axes.set_title(name)
        axes.set_axis_off()
    histogram = np.bincount(strength.ravel())
    counts.bar(range(len(histogram)), histogram, 1, color=style.BLUE)
    counts.set(title="counts", xlabel="strength", ylabel="pixels")
    return figure


def differences(found: Array, expected: Array) -> Figure:
    wrong = found != expected
    title = f"{wrong.sum():,} of {wrong.size:,} pixels are wrong"
    figure = style.new_figure(title, size=(5, 3.4), note="Orange: a wrong pixel.")
    axes = figure.subplots()
    axes.imshow(expected, "gray_r")
    rows, columns = np.nonzero(wrong)
    axes.scatter(columns, rows, 9, style.VERMILION, marker="s", clip_on=False, zorder=3)
    axes.set(xlabel="column", ylabel="row")
    return figure


def stored_profile(path: str | Path = PROFILE) -> pd.DataFrame | None:
    """The rows that scripts/profile_edges.py stored, or None. Prints where they come from."""
    if not Path(path).is_file():
        print("No profiler's report is stored. `python scripts/profile_edges.py` makes one.")
        return None
    with Path(path).open(encoding="utf-8") as file:
        print(file.readline().removeprefix("# ").strip())
        return pd.read_csv(file, thousands=",")
