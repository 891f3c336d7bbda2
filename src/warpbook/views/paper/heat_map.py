"""The paper's default kernel against each of cuDNN's algorithms, on each shape."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from warpbook.bench.baselines.cudnn import ALGORITHMS
from warpbook.bench.claims import load_claims
from warpbook.bench.paper import case_label
from warpbook.bench.runs import Run
from warpbook.views import shapes, style

BASELINES = [f"cudnn_{algorithm}" for algorithm in ALGORITHMS]
REASON: dict[str, Any] = {"ha": "center", "va": "center", "style": "italic", "size": 8}
DEEPEST = 3  # the colours end at 2³ = 8 times faster or slower


def figure(runs: Sequence[Run]) -> Figure:
    note = (
        "Each number is cuDNN's time over that of sts64: purple is a win for sts64, and orange a "
        "loss. Means are arithmetic. The published ones are from the openCNN paper (cuDNN 8.2.0)."
    )
    title = "The speed-up of sts64 depends on the cuDNN algorithm and on the layer"
    if style.on_phone():
        return style.per_run(title, runs, _draw_upright, size=(9, 7.2), note=note)
    return style.per_run(
        title, runs, _draw, columns=2, size=(10.4, 3.4), note=note, width_ratios=(3.3, 1)
    )


def _ratios(run: Run) -> pd.DataFrame:
    """A row for each algorithm, and a column for each shape."""
    cases = shapes.paper_cases(run)
    return pd.DataFrame(
        [shapes.paper_ratio(run, "sts64", name)["middle"].reindex(cases) for name in BASELINES],
        index=BASELINES,
    )


def _means(ratios: pd.DataFrame) -> pd.DataFrame:
    published = pd.DataFrame(
        {claim.baseline: claim.published for claim in load_claims() if claim.statistic == "mean"}
    ).T.reindex(BASELINES)
    ours = ratios.mean(axis="columns").rename("mean of\nthis run")
    return pd.concat([ours, published.add_suffix(",\npublished")], axis="columns")


def _gaps(run: Run, ratios: pd.DataFrame) -> Iterator[tuple[int, str]]:
    """The place of each algorithm that has no ratio at all, and the reason."""
    for place, name in enumerate(BASELINES):
        if ratios.loc[name].isna().all():
            rows = shapes.paper_rows(run, name)
            timed = any(rows["status"] == "ok")
            yield place, "no time for sts64" if timed else shapes.why_absent(rows)


def _draw(run: Run, by_shape: Axes, by_card: Axes) -> str | None:
    ratios = _ratios(run)
    _cells(by_shape, ratios)
    places = shapes.shape_axis(by_shape, list(ratios.columns), gap=0)
    by_shape.set_xlim(-0.5, len(places) - 0.5)
    by_shape.set_yticks(range(len(BASELINES)), map(_short, BASELINES))
    for row, why in _gaps(run, ratios):
        by_shape.text(places.mean(), row, why, **REASON)
    _cells(by_card, means := _means(ratios))
    headings = [heading.replace("RTX ", "RTX\n") for heading in means.columns]
    by_card.set_xticks(range(len(headings)), headings, size=7.5)
    by_card.set_yticks([])
    return _finding(ratios)


def _draw_upright(run: Run, axes: Axes) -> str | None:
    """For a phone: a row for each shape, and the means under them."""
    ratios = _ratios(run)
    table = pd.concat([ratios.rename(columns=case_label), _means(ratios)], axis="columns")
    _cells(axes, table, upright=True)
    axes.axhline(len(ratios.columns) - 0.5, color="white", linewidth=4)
    axes.set_yticks(range(len(table.columns)), table.columns, size=7.5)
    axes.set_xticks(range(len(BASELINES)), map(_short, BASELINES), size=8, rotation=90)
    axes.xaxis.tick_top()
    for column, why in _gaps(run, ratios):
        axes.text(column, len(ratios.columns) / 2, why, rotation=90, **REASON)
    return _finding(ratios)


def _finding(ratios: pd.DataFrame) -> str | None:
    if (measured := ratios.dropna(how="all")).empty:
        return None
    ahead = int((measured.min() > 1).sum())
    return f"On {ahead} of the {len(ratios.columns)} shapes, sts64 beats every algorithm that ran."


def _short(baseline: str) -> str:
    """`direct` alone would be our kernel of that name."""
    label = style.label(baseline)
    return label if baseline == "cudnn_direct" else label.removeprefix("cuDNN ")


def _cells(axes: Axes, ratios: pd.DataFrame, upright: bool = False) -> None:
    """A coloured cell with its number for each ratio, and a dash for a gap in an algorithm's."""
    has_any = ratios.notna().any(axis="columns").to_numpy()
    values = (ratios.T if upright else ratios).to_numpy(dtype=float)
    rows, columns = values.shape
    edges = np.arange(columns + 1) - 0.5, np.arange(rows + 1) - 0.5
    doublings = np.log2(values)
    axes.pcolormesh(*edges, doublings, cmap="PuOr", vmin=-DEEPEST, vmax=DEEPEST, ec="white", lw=1)
    for (row, column), value in np.ndenumerate(values):
        if has_any[column if upright else row]:
            text = "–" if np.isnan(value) else f"{value:.{2 if value < 9.995 else 1}f}"
            ink = "white" if abs(doublings[row, column]) > 0.62 * DEEPEST else style.INK
            axes.text(
                column, row, text, ha="center", va="center", size=7.5, color=ink, in_layout=False
            )
    axes.invert_yaxis()
    axes.spines[:].set_visible(False)
    axes.tick_params(length=0)
