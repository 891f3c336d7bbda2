"""The exchange at the end of the fused Winograd kernel, drawn from its traced addresses."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba
from matplotlib.figure import Figure
from matplotlib.patches import Patch, Rectangle

from warpbook.ops.plan import ceil_div
from warpbook.ops.winograd import BLOCK_FILTERS, BLOCK_TILES, THREADS
from warpbook.runtime.record import Record, WarpAccess
from warpbook.simulator import banks
from warpbook.simulator.banks import BANKS, IDLE, WORD
from warpbook.simulator.syntax import WARP
from warpbook.views import style
from warpbook.views.tables import Table

ROUNDS = 4
WARPS = THREADS // WARP
SCATTER, GATHER, OUTPUT = "Layout::scatter", "Layout::gather", "store_outputs<"
_PHASES = [to_rgba(shade, 0.7) for shade in (style.SKY, style.ORANGE, style.GREEN, style.PINK)]
_PALE = to_rgba(style.MUTED, 0.13)


def owners() -> Figure:
    """Who holds the block's sums when the main loop ends, as in kernels/winograd/blocking.cuh."""
    title = "The 16 sums that make one output are held by eight different warps"
    note = "Orange: the sums of tile 4 and filter 8. They belong to lane 5 of every warp."
    figure = style.new_figure(title, size=(9, 3.6), note=note)
    elements, product = figure.subplots(1, 2, width_ratios=(1, 2))
    elements.pcolormesh(np.full((4, 4, 4), to_rgba(style.ORANGE, 0.45)), edgecolor="white")
    for e in range(16):
        text = f"e = {e}\nwarp {e % WARPS}"
        elements.text(e % 4 + 0.5, e // 4 + 0.5, text, ha="center", va="center", size=8)
    elements.set(title="One output's 4 × 4 elements", ylim=(4, 0), aspect="equal")
    elements.set_axis_off()

    for lane, h, half in np.ndindex(WARP, 2, 2):
        tile, first = 16 * h + 4 * (lane % 2 + 2 * (lane // 16)), 32 * half + 4 * (lane % 16 // 2)
        shade = _PHASES[0] if lane == 5 else _PALE
        product.add_artist(Rectangle((first, tile), 4, 4, facecolor=shade, edgecolor="white"))
        product.text(first + 2, tile + 2, str(lane), ha="center", va="center", size=8)
    product.add_artist(Rectangle((8, 4), 1, 1, color=style.ORANGE))
    product.set(xlim=(0, BLOCK_FILTERS), ylim=(BLOCK_TILES, 0), xlabel="filter", ylabel="tile")
    product.set(xticks=range(0, BLOCK_FILTERS + 1, 8), yticks=range(0, BLOCK_TILES + 1, 8))
    product.set_title("One element's 32 × 64 sums, and the lanes that hold them")
    return figure


def exchange_counts(launches: Mapping[str, Record]) -> Table:
    """What the exchange costs one block, with a column for each layout."""
    columns = {}
    for name, launch in launches.items():
        stores, loads = launch.counts(SCATTER), launch.counts(GATHER)
        columns[name] = {
            "store instructions": stores.shared_stores,
            "store wavefronts": stores.wavefronts,
            "store cycles": stores.shared_cycles,
            "load instructions": loads.shared_loads,
            "load wavefronts": loads.wavefronts,
            "load cycles": loads.shared_cycles,
            "barriers": launch.totals.barriers - launch.counts("sum_products(").barriers,
            "global store instructions": launch.counts(OUTPUT).global_stores,
            "global store sectors": launch.counts(OUTPUT).store_sectors,
        }
    return Table(pd.DataFrame(columns).rename_axis("a block's exchange").reset_index())


def exchange(launch: Record, name: str, round_: int = 0, reader: int = 0) -> Figure:
    """Who writes and who reads the memory of element 0 of each lane's first filter, in one round.

    `launch` is one block on 2 × 2 images in CHWN. The load of warp `reader`, 0 to 3, is coloured.
    """
    stores = _by_address(launch, SCATTER, round_, warp=0)
    # Warp 0 stores element 0, and warp 1 the element after it.
    span = range(_lowest(stores[0]), _lowest(_by_address(launch, SCATTER, round_, warp=1)[0]))
    loads = [_by_address(launch, GATHER, round_, warp) for warp in range(WARPS)]
    store, load = stores[0], loads[reader][0]
    title = f"{name}, round {round_}: {_price(store)}, and {_price(load)}"
    note = (
        "Element 0 of each lane's first filter. Numbers are lanes, and white gaps are padding. One "
        "instruction is coloured, by phase: a colour that comes twice in a column is a conflict."
    )
    rows = ceil_div(len(span), BANKS * WORD)
    figure = style.new_figure(title, size=(9, 2.9 + 0.38 * rows), note=note)
    written, read, strip = figure.subplots(3, height_ratios=(rows, rows, 1))
    _draw_memory(written, span, stores, store, "Stored by warp 0")
    everyone = [access for accesses in loads for access in accesses]
    _draw_memory(read, span, everyone, load, f"Loaded by warps 0 to 3 (in colour, warp {reader})")
    _draw_filters(strip, launch, round_)
    return figure


def _by_address(launch: Record, line: str, round_: int, warp: int) -> list[WarpAccess]:
    """A warp's accesses in one round. Within a round, their order in time is the compiler's."""
    space = "global" if line == OUTPUT else "shared"
    accesses = launch.accesses(line, space=space, warp=warp)
    each = len(accesses) // ROUNDS
    return sorted(accesses[each * round_ : each * (round_ + 1)], key=_lowest)


def _lowest(access: WarpAccess) -> int:
    return int(access.offsets[access.offsets != IDLE].min())


def _price(access: WarpAccess) -> str:
    count = banks.wavefronts(access.addresses, access.width, access.op)
    return f"a {access.op} takes {count} wavefront{'s' * (count != 1)}"


def _draw_memory(
    axes: Axes, span: range, accesses: Sequence[WarpAccess], chosen: WarpAccess, title: str
) -> None:
    size = int(banks.group_sizes(chosen.addresses.reshape(1, WARP), chosen.width, chosen.op)[0])
    for access in accesses:
        for lane, offset in enumerate(access.offsets.tolist()):
            if offset in span:
                row, bank = divmod((offset - span.start) // WORD, BANKS)
                shade = _PHASES[lane // size] if access is chosen else _PALE
                _cell(axes, (bank, row), access.width // WORD, shade, str(lane))
    phases = np.unique(np.flatnonzero(chosen.addresses != IDLE) // size).tolist()
    keys = [Patch(color=_PHASES[g], label=f"lanes {g * size}–{(g + 1) * size - 1}") for g in phases]
    place = {"bbox_to_anchor": (1, 1), "borderaxespad": 0, "borderpad": 0.2}
    axes.legend(handles=keys, loc="lower right", ncols=len(keys), fontsize=8, **place)
    firsts = range(span.start // WORD, span.stop // WORD, BANKS)
    axes.set_yticks(np.arange(len(firsts)) + 0.5, map(str, firsts))
    _frame(axes, title, range(BANKS), len(firsts))
    axes.set(xlabel="bank", ylabel="first word")


def _draw_filters(axes: Axes, launch: Record, round_: int) -> None:
    filter_bytes = 2 * 2 * BLOCK_TILES * WORD
    finisher = {
        offset // filter_bytes: warp
        for warp in range(WARPS)
        for access in _by_address(launch, OUTPUT, round_, warp)
        for offset in access.offsets.tolist()
    }
    for k in range(BLOCK_FILTERS):
        shade = to_rgba(style.MUTED, 0.4) if k in finisher else _PALE
        _cell(axes, (k, 0), 1, shade, str(finisher.get(k, "")))
    title = "The 16 filters of this round, and the warp that finishes each"
    _frame(axes, title, range(0, BLOCK_FILTERS, 4), 1)
    axes.set(xlabel="filter", yticks=[])


def _cell(
    axes: Axes, corner: tuple[int, int], width: int, shade: tuple[float, ...], text: str
) -> None:
    axes.add_artist(Rectangle(corner, width, 1, fc=shade, ec="white", in_layout=False))
    x, y = corner[0] + width / 2, corner[1] + 0.55
    axes.text(x, y, text, ha="center", va="center", size=7, in_layout=False)


def _frame(axes: Axes, title: str, ticks: range, rows: int) -> None:
    axes.set_title(title, loc="left", size=9)
    axes.set_xticks(np.array(ticks) + 0.5, map(str, ticks))
    axes.set(xlim=(0, ticks.stop), ylim=(rows, 0))
    axes.tick_params(length=0, labelsize=7)
    axes.spines[:].set_visible(False)
