"""One roofline: every kernel of every family, under the ceilings that its run measured."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from warpbook.bench import experiments
from warpbook.bench.ratios import FP32_ERROR, select
from warpbook.bench.rows import CPU_ROW, is_vendor
from warpbook.bench.runs import Run
from warpbook.views import style
from warpbook.views.section import Section


class Family(NamedTuple):
    title: str
    marker: str
    side: int  # of its labels: -1 for left, 1 for right
    has_reference_case: bool = True


FAMILIES = {
    "gemv": Family("GEMV", "o", 1),
    "sparse": Family("sparse 1×1", "v", -1, has_reference_case=False),
    "conv1x1": Family("dense 1×1", "s", -1),
    "matmul": Family("int32 matmul", "D", 1),
    "conv3x3": Family("3×3", "^", 1, has_reference_case=False),
}
ROOFS = {
    "sgemm_flops_per_s": "cuBLAS float32",
    "tensor_flops_per_s": "cuBLAS float16, tensor cores",
}
LABELS_PER_AXIS = 44  # lines of small text that fit in the plot's height
NOTE = (
    "Operations and bytes are those of the definition, with each array moved once and no work for "
    "a zero weight. Tensor cores and Winograd's fewer products can thus pass the float32 ceiling. "
    "Each kernel and library is shown at its fastest accurate data format and options."
)


def points(run: Run) -> pd.DataFrame:
    """For each family, the best time of each kernel and library on one size of problem."""
    rows = select(run.timings, experiment=FAMILIES, status="ok")
    rows = rows[(rows["implementation"] != CPU_ROW) & (rows["rel_error"] < FP32_ERROR)]
    records = []
    for row in rows.to_dict("records"):
        name, work = row["implementation"], experiments.work(row["experiment"], row["case"])
        if work and work.operations > 0:
            records.append(
                {
                    **row,
                    "name": name.partition("_")[0] if is_vendor(name) else name,
                    "operations": work.operations,
                    "intensity": work.operations / work.bytes,
                    "rate": work.operations / row["median_us"] / 1e6,
                }
            )
    if not records:
        return pd.DataFrame()
    families = pd.DataFrame(records).groupby("experiment", sort=False)
    return pd.concat(_one_size(group, FAMILIES[str(name)]) for name, group in families)


def _one_size(rows: pd.DataFrame, family: Family) -> pd.DataFrame:
    """Of the sizes that the most kernels ran: the first measured, or else the most intense."""
    sizes = [size for _, size in rows.groupby(["operations", "intensity"], sort=False)]
    if not family.has_reference_case:
        sizes.sort(key=lambda size: -size["intensity"].iloc[0])
    chosen = max(sizes, key=lambda size: size["name"].nunique())
    return chosen.sort_values("rate").drop_duplicates("name", keep="last")


def spread(heights: Sequence[float], gap: float) -> list[float]:
    """Ascending heights, moved as little as leaves `gap` between neighbours."""
    stacks: list[list[float]] = []  # runs of labels that touch, each as where its labels want to be

    def bottom(stack: list[float]) -> float:
        return float(np.mean(stack)) - gap * (len(stack) - 1) / 2

    for height in heights:
        stacks.append([height])
        while len(stacks) > 1 and bottom(stacks[-2]) + gap * len(stacks[-2]) > bottom(stacks[-1]):
            stacks[-2:] = [stacks[-2] + stacks[-1]]
    return [bottom(stack) + gap * place for stack in stacks for place in range(len(stack))]


def _draw_roofs(run: Run, axes: Axes, left: float, right: float) -> None:
    slope = run.meta["copy_bytes_per_s"] / 1e12
    roofs = {name: run.meta[key] / 1e12 for key, name in ROOFS.items() if run.meta.get(key)}
    top = max(roofs.values())
    axes.plot([left, top / slope], [left * slope, top], color=style.INK, linewidth=1.2)
    text = f"a large copy: {style.number(slope)} TB/s"
    axes.text(6 * left, 6.5 * left * slope, text, ha="right", va="bottom", size=8)
    for name, rate in roofs.items():
        axes.plot([rate / slope, right], [rate, rate], color=style.INK, linewidth=1.2)
        text = f"{name}: {style.number(rate)}  "
        axes.text(rate / slope, rate, text, ha="right", va="bottom", size=8)


def _draw_family(axes: Axes, rows: pd.DataFrame, family: Family, gap: float) -> None:
    heights = spread(np.log10(rows["rate"]).tolist(), gap)
    for row, height in zip(rows.to_dict("records"), heights, strict=True):
        place = (row["intensity"], row["rate"])
        axes.plot(*place, family.marker, color=style.colour(row["implementation"]), markersize=5.5)
        axes.annotate(
            style.label(row["name"]),
            place,
            (row["intensity"] * 1.2**family.side, 10**height),
            ha="left" if family.side > 0 else "right",
            va="center",
            size=7,
            bbox={"facecolor": "white", "edgecolor": "none", "pad": 0.3, "alpha": 0.85},
            arrowprops={
                "arrowstyle": "-",
                "color": style.MUTED,
                "linewidth": 0.4,
                "relpos": (0.5 - family.side / 2, 0.5),
            },
        )
    case = rows["case"].iloc[0].removeprefix("row_").removeprefix("column_").replace("_", " ")
    legend = f"{family.title}: {style.plain(case)}"
    axes.plot([], [], family.marker, color=style.MUTED, markersize=5.5, label=legend)


def _draw(run: Run, axes: Axes) -> None:
    found = points(run)
    highest = max(found["rate"].max(), *((run.meta.get(key) or 0) / 1e12 for key in ROOFS))
    left, right = min(found["intensity"].min() / 2, 0.25), max(found["intensity"].max() * 6, 1000)
    low = min(found["rate"].min(), left * run.meta["copy_bytes_per_s"] / 1e12) / 2
    high = highest * 2
    axes.set(xlim=(left, right), ylim=(low, high))
    style.log_scale(axes, "x")
    style.log_scale(axes, "y")
    _draw_roofs(run, axes, left, right)
    for name, family in FAMILIES.items():
        if not (rows := select(found, experiment=name)).empty:
            _draw_family(axes, rows, family, np.log10(high / low) / LABELS_PER_AXIS)
    axes.set_xlabel("arithmetic intensity (operations for each byte)")
    axes.set_ylabel("10¹² operations a second")
    axes.legend(loc="lower right", fontsize=8)


def figure(runs: Sequence[Run]) -> Figure:
    title = "How far each kernel is from what the card's memory and arithmetic allow"
    return style.per_run(title, runs, _draw, size=(9, 6.2), note=NOTE)


def _has_ceilings_and_points(run: Run) -> bool:
    has_ceilings = run.meta.get("copy_bytes_per_s") and run.meta.get("sgemm_flops_per_s")
    return bool(has_ceilings) and not points(run).empty


SECTION = Section(
    order=90,
    title="The roofline",
    text=(
        "A problem's arithmetic intensity is the operations it needs for each byte it must move. "
        "Where that is low, the memory's bandwidth limits any kernel: the slope. Where it is high, "
        "the arithmetic units do: the flat roofs. All were measured in the same run. The kernels "
        "of a family share a problem, and so a column, and tuning is the climb up that column. A "
        "problem of a few microseconds stays well below, as starting a kernel takes time too."
    ),
    needs=_has_ceilings_and_points,
    figures={"roofline": figure},
)
