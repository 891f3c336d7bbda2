"""What an experiment has to supply to appear in figures/, in the report and in the docs."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

import pandas as pd
from matplotlib.figure import Figure

from warpbook.bench.runs import Run

Made = TypeVar("Made")


class NotMeasured(Exception):
    """Raised by a figure or a table that the run has no rows for. The message takes its place."""


@dataclass(frozen=True)
class Captioned(Generic[Made]):
    """The function that makes a figure or a table, and a sentence on what that shows."""

    make: Callable[[Any], Made]
    caption: str

    def __call__(self, given: Run | Sequence[Run]) -> Made:
        return self.make(given)


@dataclass(frozen=True)
class Section:
    """Each module in `sections/` holds one of these as `SECTION`.

    order    Its place in the report. The paper's own figures are at 10.
    text     A few sentences of plain text, with `code` in backticks and no measured number.
    needs    Whether a run has what the section draws. Only such runs reach the functions below.
    figures  By file name: given the runs, a figure, most easily made with `style.per_run`.
    tables   By name: given one run, a table to show as it is, without its index. Floats get three
             digits and NaN a dash. The tables of several runs are joined, under a column "Run".
             A column "Figure" holds names of figures, and links to them.

    A figure or table that is not `Captioned` takes the title as its caption.
    """

    order: int
    title: str
    text: str
    needs: Callable[[Run], bool]
    figures: Mapping[str, Callable[[Sequence[Run]], Figure]] = field(default_factory=dict)
    tables: Mapping[str, Callable[[Run], pd.DataFrame]] = field(default_factory=dict)


def has_experiment(name: str) -> Callable[[Run], bool]:
    """For `needs`: the run's timings hold at least one time of this experiment."""
    return lambda run: bool(
        ((run.timings["experiment"] == name) & (run.timings["status"] == "ok")).any()
    )


def has_table(name: str) -> Callable[[Run], bool]:
    """For `needs`: the run folder holds NAME.csv."""
    return lambda run: run.table(name) is not None
