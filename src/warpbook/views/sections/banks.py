"""The shared-memory probes: the bank rule's cycles beside the measured ones."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from warpbook.bench.runs import Run
from warpbook.views import style
from warpbook.views.ladder import SPREAD_NOTE, WHISKERS, beside
from warpbook.views.section import Captioned, NotMeasured, Section, has_table
from warpbook.views.sections._tables import further_table

AGREEMENT = 0.05
_NUMBERS = ("warps", "wavefronts", "predicted_cycles", "cycles", "p10_cycles", "p90_cycles")


def probe_rows(run: Run, warps: int) -> pd.DataFrame:
    """The measurements with this many warps, by probe."""
    table = further_table(run, "banks", "probe", (*_NUMBERS, "bytes_per_cycle"))
    rows = table[(table["warps"] == warps) & (table["cycles"] > 0)].drop_duplicates("probe")
    if rows.empty:
        raise NotMeasured(f"This run has no probe with {warps} warps.")
    return rows.set_index("probe")


def finding(run: Run) -> str:
    rows = probe_rows(run, 32)
    gap = (rows["cycles"] / rows["predicted_cycles"] - 1).abs()
    culprit = f", for {gap.idxmax()}" if gap.max() > AGREEMENT else ""
    return (
        f"With 32 warps, {(gap <= AGREEMENT).sum()} of {len(gap)} probes are within "
        f"{AGREEMENT:.0%} of the rule. The largest gap is {gap.max():.1%}{culprit}."
    )


def _draw_cycles(axes: Axes, rows: pd.DataFrame, shade: str) -> None:
    places, cycles, predicted = np.arange(len(rows)), rows["cycles"], rows["predicted_cycles"]
    spread = np.array([cycles - rows["p10_cycles"], rows["p90_cycles"] - cycles]).clip(min=0)
    axes.barh(places, cycles, 0.68, color=shade, xerr=spread, error_kw=WHISKERS, label="measured")
    axes.plot(predicted, places, "D", color=style.INK, mfc="white", ms=5, label="the bank rule")
    ends = np.maximum(cycles, predicted)
    for place, (end, value) in enumerate(zip(ends, cycles, strict=True)):
        beside(axes, end, place, f" {value:.2f}", bbox=None)
    axes.set_yticks(places, [style.plain(name) for name in rows.index])
    axes.set(xlabel="cycles per access", xlim=(0, 1.25 * ends.max()), ylim=(len(rows) - 0.4, -1.3))
    axes.tick_params(axis="y", length=0)


def _draw(run: Run, crowd: Axes, alone: Axes) -> str | None:
    crowd.set_title("32 warps: the banks set the pace", loc="left")
    alone.set_title("One warp: it also waits to issue", loc="left")
    found = None
    try:
        _draw_cycles(crowd, probe_rows(run, 32), style.BLUE)
        crowd.legend(loc="upper right", fontsize=8, borderaxespad=0, borderpad=0, ncols=2)
        found = finding(run)
        _draw_cycles(alone, probe_rows(run, 1), style.SKY)
    except NotMeasured as why:
        for axes in (alone,) if found else (crowd, alone):
            style.not_measured(axes, str(why))
    return found


def cycles_figure(runs: Sequence[Run]) -> Figure:
    title = "How well the bank rule predicts the cycles of a shared-memory access"
    return style.per_run(title, runs, _draw, columns=2, size=(9, 3.6), note=SPREAD_NOTE)


def cycles_table(run: Run) -> pd.DataFrame:
    crowd = probe_rows(run, 32)
    alone = probe_rows(run, 1).reindex(crowd.index)
    columns = {
        "Wavefronts": crowd["wavefronts"],
        "Predicted cycles": crowd["predicted_cycles"],
        "Cycles, 32 warps": crowd["cycles"],
        "Bytes a cycle, 32 warps": crowd["bytes_per_cycle"],
        "Cycles, 1 warp": alone["cycles"],
        "Bytes a cycle, 1 warp": alone["bytes_per_cycle"],
    }
    return pd.DataFrame(columns).rename_axis("Probe").reset_index()


SECTION = Section(
    order=40,
    title="Shared-memory probes",
    text=(
        "Each probe repeats one access 128 × 128 times between two readings of the clock. The "
        "prediction is the number of wavefronts from `wb.wavefronts`, or the number of phases "
        "if that is larger: an idle phase still takes its turn, so `sts128_half` moves half the "
        "data in the full time. The paper runs one warp, which also measures how fast a warp can "
        "issue. With 32 warps only the banks limit the rate."
    ),
    needs=has_table("banks"),
    figures={
        "bank_probes": Captioned(
            cycles_figure, "Cycles for each shared-memory access, measured and by the bank rule."
        )
    },
    tables={"bank_probes": Captioned(cycles_table, "Each probe's prediction, cycles and rate.")},
)
