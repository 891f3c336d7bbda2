"""`auto` against the vendor's best float32 path, on the paper's shapes and off them."""

from collections.abc import Sequence
from contextlib import suppress

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from warpbook.bench.paper import PAPER_CASES, case_label
from warpbook.bench.ratios import auto_versus_vendor, geometric_mean
from warpbook.bench.rows import PROXY_ROW
from warpbook.bench.runs import Run
from warpbook.views import findings, shapes, style
from warpbook.views.ladder import WHISKERS, beside
from warpbook.views.section import Captioned, NotMeasured, Section

PALE = "#EEB68C"  # auto's colour, lightened
SPEED_UP = "speed-up (×) over the best\nfloat32 vendor path"
NOTE = f"The vendor path is the fastest cuDNN or PyTorch has on that shape. {shapes.RATIO_NOTE}"


def on_paper(run: Run, auto: str = "auto", **wanted: str) -> pd.DataFrame:
    found = auto_versus_vendor(run.timings, "conv3x3", auto, **wanted)
    return found.loc[[case for case in PAPER_CASES if case in found.index]]


def off_paper(run: Run) -> pd.DataFrame:
    found = auto_versus_vendor(run.timings, "conv3x3", data_format="NCHW")
    return found.drop(index=list(PAPER_CASES), errors="ignore")


def _label(case: str) -> str:
    with suppress(ValueError):
        return case_label(case)
    return case


def _tally(ratios: pd.Series) -> str:
    wins, mean = (ratios > 1).sum(), geometric_mean(ratios)
    return f"wins {wins} of {len(ratios)}, geometric mean {mean:.2f}×, worst {ratios.min():.2f}×"


def _draw_on_paper(run: Run, axes: Axes) -> str | None:
    if (best := on_paper(run)).empty:
        style.not_measured(axes, "This run has auto on none of the paper's shapes.")
        return None
    cases = shapes.paper_cases(run)
    contests = (
        ("Each in its best data format", style.colour("auto"), best),
        ("NCHW against NCHW", PALE, on_paper(run, data_format="NCHW")),
    )
    letters = 48 if style.on_phone() else 120
    series = [
        shapes.Bars(
            style.wrapped(f"{rules}: auto {_tally(found['middle'])}", letters), colour, found
        )
        for rules, colour, found in contests
        if not found.empty
    ]
    for x, bars in zip(shapes.grouped_bars(axes, cases, series, origin=1), series, strict=True):
        for place, ratio in zip(x, bars.values["middle"].reindex(cases), strict=True):
            if pd.notna(ratio) and (bars is series[0] or not style.on_phone()):
                axes.annotate(
                    f"{ratio:.2f}",
                    (place, ratio),
                    (0, 5 if ratio >= 1 else -5),
                    textcoords="offset points",
                    rotation=90,
                    ha="center",
                    va="bottom" if ratio >= 1 else "top",
                    size=7.5,
                )
    axes.grid(False)  # each bar has its number
    axes.margins(y=0.2)
    axes.set_ylabel(SPEED_UP)
    shapes.legend_above(axes, series, cases, columns=1)
    return findings.algorithms(best).replace("`", "")


def _draw_off_paper(run: Run, axes: Axes) -> str | None:
    if (found := off_paper(run)).empty:
        style.not_measured(axes, "This run has only the paper's shapes.")
        return None
    places, ratios = range(len(found)), found["middle"]
    axes.barh(places, ratios - 1, 0.68, 1, color=style.colour("auto"))
    axes.errorbar(ratios, places, xerr=shapes.whiskers(found), fmt="none", **WHISKERS)
    ends = found[["middle", "high"]].max(axis="columns").clip(lower=1)
    for place, ratio, end, rival in zip(
        places, ratios, ends, found["implementation_theirs"], strict=True
    ):
        text = f"{ratio:.2f}×"
        if not style.on_phone():
            text += f", {'ahead of' if ratio > 1 else 'behind'} {style.label(rival)}"
        beside(axes, end, place, text, weight="normal" if ratio > 1 else "bold")
    axes.axvline(1, color=style.INK, linewidth=0.8)
    axes.set_yticks(places, [style.plain(_label(case)) for case in found.index])
    style.log_scale(axes, "x", steps=(1, 2, 5))  # so that ½× looks as large as 2×
    left = 0.9 * min(ratios.min(), 0.5)
    room_for_text = (ends.max() / left) ** (0.3 if style.on_phone() else 0.9)
    axes.set(xlim=(left, ends.max() * room_for_text), ylim=(len(found) - 0.4, -0.6))
    axes.set_xlabel(f"{SPEED_UP}, logarithmic")
    axes.tick_params(axis="y", length=0)
    return f"Both sides in NCHW: auto {_tally(ratios)}."


