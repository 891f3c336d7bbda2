"""The table that `warpbook bench` prints."""

import pandas as pd

from warpbook.bench.ratios import best_fp32, versus
from warpbook.bench.rows import is_vendor

LABELS = ["implementation", "data_format", "math", "options"]


def summarise(timings: pd.DataFrame) -> str:
    cases = timings.groupby(["experiment", "case"], sort=False)
    return "\n\n".join(_one_case(rows) for _, rows in cases)


def _one_case(rows: pd.DataFrame) -> str:
    """The measured rows, fastest first, and under them the reason why each other has no time."""
    experiment, case = rows["experiment"].iloc[0], rows["case"].iloc[0]
    measured = rows[rows["status"] == "ok"].sort_values("median_us")
    table = measured[[name for name in LABELS if any(measured[name])]].copy()
    for name in ("median_us", "p10_us", "p90_us"):
        table[name] = measured[name].map("{:.2f}".format)
    table["error"] = measured["rel_error"].map("{:.1e}".format)
    megabytes = measured["workspace_bytes"] / 1e6
    table["workspace_MB"] = megabytes.map("{:.1f}".format, na_action="ignore")

    heading = f"{experiment} {case}"
    if not (best := best_fp32(rows, experiment)).empty:
        ratios = versus(measured.set_index("case"), best)["middle"]
        table["speedup"] = [f"{ratio:.2f}" for ratio in ratios]
        heading += f", speed-up over {best['implementation'].iloc[0]}, the best accurate baseline"
    elif not any(map(is_vendor, measured["implementation"])):
        heading += ", with no baseline to compare with"

    lines = [heading] if measured.empty else [heading, table.to_string(index=False, na_rep="")]
    for _, row in rows[rows["status"] != "ok"].iterrows():
        label = " ".join(row[name] for name in LABELS if row[name])
        lines.append(f"{label}: {row['status']} ({row['note']})")
    return "\n".join(lines)
