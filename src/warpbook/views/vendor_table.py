"""A table of `auto` against the fastest vendor, for the families with a few cases each."""

import pandas as pd

from warpbook.bench.ratios import auto_versus_vendor
from warpbook.bench.runs import Run
from warpbook.views import style
from warpbook.views.section import NotMeasured


def vendor_table(run: Run, experiment: str) -> pd.DataFrame:
    if (both := auto_versus_vendor(run.timings, experiment)).empty:
        raise NotMeasured("No case has a time for both auto and a vendor.")
    return pd.DataFrame(
        {
            "Case": both.index,
            "auto (µs)": both["median_us"],
            "Error": both["rel_error"],
            "Vendor (µs)": both["median_us_theirs"],
            "Vendor path": both["implementation_theirs"].map(style.label),
            "Speed-up": both["middle"].map("{:.2f}×".format),
        }
    )


def finding(run: Run, experiment: str, case: str) -> str:
    """Such as "auto is 1.20× as fast as cuBLAS", or nothing if either side has no time."""
    both = auto_versus_vendor(run.timings, experiment)
    if case not in both.index:
        return ""
    rival = style.label(both["implementation_theirs"][case])
    return f"auto is {both['middle'][case]:.2f}× as fast as {rival}"
