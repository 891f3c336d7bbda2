"""TFLOP/s on each shape, by the paper's formula and by the true one."""

from collections.abc import Callable, Sequence

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from warpbook.bench.paper import case_label, paper_tflops, parse_case, true_tflops
from warpbook.bench.ratios import fastest
from warpbook.bench.runs import Run
from warpbook.ops.plan import ConvShape
from warpbook.ops.winograd import PAPER_LAYOUTS
from warpbook.views import shapes, style
from warpbook.views.ladder import SPREAD_NOTE

SHOWN = (*PAPER_LAYOUTS, "cudnn_winograd", "cudnn_winograd_nonfused")


def figure(runs: Sequence[Run]) -> Figure:
    note = (
        "A whole bar is the paper's rate, 2·N·C·(H+2)(W+2)·K·9 / (2.25·t), which counts the "
        f"padding as outputs. Its solid part is the true rate, with H·W. Every algorithm is "
        f"credited with the same operations. {SPREAD_NOTE}"
    )
    title = "The paper's TFLOP/s overstate the true rate, most of all on small images"
    return style.per_run(title, runs, _draw, size=(9, 4.2 if style.on_phone() else 3.4), note=note)


def _rates(rows: pd.DataFrame, rate: Callable[[ConvShape, float], float]) -> pd.DataFrame:
    best = fastest(rows)
    at_one_us = pd.Series({case: rate(parse_case(case), 1) for case in best.index}, dtype=float)
    times = {"low": "p90_us", "middle": "median_us", "high": "p10_us"}
    return pd.DataFrame({name: at_one_us / best[column] for name, column in times.items()})


def _draw(run: Run, axes: Axes) -> str | None:
    cases = shapes.paper_cases(run)
    series, true_rates = [], []
    for name in SHOWN:
        rows = shapes.paper_rows(run, name)
        rates, label = _rates(rows, paper_tflops), style.label(name)
        if rates.empty:
            label = f"{label}: {shapes.why_absent(rows)}"
        else:
            true_rates.append((name, _rates(rows, true_tflops)["middle"].reindex(cases)))
        series.append(shapes.Bars(label, style.colour(name), rates))

    places = shapes.grouped_bars(axes, cases, series)
    for bar in axes.patches:
        bar.set_alpha(0.4)
    for x, (name, rates_without_padding) in zip(places, true_rates, strict=True):
        width = shapes.GROUP_WIDTH / len(places)
        axes.bar(x, rates_without_padding.fillna(0), width, color=style.colour(name))
    shapes.legend_above(axes, series, cases, columns=1 if style.on_phone() else 3)
    axes.set_ylabel("TFLOP/s")

    ours = shapes.paper_rows(run, "sts64")
    if fastest(ours).empty:
        return None
    paper, true = (_rates(ours, rate)["middle"].max() for rate in (paper_tflops, true_tflops))
    return f"sts64 peaks at {paper:.1f} TFLOP/s by the paper's formula, and at {true:.1f} in truth."


def table(run: Run) -> pd.DataFrame:
    """The times behind the figure, and both rates of the paper's default layout."""
    cases = shapes.paper_cases(run)
    columns: dict[str, object] = {"Shape": [case_label(case) for case in cases]}
    for name in SHOWN:
        rows = shapes.paper_rows(run, name)
        times = fastest(rows)["median_us"]
        columns[f"{style.label(name)} (µs)"] = [
            times[case] if case in times else shapes.why_absent(rows[rows["case"] == case])
            for case in cases
        ]
    ours = shapes.paper_rows(run, "sts64")
    for heading, rate in (("paper's", paper_tflops), ("true", true_tflops)):
        columns[f"sts64, {heading} TFLOP/s"] = (
            _rates(ours, rate)["middle"].reindex(cases).to_numpy()
        )
    return pd.DataFrame(columns)
