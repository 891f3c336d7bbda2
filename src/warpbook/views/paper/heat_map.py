"""The paper's default kernel against each of cuDNN's algorithms, on each shape."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from warpbook.bench.baselines.cudnn import ALGORITHMS
from warpbook.bench.claims import load_claims
from warpbook.bench.runs import Run
from warpbook.views import shapes, style

BASELINES = [f"cudnn_{algorithm}" for algorithm in ALGORITHMS]
DEEPEST = 3  # the colours end at 2³ = 8 times faster or slower


def figure(runs: Sequence[Run]) -> Figure:
    note = (
        "Each number is cuDNN's time over that of sts64: purple is a win for sts64, and orange a "
        "loss. Means are arithmetic. The published ones are from the openCNN paper (cuDNN 8.2.0)."
    )
    title = "The speed-up of sts64 depends on the cuDNN algorithm and on the layer"
    return style.per_run(
        title, runs, _draw, columns=2, size=(10.4, 3.4), note=note, width_ratios=(3.3, 1)
    )


def _draw(run: Run, by_shape: Axes, means: Axes) -> str | None:
    cases = shapes.paper_cases(run)
    ratios = pd.DataFrame(
        [shapes.paper_ratio(run, "sts64", name)["middle"].reindex(cases) for name in BASELINES],
        index=BASELINES,
    )
    _cells(by_shape, ratios)
    places = shapes.shape_axis(by_shape, cases, gap=0)
    by_shape.set_xlim(-0.5, len(cases) - 0.5)
    by_shape.set_yticks(range(len(BASELINES)), map(_short, BASELINES))
    for row, name in enumerate(BASELINES):
        if ratios.iloc[row].isna().all():
            rows = shapes.paper_rows(run, name)
            why = "no time for sts64" if any(rows["status"] == "ok") else shapes.why_absent(rows)
            by_shape.text(places.mean(), row, why, ha="center", va="center", style="italic", size=8)

    published = pd.DataFrame(
        {claim.baseline: claim.published for claim in load_claims() if claim.statistic == "mean"}
    ).T.reindex(BASELINES)
    _cells(means, pd.concat([ratios.mean(axis="columns"), published], axis="columns"))
    cards = [str(card).replace(" ", "\n", 1) + ",\npublished" for card in published]
    means.set_xticks(range(1 + len(cards)), ["mean\nof this\nrun", *cards], size=7.5)
    means.set_yticks([])

    measured = ratios.dropna(how="all")
    if measured.empty:
        return None
    ahead = int((measured.min() > 1).sum())
    return f"On {ahead} of the {len(cases)} shapes, sts64 beats every algorithm that ran."


def _short(baseline: str) -> str:
    return style.label(baseline).removeprefix("cuDNN ")


def _cells(axes: Axes, ratios: pd.DataFrame) -> None:
    """A coloured cell with its number for each ratio, and a dash for a gap in a row."""
    values = ratios.to_numpy(dtype=float)
    rows, columns = values.shape
    edges = np.arange(columns + 1) - 0.5, np.arange(rows + 1) - 0.5
    doublings = np.log2(values)
    axes.pcolormesh(*edges, doublings, cmap="PuOr", vmin=-DEEPEST, vmax=DEEPEST, ec="white", lw=1)
    for (row, column), value in np.ndenumerate(values):
        if not np.isnan(values[row]).all():
            text = "–" if np.isnan(value) else f"{value:.{2 if value < 9.995 else 1}f}"
            ink = "white" if abs(doublings[row, column]) > 0.62 * DEEPEST else style.INK
            axes.text(
                column, row, text, ha="center", va="center", size=7.5, color=ink, in_layout=False
            )
    axes.invert_yaxis()
    axes.spines[:].set_visible(False)
    axes.tick_params(length=0)