def on_paper_figure(runs: Sequence[Run]) -> Figure:
    title = "Where the tuned kernel beats the vendor at float32 accuracy, and by how much"
    return style.per_run(title, runs, _draw_on_paper, size=(9, 3.6), note=NOTE)


def off_paper_figure(runs: Sequence[Run]) -> Figure:
    if not (most := max(len(off_paper(run)) for run in runs)):
        raise NotMeasured("No shape outside the paper's was measured.")
    title = "The same contest off the paper's shapes: small batches and large images"
    return style.per_run(title, runs, _draw_off_paper, size=(9, 1.4 + 0.21 * most), note=NOTE)


def _table(found: pd.DataFrame, which: str) -> pd.DataFrame:
    if found.empty:
        raise NotMeasured(f"No shape {which} the paper's was measured.")
    rivals = found["implementation_theirs"].map(style.label) + ", " + found["data_format_theirs"]
    return pd.DataFrame(
        {
            "Shape": found.index.map(_label),
            "auto (µs)": found["median_us"],
            "Algorithm": findings.algorithm_names(found).replace("", "not recorded"),
            "Format": found["data_format"],
            "Error": found["rel_error"],
            "Vendor (µs)": found["median_us_theirs"],
            "Vendor path": rivals,
            "Speed-up": found["middle"].map("{:.2f}×".format),
        }
    )


def _proxy_table(run: Run) -> pd.DataFrame:
    if (proxy := on_paper(run, PROXY_ROW)).empty:
        raise NotMeasured("This run has no times of `auto` without Hopper's kernels.")
    found = {"auto without wgmma": proxy, "fused_mma alone": on_paper(run, "fused_mma")}
    ratios = pd.DataFrame({name: rows["middle"] for name, rows in found.items()})
    table = ratios.groupby(PAPER_CASES.get).agg(geometric_mean)
    table.loc["All"] = ratios.agg(geometric_mean)
    table = table.map("{:.2f}×".format)
    chosen = findings.algorithm_names(proxy).groupby(PAPER_CASES.get).unique().map(", ".join)
    table.insert(1, "Its algorithms", chosen.reindex(table.index, fill_value=""))
    return table.rename_axis("Layer").reset_index()


SECTION = Section(
    order=20,
    title="Beyond the paper: the tuned kernel",
    text=(
        '`kernel="auto"` chooses among our tuned convolutions by shape and card. Its rival on each '
        "shape is the fastest cuDNN or PyTorch path, of any algorithm, whose measured error is "
        "that of float32. TF32 is no rival here, because it gives up accuracy. A bar that hangs "
        "below 1, or points left of it, is a loss. `direct_wgmma` is a tensor-core kernel, "
        "and not `direct`, the plain kernel that the lessons start from."
    ),
    needs=lambda run: not auto_versus_vendor(run.timings, "conv3x3").empty,
    figures={
        "tuned_speedup": Captioned(
            on_paper_figure,
            "Speed-up of `auto` over the fastest float32 vendor path, on the paper's shapes.",
        ),
        "tuned_off_paper": Captioned(
            off_paper_figure,
            "Speed-up of `auto` over the fastest float32 vendor path, on other shapes.",
        ),
    },
    tables={
        "tuned_proxy": Captioned(
            _proxy_table,
            "What other cards run, timed on this one: speed-ups over the same rival, by layer. "
            "Each is a geometric mean over the batches, in the best data format.",
        ),
        "tuned": Captioned(
            lambda run: _table(on_paper(run), "of"),
            "`auto` and its rival on the paper's shapes, each in its best data format.",
        ),
        "tuned_off_paper": Captioned(
            lambda run: _table(off_paper(run), "outside"),
            "`auto` and its rival on other shapes, both in NCHW.",
        ),
    },
)
