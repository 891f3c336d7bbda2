"""Who owns what in split-K, and what a scheduler does while its warps wait."""

from matplotlib.figure import Figure
from matplotlib.patches import Patch, Rectangle

from warpbook.bench.experiments.conv1x1 import SHAPE
from warpbook.lessons.pictures.boxes import box
from warpbook.ops.conv1x1 import ORIGINAL_SPLITS, TEAM, TILE, WARP
from warpbook.runtime.record import Record
from warpbook.runtime.sass import disassemble, stored_note
from warpbook.views import style

QUAD = 4  # the side of a thread's patch
SHADES = (style.ORANGE, style.SKY, style.GREEN, style.PINK)
SPAN = 24  # of the toy scheduler's time, in steps of arithmetic


def few_tiles() -> Figure:
    title = "A hundred thousand outputs make few tiles, and a tile needs few threads"
    figure = style.new_figure(title, size=(8.5, 3.5))
    whole, close = figure.subplots(1, 2, width_ratios=(2, 1))
    filters, pixels = SHAPE.k, SHAPE.h * SHAPE.w
    columns, rows = range(0, filters, TILE), range(0, pixels, TILE)
    whole.add_patch(Rectangle((0, 0), filters, pixels, facecolor=style.RULE))
    for left in columns:
        for top in rows:
            whole.add_patch(Rectangle((left, top), TILE, TILE, fill=False, color=style.MUTED))
    box(whole, (columns[-2], TILE, TILE, TILE), style.ORANGE)
    whole.set(xlim=(-1, filters + 1), ylim=(rows[-1] + TILE + 1, -1), aspect="equal")
    whole.set(xlabel="filter", ylabel="pixel", xticks=range(0, filters + 1, 4 * TILE))
    whole.set(yticks=[*rows[:-1:2], pixels], title=f"y, in {len(columns)} × {len(rows)} tiles")

    for thread in range(TEAM):
        across, down = divmod(thread, TILE // QUAD)
        box(close, (QUAD * across, QUAD * down, QUAD, QUAD), SHADES[thread // WARP], str(thread))
    close.set(xlim=(0, TILE), ylim=(TILE, 0), aspect="equal", yticks=[])
    close.set_xticks([TILE / 4, 3 * TILE / 4], ["warp 0", "warp 1"])
    close.set_title("One tile: 4 × 4 outputs a thread")
    return figure


def shares() -> Figure:
    title = "Every team covers the whole tile, and sums only its share of the channels"
    figure = style.new_figure(title, size=(8.5, 3.3))
    axes = figure.subplots()
    axes.set(xlim=(-17, 81), ylim=(36, -4), aspect="equal")
    axes.set_axis_off()
    length, arrow = SHAPE.c // ORIGINAL_SPLITS, {"arrowstyle": "->", "color": style.MUTED}
    for split, shade in enumerate(SHADES):
        left, first = 20 * split, length * split
        axes.text(left + 10, -1, f"channels {first}–{first + length - 1}", ha="center", size=8)
        box(axes, (left, 0, 20, 4), shade)
        box(axes, (left, 5, 20, 4), shade)
        axes.annotate("", (left + 10, 14), (left + 10, 9), arrowprops=arrow)
        box(axes, (left + 5.5, 14, 9, 9), shade, f"team {split}")
        axes.annotate("", (37 + 2 * split, 28), (left + 10, 23), arrowprops=arrow)
    box(axes, (36, 28, 8, 7.5), style.MUTED, "tile of y")
    axes.text(46, 31.5, "a barrier, then add them up", va="center")
    for height, name in ((2, "32 filters of w"), (7, "32 pixels of x"), (18.5, "partial tiles")):
        axes.text(-1, height, name, ha="right", va="center")
    return figure


def waiting(warps: int = 1, latency: int = 2) -> Figure:
    """One scheduler, whose warps' loads take `latency` times as long as a step's arithmetic."""
    title = "A wait can be filled by another warp, or by the same warp's arithmetic"
    figure = style.new_figure(title, size=(8.5, 3.6), note="A toy model, and not a measurement.")
    for axes, ahead in zip(figure.subplots(2, 1, sharex=True), (False, True), strict=True):
        arrives, busy = [latency] * warps, 0
        for warp in range(warps):
            box(axes, (0, warp + 0.1, latency, 0.3), style.SKY)
        for now in range(SPAN):
            warp = arrives.index(min(arrives))
            if arrives[warp] <= now:
                asks = now if ahead else now + 1
                arrives[warp] = asks + latency
                box(axes, (now, warp + 0.45, 1, 0.45), style.ORANGE)
                box(axes, (asks, warp + 0.1, latency, 0.3), style.SKY)
                busy += 1
        order = "Ask for the next step, then multiply" if ahead else "Multiply, then ask"
        axes.set_title(f"{order}: {busy} steps done", loc="left")
        axes.set(xlim=(0, SPAN), ylim=(warps, 0), xticks=range(0, SPAN + 1, 4))
        axes.set_yticks([warp + 0.5 for warp in range(warps)], [f"warp {n}" for n in range(warps)])
    axes.set_xlabel("time, in steps of arithmetic")
    kinds = {"loads on their way": style.SKY, "multiply-adds": style.ORANGE}
    handles = [Patch(color=shade, alpha=0.5, label=name) for name, shade in kinds.items()]
    figure.legend(handles=handles, loc="outside right center")
    return figure


def instruction_order(launch: Record) -> Figure:
    """Where the loads and the multiply-adds stand in a kernel's machine code."""
    statements = disassemble(launch.compiled, launch.kernel)
    opcodes = [each.opcode.split(".")[0] for each in statements if not each.text.endswith(":")]
    kinds = {"LDG": "global loads", "FFMA": "multiply-adds", "BAR": "barrier"}
    places = [[n for n, opcode in enumerate(opcodes) if opcode == kind] for kind in kinds]
    title = "In the machine code, loads are mixed in among the multiply-adds"
    note = f"The SASS of {launch.kernel} for sm_80. {stored_note(launch.compiled)}"
    figure = style.new_figure(title, size=(8.5, 2.2), note=note)
    axes = figure.subplots()
    axes.eventplot(places, colors=(style.BLUE, style.ORANGE, style.INK), linelengths=0.7, lw=0.9)
    names = [f"{name} ({len(found)})" for name, found in zip(kinds.values(), places, strict=True)]
    axes.set_yticks(range(len(kinds)), names)
    axes.set(xlabel="instruction, from the start of the kernel", ylim=(len(kinds) - 0.5, -0.5))
    return figure
