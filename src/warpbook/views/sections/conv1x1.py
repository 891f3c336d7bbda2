"""The dense 1×1 convolution: its ladder, and time against the number of splits."""

from collections.abc import Sequence
from typing import Any

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from warpbook.bench.ratios import best_fp32, select
from warpbook.bench.runs import Run
from warpbook.ops.conv1x1 import ORIGINAL_SPLITS
from warpbook.views import style
from warpbook.views.ladder import SPREAD_NOTE, WHISKERS, ladder, time_whiskers
from warpbook.views.section import Captioned, Section, has_experiment
from warpbook.views.vendor_table import finding, vendor_table


def with_splits(run: Run) -> pd.DataFrame:
    """The experiment's rows, with the number of splits as a column that is NaN where unstated."""
    rows = select(run.timings, experiment="conv1x1")
    return rows.assign(splits=rows["options"].str.extract(r"splits=([1-9]\d*)")[0].astype(float))


def _draw_ladder(run: Run, axes: Axes) -> str:
    rows = with_splits(run)
    case = rows["case"].iloc[0]
    unsplit = (rows["implementation"] == "splitk") & (rows["splits"] == 1)
    rungs = unsplit | (rows["splits"] == ORIGINAL_SPLITS) | rows["splits"].isna()
    rows = rows[rungs & (rows["case"] == case)]
    labels = [
        style.label(name) + ("" if pd.isna(splits) else f", splits={splits:.0f}")
        for name, splits in zip(rows["implementation"], rows["splits"], strict=True)
    ]
    ladder(axes, rows, labels=labels)
    return ": ".join(filter(None, (case.replace("_", " "), finding(run, "conv1x1", case))))


def _looks(implementation: str) -> dict[str, Any]:
    return {"color": style.colour(implementation), "label": style.label(implementation)}


def _draw_case(rows: pd.DataFrame, axes: Axes) -> str:
    """Draws one case, and says what splitting did for `splitk`."""
    swept = rows[rows["splits"].notna() & (rows["status"] == "ok")].sort_values("splits")
    for name, line in swept.groupby("implementation"):
        middle, spread = line["median_us"], time_whiskers(line)
        looks = _looks(str(name))
        axes.errorbar(line["splits"], middle, spread, fmt="o-", markersize=4, **looks, **WHISKERS)
    for vendor in best_fp32(rows, "conv1x1").to_dict("records"):
        looks = _looks(vendor["implementation"])
        axes.axhline(vendor["median_us"], linestyle="--", linewidth=1, **looks)
    style.log_scale(axes, "x")
    style.log_scale(axes, "y", steps=(1, 2, 5))
    counts = swept["splits"].unique()
    axes.set_xticks(counts, [f"{count:.0f}" for count in counts])
    axes.tick_params(axis="x", which="minor", length=0)
    axes.set_ylabel("time (µs), lower is faster")
    axes.grid(axis="y")
    style.legend_above(axes, columns=2 if style.on_phone() else 4)
    times = select(swept, implementation="splitk").groupby("splits")["median_us"].min()
    if 1 not in times.index:
        return ""
    return f"{times[1] / times.min():.1f}× with splits={times.idxmin():.0f}"


def _draw_splits(run: Run, *panels: Axes) -> str | None:
    rows = with_splits(run)
    swept = rows[rows["splits"].notna() & (rows["status"] == "ok")]["case"].unique()
    gains = []
    for axes, case in zip(panels, swept, strict=False):
        axes.set_xlabel(f"splits of each sum, for {style.plain(case.replace('_', ' '))}")
        if gain := _draw_case(select(rows, case=case), axes):
            gains.append(f"{gain} at {case.partition('_')[0]}")
    for axes in panels[len(swept) :]:
        style.not_measured(axes, "This run varied the splits on no further shape.")
    return f"The most that splitk gains: {', and '.join(gains)}." if gains else None


def ladder_figure(runs: Sequence[Run]) -> Figure:
    title = "A small 1×1 convolution needs its sums split before it can fill a GPU"
    return style.per_run(title, runs, _draw_ladder, size=(9, 3.2), note=SPREAD_NOTE)


def splits_figure(runs: Sequence[Run]) -> Figure:
    title = "Splitting the sums pays when outputs are few, and hardly at all when they are many"
    return style.per_run(title, runs, _draw_splits, columns=2, size=(9, 3.3), note=SPREAD_NOTE)


SECTION = Section(
    order=70,
    title="Split-K 1×1 convolution",
    text=(
        "One small image gives few outputs, each a long sum. Splitting each sum among several "
        "groups of threads gives the GPU more to do at once. A large batch has outputs enough "
        "without it. The vendors run in float32 with TF32 off. `splitk_tensor` adds three TF32 "
        "products for each float32 one, which keeps float32's accuracy."
    ),
    needs=has_experiment("conv1x1"),
    figures={
        "conv1x1_ladder": Captioned(
            ladder_figure, "The time of each 1×1 kernel and library on one small image."
        ),
        "conv1x1_splits": Captioned(
            splits_figure, "Time against the number of splits, for one image and for a batch."
        ),
    },
    tables={
        "conv1x1": Captioned(
            lambda run: vendor_table(run, "conv1x1"),
            "`auto` against the fastest vendor path on each 1×1 case.",
        )
    },
)
