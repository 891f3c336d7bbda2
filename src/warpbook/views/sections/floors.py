"""How far `auto` is from the least time that its bytes and its arithmetic allow."""

import pandas as pd

from warpbook.bench.paper import PAPER_CASES, case_label, parse_case
from warpbook.bench.ratios import fastest, select
from warpbook.bench.rows import option
from warpbook.bench.runs import Run
from warpbook.ops.tuned.floors import DEMANDS
from warpbook.views.section import Captioned, Section


def floors(run: Run) -> pd.DataFrame:
    bandwidth, rate = run.meta.get("copy_bytes_per_s"), run.meta.get("tensor_flops_per_s")
    if not (bandwidth and rate):
        return pd.DataFrame()
    ours = fastest(select(run.timings, experiment="conv3x3", implementation="auto"))
    rows = []
    for case in filter(ours.index.__contains__, PAPER_CASES):
        time_us, workspace = ours["median_us"][case], ours["workspace_bytes"][case]
        algorithm = option(ours["options"][case], "algorithm")
        # Where a run does not say what `auto` chose, the lowest floor of all still holds.
        possible = [DEMANDS[name](parse_case(case)) for name in DEMANDS if algorithm in ("", name)]
        if possible:
            bytes_us, arithmetic_us = min(
                (
                    (1e6 * each.bytes / bandwidth, 1e6 * each.tensor_flops / rate)
                    for each in possible
                ),
                key=max,
            )
            rows.append(
                {
                    "Shape": case_label(case),
                    "Algorithm": algorithm or "not recorded",
                    "Floor from bytes (µs)": bytes_us,
                    "Floor from arithmetic (µs)": arithmetic_us,
                    "Measured (µs)": time_us,
                    "Over the higher floor": f"{time_us / max(bytes_us, arithmetic_us):.2f}×",
                    "Workspace (MB)": workspace / 1e6,
                }
            )
    return pd.DataFrame(rows)


SECTION = Section(
    order=21,
    title="The tuned kernel's distance from its floors",
    text=(
        "One floor is the bytes that the chosen algorithm's passes read and write, at the copy "
        "bandwidth measured in this run. The other is its fp16 products, at the rate that cuBLAS "
        "reached on tensor cores. A floor belongs to an algorithm, and the L2 cache can beat the "
        "first where one pass leaves its output there for the next."
    ),
    needs=lambda run: not floors(run).empty,
    tables={
        "tuned_floors": Captioned(
            floors,
            "The least time that `auto`'s bytes and products allow, beside its measured time.",
        )
    },
)
