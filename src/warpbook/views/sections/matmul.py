"""The int32 matrix product, from one thread for each output to tensor cores."""

from collections.abc import Sequence

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from warpbook.bench import experiments
from warpbook.bench.ratios import select
from warpbook.bench.runs import Run
from warpbook.views import style
from warpbook.views.ladder import SPREAD_NOTE, ladder
from warpbook.views.section import Captioned, Section, has_experiment
from warpbook.views.vendor_table import finding, vendor_table


def _draw(run: Run, axes: Axes) -> str | None:
    case = select(run.timings, experiment="matmul")["case"].iloc[0]
    rows = select(run.timings, experiment="matmul", case=case)
    if work := experiments.work("matmul", case):
        unit = "10⁹ multiply-adds a second (GILOPS),\nlonger is faster"
        ladder(axes, rows, unit, lambda us: work.operations / 2 / us / 1e3)
    else:
        ladder(axes, rows)
    return ": ".join(filter(None, (case.replace("_", " "), finding(run, "matmul", case))))


def ladder_figure(runs: Sequence[Run]) -> Figure:
    title = "A matrix product gains from reuse and from tensor cores, and not from PTX"
    return style.per_run(title, runs, _draw, size=(9, 3.2), note=SPREAD_NOTE)


SECTION = Section(
    order=50,
    title="Integer matrix product",
    text=(
        "Every kernel gives exactly the same int32 product. `tiled` reuses each value through "
        "shared memory, and `register_tiled` through registers too. `byte_planes` cuts the "
        "integers into bytes for the tensor cores, and its time includes the cutting. cuBLAS has "
        "no int32 product, so the vendor here is CuPy's `@`."
    ),
    needs=has_experiment("matmul"),
    figures={"matmul_ladder": Captioned(ladder_figure, "The rate of each int32 matrix product.")},
    tables={
        "matmul": Captioned(
            lambda run: vendor_table(run, "matmul"), "`auto` against CuPy on each int32 product."
        )
    },
)
