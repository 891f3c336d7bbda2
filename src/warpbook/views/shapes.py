"""Plots that run over the convolution shapes, grouped by layer as in the paper."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.patches import Patch

from warpbook.bench.paper import PAPER_CASES, case_label
from warpbook.bench.ratios import fastest, select, versus
from warpbook.bench.rows import is_vendor
from warpbook.bench.runs import Run
from warpbook.views import style
from warpbook.views.ladder import STATUS_WORDS

GROUP_WIDTH = 0.86  # of the distance between two shapes
RATIO_NOTE = "Whiskers set one side's 10th percentile against the other's 90th."


@dataclass(frozen=True)
class Bars:
    """One bar for each case. `values` is indexed by case, with the columns low, middle and high."""

    label: str
    colour: str
    values: pd.DataFrame


def paper_cases(run: Run) -> list[str]:
    """Those of the paper's 16 shapes that the run tried, or all that an imported file holds."""
    tried = list(select(run.timings, experiment="conv3x3")["case"].unique())
    others = [case for case in tried if case not in PAPER_CASES and run.meta.get("imported")]
    return [case for case in PAPER_CASES if case in tried] + others


def paper_rows(run: Run, implementation: str) -> pd.DataFrame:
    """An implementation's rows on those shapes. As in the paper, the vendor runs in NCHW."""
    rows = select(
        run.timings, experiment="conv3x3", implementation=implementation, case=paper_cases(run)
    )
    return select(rows, data_format="NCHW", math="fp32") if is_vendor(implementation) else rows


def why_absent(rows: pd.DataFrame) -> str:
    """In a few words, why none of these rows has a time."""
    return " or ".join(STATUS_WORDS.get(s, s) for s in rows["status"].unique()) or "not measured"


def paper_ratio(run: Run, implementation: str, baseline: str) -> pd.DataFrame:
    return versus(fastest(paper_rows(run, implementation)), fastest(paper_rows(run, baseline)))


def whiskers(values: pd.DataFrame) -> np.ndarray:
    """The lengths below and above each middle. A run without spreads gets none."""
    middle = values["middle"]
    return np.array([middle - values["low"], values["high"] - middle]).clip(min=0)


def shape_axis(axes: Axes, cases: Sequence[str], gap: float = 0.5) -> np.ndarray:
    """Label the x axis with each batch size and, under it, its layer. Returns each case's x."""
    layers, batches = zip(*(case_label(case).split(" N=") for case in cases), strict=True)
    places: list[float] = []
    drop = 30 if style.on_phone() else 24  # points, to pass the batch sizes
    for order, (layer, members) in enumerate(groupby(layers)):
        group = len(places) + order * gap + np.arange(len(list(members)))
        places.extend(group)
        on_axis = ("data", "axes fraction")
        axes.annotate(layer, (group.mean(), 0), (0, -drop), on_axis, "offset points", ha="center")
    axes.set_xticks(places, batches, size=7.5, rotation=90 if style.on_phone() else 0)
    axes.set_xlabel("batch size N, and layer", labelpad=17)
    axes.set_xlim(-0.6, places[-1] + 0.6)
    axes.tick_params(axis="x", length=0)
    return np.array(places)


def grouped_bars(
    axes: Axes, cases: Sequence[str], series: Sequence[Bars], origin: float = 0
) -> list[np.ndarray]:
    """Bars that grow from `origin`, so that a ratio under 1 hangs down. Returns each series' x.

    A series with no values at all appears in the legend alone, and a single gap as a cross.
    """
    places = shape_axis(axes, cases)
    drawn = [bars for bars in series if not bars.values.empty]
    width = GROUP_WIDTH / max(len(drawn), 1)
    found = []
    for order, bars in enumerate(drawn):
        x = places + (order - (len(drawn) - 1) / 2) * width
        values = bars.values.reindex(list(cases))
        there = values["middle"].notna().to_numpy()
        axes.bar(x[there], values["middle"][there] - origin, width, origin, color=bars.colour)
        axes.errorbar(x, values["middle"], whiskers(values), fmt="none", ecolor=style.INK, lw=0.7)
        for gap in x[~there]:
            axes.plot(gap, origin, "x", color=style.INK, markersize=4, clip_on=False)
        found.append(x)
    axes.axhline(origin, color=style.INK, linewidth=0.8)
    axes.use_sticky_edges = not origin
    axes.grid(axis="y")
    return found


def legend_above(axes: Axes, series: Sequence[Bars], cases: Sequence[str], columns: int) -> None:
    """The legend of `grouped_bars`."""
    handles = [
        Patch(facecolor="none" if bars.values.empty else bars.colour, label=bars.label)
        for bars in series
    ]
    if any(0 < len(bars.values) < len(cases) for bars in series):
        handles.append(Patch(facecolor="none", label="× no time on this shape"))
    style.legend_above(axes, columns, handles=handles)
