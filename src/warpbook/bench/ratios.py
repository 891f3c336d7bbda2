"""Ratios of times within one run. A result per case is a Series indexed by the case's name."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from warpbook.bench.rows import INT8_ROW, is_vendor

# A vendor's result counts as float32 below this error. TF32 lands near 3e-4.
FP32_ERROR = 1e-5
NO_RIVALS = ("numpy", INT8_ROW)  # on the CPU, or right only for small values


def select(timings: pd.DataFrame, **wanted: str | Iterable[str]) -> pd.DataFrame:
    """The rows in which each named column has the given value, or one of the given values."""
    for column, values in wanted.items():
        timings = timings[timings[column].isin([values] if isinstance(values, str) else [*values])]
    return timings


def fastest(rows: pd.DataFrame) -> pd.DataFrame:
    """The fastest measured row of each case, indexed by case. A case with none is left out."""
    measured = rows[rows["status"] == "ok"]
    return measured.loc[measured.groupby("case", sort=False)["median_us"].idxmin()].set_index(
        "case"
    )


def times(
    timings: pd.DataFrame, implementation: str, experiment: str = "conv3x3", **wanted: str
) -> pd.Series:
    """An implementation's median µs per case, in its best row of those that `wanted` leaves."""
    rows = select(timings, experiment=experiment, implementation=implementation, **wanted)
    return fastest(rows)["median_us"]


def best_fp32(timings: pd.DataFrame, experiment: str = "conv3x3", **wanted: str) -> pd.DataFrame:
    """Per case, the vendor's fastest row at float32 accuracy, of any library, algorithm or format.

    The measured error decides, and not the `math` column: a library that is allowed TF32 may
    still choose an accurate algorithm.
    """
    rows = select(timings, experiment=experiment, **wanted)
    vendors = rows["implementation"].map(is_vendor).astype(bool)
    unlike = rows["implementation"].map(lambda name: name.startswith(NO_RIVALS)).astype(bool)
    return fastest(rows[vendors & ~unlike & (rows["rel_error"] < FP32_ERROR)])


def versus(ours: pd.DataFrame, theirs: pd.DataFrame) -> pd.DataFrame:
    """Two tables of measured rows side by side, on the cases that index both.

    The rival's columns end in `_theirs`. The speed-up is `middle`, and its spread `low` to `high`.
    """
    both = ours.join(theirs.add_suffix("_theirs"), how="inner")
    return both.assign(
        low=both["p10_us_theirs"] / both["p90_us"],
        middle=both["median_us_theirs"] / both["median_us"],
        high=both["p90_us_theirs"] / both["p10_us"],
    )


def auto_versus_vendor(
    timings: pd.DataFrame, experiment: str, auto: str = "auto", **wanted: str
) -> pd.DataFrame:
    ours = fastest(select(timings, experiment=experiment, implementation=auto, **wanted))
    return versus(ours, best_fp32(timings, experiment, **wanted))


def speedup(
    timings: pd.DataFrame,
    implementation: str,
    baseline: str = "best_fp32",
    experiment: str = "conv3x3",
    data_format: str | None = None,
    baseline_format: str | None = None,
    cases: Iterable[str] | None = None,
) -> pd.Series:
    """The baseline's time over the implementation's, on each case where both have one.

    Each side runs in its best format, unless `data_format` or `baseline_format` holds it to one.
    """
    if cases is not None:
        timings = select(timings, case=cases)
    ours, theirs = (
        select(timings, experiment=experiment, **({"data_format": form} if form else {}))
        for form in (data_format, baseline_format)
    )
    if baseline == "best_fp32":
        theirs = best_fp32(theirs, experiment)
    else:
        theirs = fastest(select(theirs, implementation=baseline))
    both = versus(fastest(select(ours, implementation=implementation)), theirs)
    return both["middle"].rename("speedup")


def geometric_mean(ratios: Iterable[float]) -> float:
    """The mean in which 2× and ½× cancel. NaN if there is nothing to average."""
    logs = np.log(list(ratios))
    return float(np.exp(logs.mean())) if len(logs) else float("nan")
