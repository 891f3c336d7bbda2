"""From CUDA C++ to machine code, and what a matrix product's main loop is made of."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence

from matplotlib.colors import to_rgba
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from warpbook.runtime.compiler import Compiled
from warpbook.runtime.sass import Statement, disassemble, stored_note
from warpbook.views import style
from warpbook.views.ladder import beside
from warpbook.views.listing import Listing, Row

STAGES = (
    ("CUDA C++", "what we write", "sum += a * b;", style.GREEN),
    ("PTX", "for no card in particular", "mad.lo.s32\n%r4, %r1, %r2, %r3;", style.SKY),
    ("SASS", "what one kind of card runs", "IMAD\nR4, R1, R2, R3", style.ORANGE),
)
KINDS = {
    "multiply-add": style.GREEN,
    "global load": style.ORANGE,
    "shared load": style.SKY,
    "addresses, loop and the rest": style.GREYS[-1],
}


def two_compilers() -> Figure:
    figure = style.new_figure(
        "Inline PTX goes round the first compiler, but not the second", size=(8.5, 2.7)
    )
    axes = figure.subplots()
    axes.set(xlim=(-1, 101), ylim=(0, 28))
    axes.set_axis_off()
    arrow = {"arrowstyle": "->", "color": style.INK}
    for left, (name, purpose, example, colour) in zip((0, 38, 76), STAGES, strict=True):
        axes.add_patch(Rectangle((left, 9), 24, 18, facecolor=to_rgba(colour, 0.3)))
        axes.text(left + 12, 24, name, ha="center", weight="bold")
        axes.text(left + 12, 21, purpose, ha="center")
        axes.text(left + 12, 14.5, example, ha="center", va="center", family="DejaVu Sans Mono")
    for left, name in ((24, "NVRTC's\nfront end"), (62, "ptxas")):
        axes.annotate("", (left + 14, 17), (left, 17), arrowprops=arrow)
        axes.text(left + 7, 18.5, name, ha="center")
    axes.plot([12, 12, 50], [9, 4.5, 4.5], color=style.INK, linewidth=1)
    axes.annotate("", (50, 9), (50, 4.5), arrowprops={**arrow, "shrinkA": 0})
    axes.text(31, 1, 'asm("…") is copied as it stands', ha="center")
    return figure


def main_loop(compiled: Compiled, kernel: str) -> list[Statement]:
    """Of the SASS loops that hold no other, the one that adds the most terms in a turn."""
    statements = disassemble(compiled, kernel)
    labels: dict[str, int] = {}
    loops, last_end = [], -1
    for place, statement in enumerate(statements):
        if statement.text.endswith(":"):
            labels[statement.text[:-1]] = place
        target = re.search(r"BRA.*\((\.L\w+)\)", statement.text)
        if target and (start := labels.get(target[1], -1)) > last_end:
            loops.append(statements[start : place + 1])
            last_end = place
    return max(loops, key=terms)


def terms(loop: Sequence[Statement]) -> int:
    """Each term of a sum takes two values, from shared memory if the loop reads that."""
    values: Counter[str] = Counter()
    for statement in loop:
        name, *modifiers = statement.opcode.split(".")
        values[name] += 4 if "128" in modifiers else 2 if "64" in modifiers else 1
    return (values["LDS"] or values["LDG"]) // 2


def loop_listing(compiled: Compiled, kernel: str) -> Listing:
    loop = main_loop(compiled, kernel)
    heading = f"The main loop of {kernel}, for {compiled.arch}: {terms(loop)} terms a turn"
    lines = filter(None, [stored_note(compiled), *(each.text for each in loop)])
    return Listing([Row(heading, "font-weight:bold"), *map(Row, lines)])


def loop_mix(kernels: Mapping[str, Compiled]) -> Figure:
    """The instructions of each kernel's main loop, for each term that it adds."""
    archs = ", ".join(sorted({compiled.arch for compiled in kernels.values()}))
    stored = max(map(stored_note, kernels.values()))
    note = f"Counted in the SASS for {archs}. These are instructions, not times. {stored}"
    figure = style.new_figure("What the GPU runs for each term of a sum", (), (8, 3.1), note)
    axes = figure.subplots()
    for place, (kernel, compiled) in enumerate(kernels.items()):
        loop = main_loop(compiled, kernel)
        opcodes = [each.opcode[:3] for each in loop if not each.text.endswith(":")]
        counts = [terms(loop), opcodes.count("LDG"), opcodes.count("LDS")]
        left = 0.0
        for kind, count in zip(KINDS, [*counts, len(opcodes) - sum(counts)], strict=True):
            width = count / terms(loop)
            axes.barh(place, width, 0.68, left, color=KINDS[kind], label=None if place else kind)
            left += width
        beside(axes, left, place, f"{left:.2f} ({terms(loop)} terms a turn)")
    axes.set_yticks(range(len(kernels)), list(kernels))
    axes.set(xlabel="instructions for each term", xlim=(0, 1.3 * axes.get_xlim()[1]))
    axes.invert_yaxis()
    axes.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=len(KINDS), fontsize=8)
    return figure
