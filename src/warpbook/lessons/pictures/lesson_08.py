"""The banks of shared memory, and the measurements behind the bank rule."""

import json
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba
from matplotlib.figure import Figure

from warpbook.lessons.expression import lane_addresses
from warpbook.paths import DATA
from warpbook.runtime.base import Array
from warpbook.simulator.banks import BANKS, WORD, wavefronts
from warpbook.simulator.syntax import WARP
from warpbook.views import style
from warpbook.views.pictures import draw_banks

_ORIGIN = "Recorded on an NVIDIA H200, and not measured now."


class Pattern(NamedTuple):
    """One warp's access, with what it cost on an H200."""

    name: str
    op: str
    width: int
    addresses: Array
    wavefronts: int  # Nsight Compute's count
    cycles: float  # with 32 warps at work


def measured_patterns() -> list[Pattern]:
    rows = json.loads((DATA / "h200_wavefronts.json").read_text(encoding="utf-8"))
    return [Pattern(**row | {"addresses": np.array(row["addresses"])}) for row in rows]


def words_in_banks(rows: int = 4) -> Figure:
    note = "Numbers are words. The 32 blue ones can move together, the orange only one by one."
    figure = style.new_figure("Word i lives in bank i % 32", size=(9, 2.3), note=note)
    axes = figure.subplots()
    shades = np.full((rows, BANKS, 4), to_rgba(style.MUTED, 0.15))
    shades[0, :], shades[1:, 5] = to_rgba(style.SKY, 0.75), to_rgba(style.VERMILION, 0.45)
    axes.pcolormesh(shades, edgecolor="white", linewidth=0.8)
    for row, bank in np.ndindex(rows, BANKS):
        axes.text(bank + 0.5, row + 0.5, str(BANKS * row + bank), ha="center", va="center", size=7)
    axes.set_xticks(np.arange(BANKS) + 0.5, map(str, range(BANKS)))
    axes.set(xlabel="bank", yticks=[], ylim=(rows, 0))
    axes.tick_params(length=0, labelsize=7.5)
    axes.spines[:].set_visible(False)
    return figure


def strided_tile(stride: int = 32, padding: int = 0) -> Figure:
    """Lane l reads element l × stride, counted along the rows, of a 32 × 32 tile with padding."""
    row, column = np.divmod(stride * np.arange(WARP), BANKS)
    pitch = BANKS + padding
    words = pitch * row + column
    count = wavefronts(WORD * words, WORD, "load")
    title = f"Stride {stride} in tile[32][{pitch}]: {count} wavefront{'s' * (count != 1)}"
    note = "Colour is the bank, as under the bars. Dots are the words that the warp reads."
    figure = style.new_figure(title, size=(9, 3.9), note=note)
    tile, demand = figure.subplots(1, 2)

    colours: dict[str, Any] = {"cmap": "viridis", "vmin": 0, "vmax": BANKS - 1, "aspect": "auto"}
    tile.imshow(np.arange(BANKS * pitch).reshape(BANKS, pitch) % BANKS, **colours)
    tile.scatter(column, row, 22, "white", edgecolors=style.INK, linewidths=0.8, clip_on=False)
    if padding:
        tile.axvspan(BANKS - 0.5, pitch - 0.5, color="white", alpha=0.7, linewidth=0)
    tile.set(xlabel="column" + " (the pale ones are padding)" * bool(padding), ylabel="row")

    asked = np.bincount(np.unique(words) % BANKS, minlength=BANKS)
    demand.bar(range(BANKS), asked, color=np.where(asked > 1, style.VERMILION, style.SKY))
    demand.imshow([range(BANKS)], extent=(-0.5, BANKS - 0.5, -1.8, -0.3), **colours)
    demand.set(xlabel="bank", ylabel="different words asked for", ylim=(-1.8, WARP + 0.5))
    demand.set_yticks([1, 4, 8, 16, 32])
    demand.grid(axis="y")
    return figure


def banks_of(index: str = "32 * (lane % 4) + lane / 4", width: int = 4, op: str = "load") -> Figure:
    """The banks of `array[index]`, where `index` is an expression in `lane`."""
    return draw_banks(lane_addresses(index, width), width, op, caption=f"array[{index}]")


def cycles_by_stride(patterns: Sequence[Pattern]) -> Figure:
    title = "A load takes as many cycles as it has wavefronts"
    figure = style.new_figure(title, size=(8, 3), note=f"4-byte loads by 32 warps. {_ORIGIN}")
    axes = figure.subplots()
    loads = [p for p in patterns if (p.op, p.width, p.name[:6]) == ("load", WORD, "stride")]
    strides = [p.name.removeprefix("stride") for p in loads]
    bars = axes.bar(strides, [p.cycles for p in loads], color=style.BLUE, label="measured cycles")
    axes.bar_label(bars, fmt="%.1f", padding=4)
    counts = [wavefronts(p.addresses, p.width, p.op) for p in loads]
    axes.plot(strides, counts, "D", color=style.INK, mfc="white", ms=5, label="wavefronts")
    axes.set(xlabel="stride (words)", ylabel="cycles per load", ylim=(0, 37))
    axes.legend(loc="upper left")
    return figure


def rules_on_trial(
    patterns: Sequence[Pattern], rules: Mapping[str, Callable[[Array, int, str], int]]
) -> Figure:
    """Each rule's wavefronts against the hardware's own count."""
    note = f"A dot's area shows how many patterns it stands for. Orange: a miss. {_ORIGIN}"
    figure = style.new_figure("Three rules against the hardware's count", size=(9, 3.4), note=note)
    panels = figure.subplots(1, len(rules), sharey=True, squeeze=False)[0]
    for axes, (name, rule) in zip(panels, rules.items(), strict=True):
        pairs = np.array([(rule(p.addresses, p.width, p.op), p.wavefronts) for p in patterns])
        _draw_agreement(axes, pairs)
        axes.set_title(f"{name}: {np.sum(pairs[:, 0] == pairs[:, 1])} of {len(pairs)}")
    panels[0].set_ylabel("wavefronts counted")
    return figure


def _draw_agreement(axes: Axes, pairs: Array) -> None:
    places, repeats = np.unique(pairs, axis=0, return_counts=True)
    predicted, counted = places.T
    axes.plot([1, WARP], [1, WARP], color=style.RULE, zorder=0)
    shades = np.where(predicted == counted, style.BLUE, style.VERMILION)
    axes.scatter(predicted, counted, 9 * repeats, shades)
    for which in "xy":
        style.log_scale(axes, which)
    ticks, limits = 2 ** np.arange(6), (0.65, 48)
    axes.set(xticks=ticks, yticks=ticks, xlim=limits, ylim=limits, xlabel="wavefronts predicted")
    axes.minorticks_off()
