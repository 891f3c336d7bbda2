"""Memory orders, the roofline, shuffles, and how many SMs have work."""

from collections.abc import Mapping

import numpy as np
from matplotlib.colors import to_rgba
from matplotlib.figure import Figure

from warpbook.bench.experiment import Work
from warpbook.bench.experiments.gemv import SIDE as GEMV_SIDE
from warpbook.bench.runs import Run
from warpbook.simulator.syntax import WARP
from warpbook.views import style

SMS_IN_A_ROW = 12


def orders(k: int = 4, n: int = 6) -> Figure:
    figure = style.new_figure("Each output sums one column of B, wherever that lies", size=(8, 2.9))
    places = {
        "Row-major: the column is spread out": np.arange(k * n).reshape(k, n),
        "Column-major: the column is one run": np.arange(k * n).reshape(n, k).T,
    }
    shades = np.array([to_rgba(style.SKY, 0.2), to_rgba(style.ORANGE, 0.6)])
    for axes, (title, place) in zip(figure.subplots(1, 2), places.items(), strict=True):
        axes.imshow(shades[(np.indices((k, n))[1] == 2).astype(int)], interpolation="nearest")
        for (row, col), number in np.ndenumerate(place):
            axes.text(col, row, str(number), ha="center", va="center")
        axes.set(title=title, xlabel="column (numbers are places in memory)", ylabel="k")
        axes.set_yticks(range(k))
    return figure


def roofline(run: Run, rows: int = 1) -> Figure:
    """The ceiling for a product of `rows` vectors with one matrix."""
    bandwidth, peak = (
        run.meta.get(key) or np.nan for key in ("copy_bytes_per_s", "sgemm_flops_per_s")
    )
    job = Work.of_product(rows, GEMV_SIDE, GEMV_SIDE)
    intensity = job.operations / job.bytes
    return roofs(run.gpu, bandwidth, peak, intensity, min(peak, bandwidth * intensity))


def roofs(card: str, bandwidth: float, peak: float, intensity: float, ceiling: float) -> Figure:
    """A card's two limits, in bytes and operations a second, and a dot at one problem's ceiling."""
    note = f"The limits of the {style.plain(card)}. The dot is a ceiling, and no kernel's result."
    title = "Memory or arithmetic: the lower ceiling rules"
    figure = style.new_figure(title, size=(8, 3.8), note=note)
    axes = figure.subplots()
    if np.isnan(bandwidth * peak):
        style.not_measured(axes, "This run did not measure the card's ceilings.")
        return figure
    slope, roof, ceiling = bandwidth / 1e12, peak / 1e12, ceiling / 1e12
    ridge = roof / slope
    left, right = min(0.2, intensity / 2), max(400, 1.5 * intensity, 2 * ridge)
    axes.plot(
        [left, ridge],
        [left * slope, roof],
        label=f"memory: {style.number(slope)} TB/s",
        color=style.SKY,
    )
    axes.plot(
        [ridge, right],
        [roof, roof],
        label=f"arithmetic: {style.number(roof)}",
        color=style.GREEN,
    )
    axes.vlines(intensity, left * slope / 2, ceiling, style.MUTED, ":")
    axes.plot(intensity, ceiling, "o", color=style.INK)
    limit = "memory" if intensity < ridge else "arithmetic"
    axes.set_title(
        f"{style.number(intensity)} operations a byte. Bound by {limit}, "
        f"at {ceiling / roof:.0%} of the arithmetic's rate.",
        loc="left",
    )
    style.log_scale(axes, "x")
    style.log_scale(axes, "y")
    axes.set(
        xlim=(left, right), ylim=(left * slope / 2, 2 * roof), ylabel="10¹² operations a second"
    )
    axes.set_xlabel("arithmetic intensity (operations for each byte)")
    axes.legend(loc="lower right")
    return figure


def shuffles() -> Figure:
    """A warp adds 32 ones. Only the lanes that lane 0 will hear from are drawn."""
    note = "Every lane starts with 1. Lanes whose sums no longer matter are left out."
    figure = style.new_figure("Five shuffles fold 32 sums into lane 0", (), (9, 3.6), note)
    axes = figure.subplots()
    live = [WARP >> step for step in range(WARP.bit_length())]
    for step, lanes in enumerate(live):
        for lane in range(lanes):
            if step:
                axes.plot([lane, lane], [step - 1, step], color=style.MUTED, linewidth=0.6)
                axes.plot([lane + lanes, lane], [step - 1, step], color=style.ORANGE, linewidth=0.8)
            axes.plot(lane, step, "o", color=style.SKY, markersize=13, zorder=3)
            axes.text(lane, step, str(WARP // lanes), ha="center", va="center", size=7, zorder=4)
    axes.set_yticks(range(len(live)), ["start", *(f"distance {lanes}" for lanes in live[1:])])
    axes.set(xlabel="lane", xlim=(-1, WARP), ylim=(len(live) - 0.5, -0.5))
    return figure


def busy_sms(run: Run, launches: Mapping[str, int]) -> Figure:
    """The SMs of the run's card, and the most of them that so many blocks can occupy."""
    sms = run.meta["sm_count"]
    title = f"A block runs on one SM, and the {run.gpu} has {sms}"
    figure = style.new_figure(title, (), (8, 3.2), "A square is an SM. Grey ones have no block.")
    panels = figure.subplots(1, len(launches), squeeze=False)[0]
    for axes, (name, blocks) in zip(panels, launches.items(), strict=True):
        rows, cols = np.divmod(np.arange(sms), SMS_IN_A_ROW)
        colours = [style.GREEN if sm < blocks else style.RULE for sm in range(sms)]
        axes.bar(cols, 0.85, 0.85, -rows, color=colours)
        axes.set(title=f"{name}: {blocks} blocks", aspect="equal")
        axes.set_axis_off()
    return figure
