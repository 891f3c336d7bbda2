"""The int32 matrix product, from one thread for each output to tensor cores."""

from collections.abc import Sequence

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from warpbook.bench import experiments
from warpbook.bench.ratios import select, times
from warpbook.bench.rows import INT8_ROW
from warpbook.bench.runs import Run
from warpbook.views import style
from warpbook.views.ladder import SPREAD_NOTE, ladder
from warpbook.views.section import Captioned, Section, has_experiment
from warpbook.views.vendor_table import finding, vendor_table

INT8_LABEL = "cuBLAS int8 (8-bit values only)"
INT8_NOTE = (
    "cuBLAS's int8 product is right only for values that fit 8 bits, and is handed its operands "
    "as padded bytes, outside its time."
)


def _draw(run: Run, axes: Axes) -> str | None:
    case = select(run.timings, experiment="matmul")["case"].iloc[0]
    rows = select(run.timings, experiment="matmul", case=case)
    labels = [
        INT8_LABEL if name == INT8_ROW else style.label(name) for name in rows["implementation"]
    ]
    if work := experiments.work("matmul", case):
        unit = "10⁹ multiply-adds a second (GILOPS),\nlonger is faster"
        ladder(axes, rows, unit, lambda us: work.operations / 2 / us / 1e3, labels)
    else:
        ladder(axes, rows, labels=labels)
    verdict = finding(run, "matmul", case)
    return ": ".join(filter(None, (case.replace("_", " "), verdict)))


def ladder_figure(runs: Sequence[Run]) -> Figure:
    title = "A matrix product gains from reuse and from tensor cores, and not from PTX"
    has_int8 = any(INT8_ROW in set(run.timings["implementation"]) for run in runs)
    note = f"{INT8_NOTE} {SPREAD_NOTE}" if has_int8 else SPREAD_NOTE
    return style.per_run(title, runs, _draw, size=(9, 3.2), note=note)


def table(run: Run) -> pd.DataFrame:
    found = vendor_table(run, "matmul")
    if (int8 := times(run.timings, INT8_ROW, "matmul")).empty:
        return found
    return found.assign(**{"cuBLAS int8, 8-bit values only (µs)": found["Case"].map(int8)})


SECTION = Section(
    order=50,
    title="Integer matrix product",
    text=(
        "Every kernel gives exactly the same int32 product. `tiled` reuses each value through "
        "shared memory, and `register_tiled` through registers too. `byte_planes` cuts the "
        "integers into bytes for the tensor cores, and its time includes the cutting. cuBLAS has "
        f"no int32 product, so the vendor here is CuPy's `@`. {INT8_NOTE}"
    ),
    needs=has_experiment("matmul"),
    figures={"matmul_ladder": Captioned(ladder_figure, "The rate of each int32 matrix product.")},
    tables={
        "matmul": Captioned(
            table, "`auto` against CuPy on each int32 product, and cuBLAS's time for 8-bit values."
        )
    },
)
