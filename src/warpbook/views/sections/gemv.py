"""Batched GEMV, as the rate at which each kernel reads its matrices."""

import math
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Any

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from warpbook.bench.experiments.gemv import ORDERS, parse_case
from warpbook.bench.ratios import select
from warpbook.bench.runs import Run
from warpbook.ops.gemv import GemvShape
from warpbook.views import style
from warpbook.views.ladder import SPREAD_NOTE, ladder
from warpbook.views.section import Captioned, Section, has_experiment
from warpbook.views.vendor_table import finding, vendor_table

NOTE = (
    "The dashed line is the rate of a large copy. Copies of B take turns, so that it comes from "
    f"memory and not from L2. {SPREAD_NOTE}"
)


def matrix_bytes(case: str) -> float:
    with suppress(ValueError):
        return 4 * math.prod(parse_case(case)[:3])
    return math.nan


def _first_case(cases: Iterable[str], order: str) -> tuple[str, GemvShape] | None:
    for case in cases:
        with suppress(ValueError):
            if (shape := parse_case(case)).order == order:
                return case, shape
    return None


def _draw_order(run: Run, axes: Axes, order: str) -> str:
    """Draws the run's first case in this order, which is the reference case."""
    rows = select(run.timings, experiment="gemv")
    if not (found := _first_case(rows["case"], order)):
        style.not_measured(axes, f"This run has no {order}-major case.")
        return ""
    case, shape = found
    unit = "GB/s of B, longer is faster"
    ladder(axes, select(rows, case=case), unit, lambda us: matrix_bytes(case) / us / 1e3)
    axes.set_title(f"{order}-major B, {shape.batch} × {shape.k} × {shape.n}")
    if copy := run.meta.get("copy_bytes_per_s"):
        looks: dict[str, Any] = {"color": style.INK, "linewidth": 0.8, "linestyle": "--"}
        axes.axvline(copy / 1e9, **looks)
        axes.set_xlim(right=max(axes.get_xlim()[1], 1.05 * copy / 1e9))
    verdict = finding(run, "gemv", case)
    return verdict and f"{order.capitalize()}-major: {verdict}."


def _draw(run: Run, *panels: Axes) -> str:
    orders = zip(panels, ORDERS, strict=True)
    return " ".join(_draw_order(run, axes, order) for axes, order in orders).strip()


def ladder_figure(runs: Sequence[Run]) -> Figure:
    title = "GEMV is a race to read B, and a few blocks cannot keep the memory busy"
    return style.per_run(title, runs, _draw, columns=2, size=(9, 3), note=NOTE)


def table(run: Run) -> pd.DataFrame:
    found = vendor_table(run, "gemv")
    rate = found["Case"].map(matrix_bytes) / found["auto (µs)"] * 1e6
    share = rate / (run.meta.get("copy_bytes_per_s") or float("nan"))
    return found.assign(**{"auto (GB/s)": rate / 1e9, "Of a copy's rate (%)": 100 * share})


SECTION = Section(
    order=60,
    title="Batched GEMV",
    text=(
        "Each value of B is used once, so the limit is the memory's bandwidth. The first kernel "
        "in each panel gives a batch entry one block, which leaves most of the GPU idle. The "
        "tuned ones spread the same work over every SM. A copy also writes, so a kernel that only "
        "reads can pass its rate. NumPy's bar is the CPU's, with B already in the CPU's memory."
    ),
    needs=has_experiment("gemv"),
    figures={
        "gemv_ladder": Captioned(
            ladder_figure, "The rate at which each kernel and library reads B, in both orders."
        )
    },
    tables={
        "gemv": Captioned(
            table,
            "`auto` against the fastest vendor path on each GEMV case, and its share of a copy's "
            "rate.",
        )
    },
)
