"""The layout study: what each layout costs, apart from what local memory costs."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from warpbook.bench.paper import PAPER_CASES, case_label
from warpbook.bench.ratios import geometric_mean, speedup
from warpbook.bench.runs import Run
from warpbook.ops.winograd import PAPER_LAYOUTS
from warpbook.views import style
from warpbook.views.ladder import beside
from warpbook.views.section import Captioned, NotMeasured, Section, has_table
from warpbook.views.sections._tables import further_table

ORDER = (*PAPER_LAYOUTS, "base_local")
HEADINGS = {
    "load_wavefronts": "Load wavefronts",
    "store_wavefronts": "Store wavefronts",
    "exchange_load_wavefronts": "Exchange loads",
    "exchange_store_wavefronts": "Exchange stores",
    "exchange_cycles": "Exchange cycles",
    "barriers": "Barriers",
    "exchange_barriers": "Exchange barriers",
    "registers": "Registers",
    "stack_bytes": "Stack bytes",
}
NOTE = (
    "Counts are traced for one block of Conv2: pale is the main loop, solid the exchange. Times "
    "are a dot for each of the paper's shapes, and a bar to their geometric mean."
)


def counts(run: Run) -> pd.DataFrame:
    table = further_table(run, "layouts", "layout", list(HEADINGS)).drop_duplicates("layout")
    if not (known := [name for name in ORDER if name in set(table["layout"])]):
        raise NotMeasured("This run's layouts.csv has none of the five layouts.")
    return table.set_index("layout").loc[known]


def relative_times(run: Run, layout: str, against: str = "sts64") -> pd.Series:
    """A layout's time over another's, on each of the paper's shapes where both have one."""
    formats = {"data_format": "CHWN", "baseline_format": "CHWN"}
    return speedup(run.timings, against, layout, cases=PAPER_CASES, **formats)


def finding(run: Run) -> str | None:
    means = pd.Series({name: geometric_mean(relative_times(run, name)) for name in PAPER_LAYOUTS})
    sentences = []
    if means.notna().all():
        sentences.append(
            f"Of the four layouts {means.idxmin()} is the fastest, and {means.idxmax()} takes "
            f"{means.max() / means.min() - 1:.1%} longer."
        )
    if not (local := relative_times(run, "base_local", "base")).empty:
        sentences.append(
            f"Local memory multiplies the time of base by between {local.min():.2f}× "
            f"({case_label(str(local.idxmin()))}) and {local.max():.2f}× "
            f"({case_label(str(local.idxmax()))})."
        )
    return " ".join(sentences) or None


def _draw_counts(axes: Axes, title: str, total: pd.Series, solid: pd.Series) -> None:
    places, shades = np.arange(len(total)), [style.colour(name) for name in total.index]
    axes.barh(places, total - solid, 0.68, color=shades, alpha=0.3)
    axes.barh(places, solid, 0.68, total - solid, color=shades)
    for place, value in enumerate(total):
        beside(axes, value, place, f"{value:,.0f}")
    axes.set(xlabel=title, xlim=(0, 1.35 * total.max() or 1), xticks=[])


def _draw_times(axes: Axes, run: Run, layouts: Sequence[str]) -> None:
    ratios = [relative_times(run, name) for name in layouts]
    if all(each.empty for each in ratios):
        style.not_measured(axes, "This run has no times\nof sts64 to compare with.")
        return
    for place, (name, each) in enumerate(zip(layouts, ratios, strict=True)):
        if each.empty:
            beside(axes, 1, place, "not measured", color=style.MUTED, style="italic")
            continue
        mean = geometric_mean(each)
        axes.barh(place, mean - 1, 0.68, 1, color=style.colour(name))
        axes.plot(each, np.full(len(each), place), ".", color=style.INK, markersize=3)
        beside(axes, max(each.max(), 1), place, f" mean {mean:.3f}×")
    axes.axvline(1, color=style.INK, linewidth=0.8)
    everything = pd.concat([each for each in ratios if not each.empty])
    low, high = min(everything.min(), 0.99), max(everything.max(), 1.01)
    axes.set_xlim(low - 0.08 * (high - low), high + 0.6 * (high - low))
    axes.set_xlabel("time ÷ the time of sts64")


def _draw(run: Run, wavefronts: Axes, barriers: Axes, stack: Axes, time: Axes) -> str | None:
    panels = (wavefronts, barriers, stack, time)
    try:
        table = counts(run)
    except NotMeasured as why:
        for axes in panels:
            style.not_measured(axes, str(why) if axes is barriers else "")
        return finding(run)
    total = table["load_wavefronts"] + table["store_wavefronts"]
    exchange = table["exchange_load_wavefronts"] + table["exchange_store_wavefronts"]
    _draw_counts(wavefronts, "wavefronts a block", total, exchange)
    _draw_counts(barriers, "barriers a block", table["barriers"], table["exchange_barriers"])
    _draw_counts(stack, "stack bytes a thread", table["stack_bytes"], table["stack_bytes"])
    _draw_times(time, run, list(table.index))
    wavefronts.set_yticks(range(len(table)), table.index)
    wavefronts.set_ylim(len(table) - 0.45, -0.55)
    for axes in panels:
        axes.tick_params(axis="y", length=0)
    return finding(run)


def layout_figure(runs: Sequence[Run]) -> Figure:
    title = "What the layout costs, and what accumulators in local memory cost"
    widths = {"sharey": True, "width_ratios": (1.5, 1.1, 1, 2)}
    return style.per_run(title, runs, _draw, 4, (9, 2 if style.on_phone() else 2.8), NOTE, **widths)


def layout_table(run: Run) -> pd.DataFrame:
    table = counts(run)[list(HEADINGS)].rename(columns=HEADINGS)
    ratios = [relative_times(run, name) for name in table.index]
    table["Time ÷ sts64's"] = [
        "–" if each.empty else f"{geometric_mean(each):.3f} ({each.min():.2f} to {each.max():.2f})"
        for each in ratios
    ]
    return table.rename_axis("Layout").reset_index()


SECTION = Section(
    order=30,
    title="The layout study",
    text=(
        "The four layouts share one kernel body, and differ only in how the warps exchange their "
        "sums through shared memory at the end. `base_local` is `base` with its rounds left as a "
        "loop, so that a run-time index moves its accumulators to local memory, as in the authors' "
        "code. The gap between those two is the cost of local memory, and the gaps among the "
        "first four are the cost of the layout. Our compiler keeps the sums of `base_local` in "
        "registers through the main loop and moves them once for each block, so its penalty fades "
        "as the channels grow. The counts come from a trace of one block."
    ),
    needs=has_table("layouts"),
    figures={
        "layout_study": Captioned(
            layout_figure, "Each layout's traced counts, beside its measured time."
        )
    },
    tables={
        "layout_study": Captioned(
            layout_table,
            "The counts for one block of each layout, and its time over that of `sts64`: the "
            "geometric mean and the range.",
        )
    },
)
