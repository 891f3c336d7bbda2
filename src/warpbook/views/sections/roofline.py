"""One roofline: every kernel of every family, under the ceilings that its run measured."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from warpbook.bench import experiments
from warpbook.bench.ratios import FP32_ERROR, NO_RIVALS, select
from warpbook.bench.rows import PROXY_ROW, is_vendor
from warpbook.bench.runs import Run
from warpbook.views import style
from warpbook.views.section import Captioned, Section


class Family(NamedTuple):
    title: str
    marker: str
    side: int  # of its labels: -1 for left, 1 for right
    has_reference_case: bool = True


Limits = tuple[float, float, float, float]  # left, right, low and high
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
LEFT_OUT = (*NO_RIVALS, PROXY_ROW)  # the proxy repeats what other points show
LABELS_PER_INCH = 8.5  # lines of small text
NOTE = (
    "Operations and bytes are those of the definition, with each array moved once and no work for "
    "a zero weight. Tensor cores and Winograd's fewer products can thus pass the float32 ceiling. "
    "Each kernel and library is shown at its fastest accurate data format and options."
)


def points(run: Run) -> pd.DataFrame:
    """For each family, the best time of each kernel and library on one size of problem."""
    rows = select(run.timings, experiment=FAMILIES, status="ok")
    rows = rows[~rows["implementation"].str.startswith(LEFT_OUT) & (rows["rel_error"] < FP32_ERROR)]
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


def clear_of(lines: Sequence[float], heights: Sequence[float], gap: float) -> list[float]:
    """As `spread`, but each label stays on its own side of each line, and does not touch it."""
    walls, placed = [-np.inf, *sorted(lines), np.inf], list[float]()
    for floor, ceiling in pairwise(walls):
        between = spread([height for height in heights if floor <= height < ceiling], gap)
        for below, height in enumerate(between):
            above = len(between) - 1 - below
            placed.append(
                max(min(height, ceiling - gap * (above + 0.7)), floor + gap * (below + 0.7))
            )
    return placed


def _ceilings(run: Run) -> tuple[float, dict[str, float]]:
    """The slope in TB/s, and each flat roof in 10¹² operations a second."""
    roofs = {name: run.meta[key] / 1e12 for key, name in ROOFS.items() if run.meta.get(key)}
    return run.meta["copy_bytes_per_s"] / 1e12, roofs


def _draw_roofs(run: Run, axes: Axes, left: float, right: float) -> None:
    slope, roofs = _ceilings(run)
    top = max(roofs.values())
    axes.plot([left, top / slope], [left * slope, top], color=style.INK, linewidth=1.2)
    for rate in roofs.values():
        axes.plot([rate / slope, right], [rate, rate], color=style.INK, linewidth=1.2)


def _roof_labels(run: Run) -> list[tuple[float, float, str]]:
    slope, roofs = _ceilings(run)
    flat = [(rate / slope, rate, f"{name}: {style.number(rate)}") for name, rate in roofs.items()]
    return [(1.8, 1.8 * slope, f"a large copy: {style.number(slope)} TB/s"), *flat]


def _draw_family(run: Run, axes: Axes, rows: pd.DataFrame, family: Family, gap: float) -> None:
    slope, roofs = _ceilings(run)
    lines = {min(rate, slope * rows["intensity"].iloc[0]) for rate in roofs.values()}
    heights = clear_of(np.log10([*lines]).tolist(), np.log10(rows["rate"]).tolist(), gap)
    for row, height in zip(rows.to_dict("records"), heights, strict=True):
        place = (row["intensity"], row["rate"])
        axes.plot(*place, family.marker, color=style.colour(row["implementation"]), markersize=5.5)
        axes.annotate(
            style.label(row["name"]),
            place,
            (row["intensity"] * 1.2**family.side, 10**height),
            ha="left" if family.side > 0 else "right",
            va="center",
            size=7.5,
            bbox=style.CLEARING | {"pad": 0},
            arrowprops={
                "arrowstyle": "-",
                "color": style.MUTED,
                "linewidth": 0.4,
                "relpos": (0.5 - family.side / 2, 0.5),
            },
        )


def _problem(rows: pd.DataFrame, family: Family) -> str:
    case = rows["case"].iloc[0].removeprefix("row_").removeprefix("column_").replace("_", " ")
    return f"{family.title}: {style.plain(case)}"


def _draw_plot(run: Run, axes: Axes, found: pd.DataFrame, limits: Limits, inches: float) -> None:
    left, right, low, high = limits
    axes.set(xlim=(left, right), ylim=(low, high))
    style.log_scale(axes, "x")
    style.log_scale(axes, "y")
    _draw_roofs(run, axes, left, right)
    gap = np.log10(high / low) / (LABELS_PER_INCH * inches)
    for name, family in FAMILIES.items():
        if not (rows := select(found, experiment=name)).empty:
            _draw_family(run, axes, rows, family, gap)
            axes.plot(
                [], [], family.marker, color=style.MUTED, ms=5.5, label=_problem(rows, family)
            )
    axes.set_xlabel("arithmetic intensity (operations for each byte)")
    axes.set_ylabel("10¹² operations a second")


def _draw(run: Run, axes: Axes) -> None:
    found, (slope, roofs) = points(run), _ceilings(run)
    left, right = min(found["intensity"].min() / 2, 0.25), max(found["intensity"].max() * 6, 1000)
    low = min(found["rate"].min(), left * slope) / 2
    high = max(found["rate"].max(), *roofs.values()) * 2
    _draw_plot(run, axes, found, (left, right, low, high), inches=5.2)
    for x, y, text in _roof_labels(run):
        axes.annotate(text, (x, y), (-4, 2), textcoords="offset points", ha="right", size=8)
    axes.legend(loc="lower right", fontsize=8)


def _draw_apart(run: Run, *panels: Axes) -> str:
    """For a phone: each family in a plot of its own, with the ceilings' values in words."""
    found, (slope, roofs) = points(run), _ceilings(run)
    for axes, (name, family) in zip(panels, FAMILIES.items(), strict=True):
        if (rows := select(found, experiment=name)).empty:
            style.not_measured(axes, f"This run has no {family.title} kernel.")
            continue
        intensity, rates = rows["intensity"].iloc[0], rows["rate"]
        high = 2 * max(rates.max(), min(slope * intensity, max(roofs.values())))
        _draw_plot(run, axes, rows, (intensity / 8, intensity * 8, rates.min() / 2, high), 2.3)
        style.legend_above(axes, columns=1)
    return f"The lines are {'; '.join(text for _, _, text in _roof_labels(run))}."


def figure(runs: Sequence[Run]) -> Figure:
    title = "How far each kernel is from what the card's memory and arithmetic allow"
    if style.on_phone():
        return style.per_run(title, runs, _draw_apart, len(FAMILIES), (9, 3.6), NOTE)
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
    figures={
        "roofline": Captioned(
            figure,
            "Each family's kernels on one problem, under the ceilings that the run measured.",
        )
    },
)
