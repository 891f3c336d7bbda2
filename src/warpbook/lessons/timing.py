"""A lesson's times: measured now if there is a GPU, and otherwise read from the recorded run."""

import atexit
import functools
import html
import math
import shutil
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import pandas as pd
from matplotlib.figure import Figure

from warpbook.bench import experiments
from warpbook.bench.measure import measure_all, measure_case, problems
from warpbook.bench.ratios import best_fp32, select
from warpbook.bench.rows import Row, as_table, is_vendor
from warpbook.bench.runs import Run, default_run
from warpbook.runtime.devices import on_gpu
from warpbook.views import style
from warpbook.views.ladder import SPREAD_NOTE, STATUS_WORDS, ladder
from warpbook.views.tables import Table

BEST_VENDOR = "best_fp32"
NO_SUCH_ROW = "has no row for"


def times(
    experiment: str, case: str, implementations: Sequence[str], data_format: str = ""
) -> "Times":
    """The times of some implementations of one case, named as in a run's timings.csv.

    Options may follow a name, as in "splitk splits=4". "best_fp32" is the fastest vendor path of
    float32 accuracy. A convolution is in NCHW unless `data_format` says otherwise. The vendor has
    no CHWN, and runs in NCHW beside it.
    """
    if not (case_rows := experiments.load(experiment).case):
        raise ValueError(f"The experiment {experiment!r} has no timed cases")
    pending, measured_now = case_rows(case, data_format.upper() or "NCHW"), on_gpu()
    wanted = {name.split()[0] for name in implementations}
    run = measure_case(pending, wanted) if measured_now else default_run()
    rows = select(run.timings, experiment=experiment, case=case)
    chosen = {name: _row_of(name, rows, data_format or "NCHW") for name in implementations}
    if absent := [name for name, row in chosen.items() if row is None]:
        print(f"This run {NO_SUCH_ROW} {', '.join(absent)} on {case}.")
    return Times(run, case, {n: row for n, row in chosen.items() if row is not None}, measured_now)


def _row_of(name: str, rows: pd.DataFrame, data_format: str) -> dict[Any, Any] | None:
    """Of several rows, the fastest that was measured, and one in TF32 only if all are."""
    if (name == BEST_VENDOR or is_vendor(name)) and data_format == "CHWN":
        data_format = "NCHW"
    rows = select(rows, data_format=[data_format, ""])
    if name == BEST_VENDOR:
        rows = best_fp32(rows, rows["experiment"].iloc[0]).reset_index() if len(rows) else rows
    else:
        implementation, *options = name.split()
        rows = select(rows, implementation=implementation)
        rows = rows.loc[[set(options) <= set(text.split()) for text in rows["options"]]]
        rows = rows if (rows["math"] == "tf32").all() else rows[rows["math"] != "tf32"]
    return next(iter(rows.sort_values("median_us").to_dict("records")), None)


class Times:
    """Shows itself as a table. `times[name]` is a median in µs, and NaN where there is none."""

    def __init__(self, run: Run, case: str, rows: dict[str, dict[Any, Any]], now: bool) -> None:
        self.run, self.case, self.measured_now = run, case, now
        self.rows = as_table(Row(**row) for row in rows.values()).set_axis(list(rows))

    def __getitem__(self, name: str) -> float:
        return float(self.rows["median_us"].get(name, math.nan))

    @property
    def origin(self) -> str:
        return _origin(self.run, self.measured_now)

    def compare(self, name: str, baseline: str) -> str:
        """A sentence that is true of these times, whichever of the two won."""
        ours, theirs = self._label(name), self._label(baseline)
        ratio = self[baseline] / self[name]
        if math.isnan(ratio):
            return f"On the {self.run.gpu}, {ours} and {theirs} were not both measured."
        how = (
            f"runs {ratio:.2f}× as fast as" if ratio >= 1 else f"takes {1 / ratio:.2f}× as long as"
        )
        return f"On the {self.run.gpu}, {ours} {how} {theirs}."

    def ladder(
        self,
        title: str,
        unit: str = "time (µs), shorter is faster",
        value: Callable[[float], float] = float,
    ) -> Figure:
        """A bar for each. `value` turns µs into `unit`, such as `lambda us: nbytes / us / 1e3`."""
        when = "Measured just now" if self.measured_now else "Recorded, not measured now"
        size = (8, 1.5 + 0.33 * len(self.rows))
        figure = style.new_figure(title, [self.run], size, f"{self.case}. {when}. {SPREAD_NOTE}")
        ladder(figure.subplots(), self.rows, unit, value, [*map(self._label, self.rows.index)])
        return figure

    def _label(self, name: str) -> str:
        if name == BEST_VENDOR and name in self.rows.index:
            return f"{style.label(self.rows['implementation'][name])} (the vendor's best)"
        return style.label(name)

    def _table(self) -> Table:
        rows = self.rows
        table = rows[["median_us", "p10_us", "p90_us"]].set_axis(
            ["median (µs)", "10th percentile", "90th percentile"], axis=1
        )
        table.insert(0, self.case, [*map(self._label, rows.index)])
        table["error"] = rows["rel_error"].map("{:.0e}".format, na_action="ignore")
        if (rows["status"] != "ok").any():
            table["why there is no time"] = rows["status"].map(STATUS_WORDS) + ": " + rows["note"]
        return Table(table)

    def _repr_html_(self) -> str:
        return f"{self._table().html()}<p><small>{html.escape(self.origin)}</small></p>"

    def __repr__(self) -> str:
        return f"{self._table()}\n{self.origin}"


def measurements(*experiments: str) -> Run:
    """A run that holds whole experiments, their further tables, and the card's ceilings.

    On a GPU it is a quick run, which leaves some cases out. With no names it has only the ceilings.
    """
    run = _quick_run(experiments) if on_gpu() else default_run()
    print(_origin(run, on_gpu()))
    for problem in problems(run):
        print(f"Problem in this run: {problem}")
    return run


@functools.cache
def _quick_run(names: tuple[str, ...]) -> Run:
    """In a folder that lasts as long as this process."""
    folder = tempfile.mkdtemp(prefix="warpbook-lesson-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return measure_all(Path(folder), quick=True, progress=lambda line: None, only=names)


def _origin(run: Run, measured_now: bool) -> str:
    if measured_now:
        return f"Measured just now on the {run.gpu}, {run.date}."
    return f"Recorded on the {run.gpu}, {run.date}, and not measured now."
