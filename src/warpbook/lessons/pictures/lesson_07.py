"""What fusing saves, who owns which sums, the edge mask, and where the compiler puts a prefetch."""

import itertools
from collections.abc import Mapping

import numpy as np
from matplotlib.colors import to_rgba
from matplotlib.figure import Figure
from matplotlib.patches import Patch, Rectangle

from warpbook.bench.photograph import run_photograph
from warpbook.errors import SetupError
from warpbook.lessons.pictures.lesson_06 import squares, window
from warpbook.ops.winograd import BLOCK_FILTERS, BLOCK_TILES
from warpbook.paths import KERNELS
from warpbook.runtime import sources
from warpbook.runtime.base import Array
from warpbook.runtime.compiler import Compiled, compile_unit
from warpbook.runtime.sass import disassemble, stored_note
from warpbook.views import style
from warpbook.views.photograph import feature_maps

__all__ = [
    "compile_fused",
    "feature_maps",
    "loop_order",
    "owners",
    "run_photograph",
    "tile_and_mask",
    "traffic",
]

_KINDS = {
    "LDG": ("global loads", style.VERMILION),
    "STS": ("shared stores", style.GREEN),
    "FFMA": ("multiply-adds", style.SKY),
}


def traffic() -> Figure:
    title = "Fusing keeps the two largest arrays out of global memory"
    note = "The least traffic, for as many filters as channels. The filters are left out."
    figure = style.new_figure(title, size=(8.5, 2.3), note=note)
    axes = figure.subplots()
    read, write = ("read\nx", 1, style.SKY), ("write\ny", 1, style.SKY)
    between = [
        (f"{verb} {name}", 4, colour)
        for name, colour in (("V", style.ORANGE), ("M", style.PINK))
        for verb in ("write", "read")
    ]
    for name, parts in {"three passes": [read, *between, write], "fused": [read, write]}.items():
        left = 0
        for text, size, colour in parts:
            bars = axes.barh(name, size, left=left, color=to_rgba(colour, 0.55), edgecolor="white")
            axes.bar_label(bars, [text], label_type="center")
            left += size
    axes.set(xlabel="bytes moved, in multiples of the input's size", xticks=range(0, 19, 2))
    axes.invert_yaxis()
    return figure


def owners(places: Array, lane: int) -> Figure:
    """`places` has a row for each thread: its two elements, its 8 tiles and its 8 filters."""
    title = "A warp owns two of the 16 products, and a lane 8 × 8 sums of each"
    figure = style.new_figure(title, size=(9, 4), note="A square on the right is 4 × 4 sums.")
    left, right = figure.subplots(1, 2, width_ratios=(2, 5))
    squares(left, 4, 4)
    for warp, elements in enumerate(places[::32, :2]):
        for element in elements:
            row, column = divmod(int(element), 4)
            left.text(column + 0.5, row + 0.5, str(warp), ha="center", va="center")
            if warp == 0:
                window(left, row, column, 1, style.SKY)
    left.set_title("The warp of each element")

    lanes = np.zeros((BLOCK_TILES, BLOCK_FILTERS), int)
    for index, place in enumerate(places[:32]):
        lanes[np.ix_(place[2:10], place[10:])] = index
    for (row, column), owner in np.ndenumerate(lanes[::4, ::4]):
        shade = to_rgba(style.ORANGE, 0.8) if owner == lane else to_rgba(style.SKY, 0.3)
        right.add_patch(Rectangle((4 * column, 4 * row), 4, 4, facecolor=shade, edgecolor="white"))
        right.text(4 * column + 2, 4 * row + 2, str(owner), ha="center", va="center")
    right.set(xlim=(0, BLOCK_FILTERS), ylim=(BLOCK_TILES, 0), xlabel="filter", ylabel="tile")
    right.set(xticks=range(0, BLOCK_FILTERS + 1, 8), yticks=range(0, BLOCK_TILES + 1, 8))
    right.set(aspect="equal", title=f"One element's sums, by lane. Lane {lane} is orange.")
    return figure


