"""What speed costs: scratch memory, and accuracy."""

import textwrap
from collections.abc import Sequence
from itertools import cycle

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from warpbook.bench.ratios import FP32_ERROR, fastest, geometric_mean, select
from warpbook.bench.rows import is_vendor
from warpbook.bench.runs import Run
from warpbook.ops.winograd import PAPER_LAYOUTS
from warpbook.views import shapes, style
from warpbook.views.ladder import beside
from warpbook.views.paper.heat_map import BASELINES
from warpbook.views.section import NotMeasured

MARKERS = "osD^v<>PX*ph"
SMALLEST_MB = 0.01  # a logarithmic axis has no place for zero, so less than this is put in words


def workspace(runs: Sequence[Run]) -> Figure:
    _require(runs, "workspace_bytes", "workspace sizes")
    note = (
        "One dot for each shape, and the largest in numbers. Shapes under 10 kB are counted at the "
        "left. A workspace is scratch memory."
    )
    title = "A fused kernel needs scratch memory only for its transformed filters"
    return style.per_run(
        title, runs, _draw_workspace, size=(9, 5.4 if style.on_phone() else 3.6), note=note
    )


def _draw_workspace(run: Run, axes: Axes) -> str | None:
    rows = {name: shapes.paper_rows(run, name) for name in (*PAPER_LAYOUTS, "auto", *BASELINES)}
    sizes = {name: fastest(found)["workspace_bytes"].dropna() / 1e6 for name, found in rows.items()}
    if all(megabytes.empty for megabytes in sizes.values()):
        style.not_measured(axes, "This run records no workspace sizes.")
        return None
    for place, (name, megabytes) in enumerate(sizes.items()):
        shown = megabytes[megabytes >= SMALLEST_MB]
        if not shown.empty:
            axes.plot(
                shown.sort_values(), [place] * len(shown), "o-", color=style.colour(name), ms=5
            )
            beside(axes, shown.max() * 1.06, place, f"{style.number(shown.max())} MB")
            if rest := len(megabytes) - len(shown):
                beside(axes, SMALLEST_MB, place, f"{rest} under 10 kB")
        elif megabytes.empty:
            why = "not recorded" if any(rows[name]["status"] == "ok") else None
            why = why or shapes.why_absent(rows[name])
            beside(axes, SMALLEST_MB, place, why, color=style.MUTED, style="italic")
        else:
            amount = f"at most {megabytes.max() * 1e6:,.0f} bytes" if megabytes.any() else "none"
            beside(axes, SMALLEST_MB, place, amount)
    style.log_scale(axes, "x")
    room = 100 if style.on_phone() else 8  # for the numbers
    largest = max(1, *(megabytes.max() for megabytes in sizes.values() if not megabytes.empty))
    letters = 18 if style.on_phone() else 40
    names = [textwrap.fill(style.label(name), letters) for name in sizes]
    axes.set_yticks(range(len(sizes)), names, size=8)
    axes.set(xlabel="workspace (MB)", xlim=(SMALLEST_MB, room * largest), ylim=(len(sizes), -1))
    axes.tick_params(axis="y", length=0)
    axes.grid(axis="x")

    ours, theirs = sizes["sts64"], sizes["cudnn_winograd_nonfused"]
    if ours.empty or theirs.empty:
        return None
    return (
        f"sts64 takes at most {style.number(ours.max())} MB, and cuDNN's non-fused Winograd "
        f"up to {style.number(theirs.max())} MB."
    )


def error_against_time(runs: Sequence[Run]) -> Figure:
    _require(runs, "rel_error", "errors")
    note = (
        "A dot is one of the paper's shapes, in the fastest data format, and a large marker is "
        "their geometric mean. Error is ‖y−ref‖/‖ref‖ against float64."
    )
    title = "A time means little without the error that comes with it"
    return style.per_run(
        title, runs, _draw_errors, size=(9.6, 6.4 if style.on_phone() else 4.6), note=note
    )


def _draw_errors(run: Run, axes: Axes) -> str | None:
    rows = select(run.timings, experiment="conv3x3", case=shapes.paper_cases(run))
    unit = fastest(select(rows, implementation="sts64"))["median_us"]
    rows = select(rows[rows["rel_error"] > 0], case=unit.index, status="ok")
    if rows.empty:
        style.not_measured(axes, "This run records no errors, or no time for sts64.")
        return None
    markers = {True: cycle(MARKERS), False: cycle(MARKERS)}
    points = []
    for name, math in sorted(
        dict.fromkeys(zip(rows["implementation"], rows["math"], strict=True)),
        key=lambda pair: is_vendor(pair[0]),
    ):
        best = fastest(select(rows, implementation=name, math=math))
        time, error = best["median_us"] / unit[best.index], best["rel_error"]
        unnamed = math != "fp32" and math not in name
        label = style.label(name) + (f" {style.plain(math.upper())}" if unnamed else "")
        label = textwrap.fill(label, 24) if style.on_phone() else label
        centre = geometric_mean(time), geometric_mean(error)
        shade, marker = style.colour(name), next(markers[is_vendor(name)])
        axes.plot(time, error, ".", color=shade, markersize=4, alpha=0.5, markeredgewidth=0)
        axes.plot(*centre, marker, color=shade, label=label, ms=9, mec="white", mew=0.6, zorder=3)
        points.append({"label": label, "time": centre[0], "worst": error.max()})

    axes.axhline(FP32_ERROR, color=style.MUTED, linewidth=0.8, linestyle="--")
    limit = "float32 accuracy ends here"
    place = {"ha": "right", "va": "bottom", "transform": axes.get_yaxis_transform()}
    axes.text(0.99, FP32_ERROR * 1.15, limit, None, bbox=style.CLEARING, **place)
    style.log_scale(axes, "x", steps=(1, 3) if style.on_phone() else (1, 2, 5))
    style.log_scale(axes, "y")
    axes.set(xlabel="time ÷ that of sts64, left is faster", ylabel="error")
    axes.grid()
    if style.on_phone():
        style.legend_above(axes, columns=2)
    else:
        axes.legend(loc="upper left", bbox_to_anchor=(1, 1.03), fontsize=8, labelspacing=0.25)

    ranked = pd.DataFrame(points).sort_values("time")
    accurate = ranked[ranked["worst"] < FP32_ERROR]
    finding = f"Fastest of all: {ranked['label'].iloc[0]}."
    return finding + "".join(
        f" Fastest at float32 accuracy: {name}." for name in accurate["label"][:1]
    )


def _require(runs: Sequence[Run], column: str, what: str) -> None:
    if all(run.timings[column].isna().all() for run in runs):
        raise NotMeasured(f"No {what} are recorded.")
