"""The ladder: one bar for each implementation of the same job, with its spread."""

from collections.abc import Callable, Sequence
from typing import Any

import pandas as pd
from matplotlib.axes import Axes

from warpbook.views import style

STATUS_WORDS = {
    "unsupported": "unsupported",
    "missing": "library not installed",
    "out_of_memory": "out of memory",
    "fault": "faulted",
    "wrong": "wrong result",
    "untimed": "no time",
    "uncounted": "no count",
}
WHISKERS: dict[str, Any] = {"ecolor": style.INK, "elinewidth": 0.8, "capsize": 2, "capthick": 0.8}
TIME_UNIT = "time (µs), shorter is faster"
SPREAD_NOTE = "Whiskers span the 10th to the 90th percentile."


def ladder(
    axes: Axes,
    rows: pd.DataFrame,
    unit: str = TIME_UNIT,
    value: Callable[[float], float] = float,
    labels: Sequence[str] | None = None,
    whole: bool = False,
) -> None:
    """Draw rows of a run's timings from top to bottom. A row without a time says why it has none.

    `value` turns microseconds into what is drawn, such as `lambda us: nbytes / us / 1e3` for GB/s.
    `whole` is for counts, which have no decimals.
    """
    if rows.empty:
        style.not_measured(axes, "This run did not measure it.")
        return
    longest = 0.0
    for place, row in enumerate(rows.to_dict("records")):
        if row["status"] == "ok":
            middle = value(row["median_us"])
            ends = [value(row[name]) for name in ("p10_us", "p90_us") if row[name] > 0]
            low, high = min([middle, *ends]), max([middle, *ends])
            spread = [[middle - low], [high - middle]] if ends else None
            shade = style.colour(row["implementation"])
            axes.barh(place, middle, 0.68, color=shade, xerr=spread, error_kw=WHISKERS)
            beside(axes, high, place, f"{middle:,.0f}" if whole else style.number(middle))
            longest = max(longest, high)
        else:
            beside(axes, 0, place, STATUS_WORDS[row["status"]], color=style.MUTED, style="italic")
    room = 1.28 if style.on_phone() else 1.18  # for the numbers
    names = map(style.label, rows["implementation"]) if labels is None else labels
    axes.set_yticks(range(len(rows)), [style.plain(name) for name in names])
    axes.set(xlabel=unit, xlim=(0, room * longest or 1), ylim=(len(rows) - 0.45, -0.55))
    axes.tick_params(axis="y", length=0)


def time_whiskers(rows: pd.DataFrame) -> list[pd.Series]:
    """How far each row's percentiles lie below and above its median, as Matplotlib takes them."""
    middle = rows["median_us"]
    return [(middle - rows["p10_us"]).abs(), (rows["p90_us"] - middle).abs()]


def beside(axes: Axes, x: float, y: float, text: str, **font: Any) -> None:
    """Write just to the right of a point, as at the end of a bar. Lines stop short of the text."""
    looks = {"va": "center", "size": 8, "bbox": style.CLEARING, **font}
    axes.annotate(text, (x, y), (4, 0), textcoords="offset points", **looks)