def tile_and_mask(height: int, width: int, row: int, column: int, mask: int) -> Figure:
    """The tile whose first output is at (row, column), and the bits of its mask."""
    title = f"The tile at row {row}, column {column} loads {mask.bit_count()} of its 16 inputs"
    note = "Blue: loaded. Hatched: taken as zero. The orange frame holds the tile's 2 × 2 outputs."
    figure = style.new_figure(title, size=(7.5, 3.9), note=note)
    image, bits = figure.subplots(1, 2, width_ratios=(3, 2))
    squares(image, height, width, border=2)
    squares(bits, 4, 4)
    for bit in range(16):
        (i, j), inside = divmod(bit, 4), mask >> bit & 1
        for axes, corner in ((image, (column - 1 + j, row - 1 + i)), (bits, (j, i))):
            shade = to_rgba(style.SKY, 0.6 * inside)
            hatch = "///" if axes is image and not inside else ""
            axes.add_patch(Rectangle(corner, 1, 1, fc=shade, ec=style.MUTED, hatch=hatch))
        bits.text(j + 0.5, i + 0.58, str(inside), ha="center", va="center", size=13)
        bits.text(j + 0.06, i + 0.06, f"bit {bit}", va="top", size=7)
    image.add_patch(Rectangle((column, row), 2, 2, fill=False, color=style.ORANGE, lw=2.5))
    image.set_title(f"An image of {height} × {width}")
    bits.set_title(f"mask = 0x{mask:04x}")
    return figure


def compile_fused(fetch_after_barrier: bool) -> Compiled:
    """The real kernel, or a copy in which the prefetch has changed places with the next line.

    Only older copies of the notebook call this. Today's has the loop in a cell.
    """
    unit = sources.read_file(KERNELS / "winograd" / "layouts" / "sts64.cu")
    for texts in (unit.written, unit.resolved) if fetch_after_barrier else ():
        lines = texts["winograd/products.cuh"].splitlines()
        (place,) = (i for i, line in enumerate(lines) if "fetch(first +" in line)
        lines.insert(place + 1, lines.pop(place))
        texts["winograd/products.cuh"] = "\n".join(lines)
    return compile_unit(unit, "sm_80", {"FORMAT": "CHWN"})


def _main_loop(compiled: Compiled) -> list[str]:
    """Opcodes, from the first store to shared memory to the loop's last multiply-add or barrier."""
    (kernel,) = compiled.entries
    opcodes = [each.opcode.split(".")[0] for each in disassemble(compiled, kernel)]
    exchange = [*opcodes, "STS"].index("STS", opcodes.index("FFMA"))
    end = max(place for place in range(exchange) if opcodes[place] in ("BAR", "FFMA"))
    return opcodes[opcodes.index("STS") : end + 1]


def loop_order(versions: Mapping[str, Compiled]) -> Figure:
    first = next(iter(versions.values()))
    title = "Where the compiler put the next step's global loads"
    note = (
        f"The main loop's machine code for {first.arch}, from its first shared store. Other "
        "instructions are not drawn, among them the fragments' loads between the multiply-adds. "
        + stored_note(first)
    )
    figure = style.new_figure(title, size=(9, 2.7), note=note)
    axes = figure.subplots()
    try:
        loops = [_main_loop(compiled) for compiled in versions.values()]
    except SetupError as no_machine_code:
        style.not_measured(axes, str(no_machine_code))
        return figure
    for row, loop in enumerate(loops):
        place = 0
        for opcode, run in itertools.groupby(loop):
            length = len(list(run))
            if opcode in _KINDS:
                axes.broken_barh(
                    [(place, length)], (row - 0.3, 0.6), color=_KINDS[opcode][1], lw=0.6
                )
            elif opcode == "BAR":
                axes.vlines(place, row - 0.42, row + 0.42, style.INK, linewidth=2)
            place += length
    axes.set_yticks(range(len(versions)), list(versions))
    axes.set(xlabel="instructions, in the order in which a warp runs them")
    axes.invert_yaxis()
    keys = [*_KINDS.values(), ("barriers", style.INK)]
    handles = [Patch(color=colour, label=name) for name, colour in keys]
    axes.legend(handles=handles, ncols=len(keys), loc="lower left", bbox_to_anchor=(0, 1))
    return figure
