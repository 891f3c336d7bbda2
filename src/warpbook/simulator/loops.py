"""Finds the line of source on which a loop begins.

The branch that closes a loop usually has that line. But a condition that never changes is tested
once, before the loop, and then no instruction of the loop is on its line.
"""

from collections.abc import Iterator, Sequence

from warpbook import grammar
from warpbook.simulator.faults import Sources
from warpbook.simulator.syntax import Instruction, Location

_LOOPS = ("for_statement", "for_range_loop", "while_statement", "do_statement")
_PINNED = ("st", "atom", "red", "bar", "barrier", "bra")  # the compiler moves the others freely


def own_line(loop: Sequence[Instruction], sources: Sources) -> tuple[Location, ...]:
    """The locations to blame for these instructions, of which the last jumps back to the first."""
    chain = loop[-1].locations
    pinned = [each for each in loop if each.name in _PINNED]
    tests = {each.locations for each in pinned[:-1] if each.name == "bra" and each.guard}

    def fit(candidate: tuple[int, range]) -> tuple[int, bool]:
        """The statement should hold the whole loop. One that is still tested is an inner loop."""
        depth, lines = candidate
        file = chain[depth].file
        held = (any(f == file and n in lines for f, n in each.locations) for each in pinned)
        is_tested = (Location(file, lines.start), *chain[depth + 1 :]) in tests
        return sum(held), loop[-1].guard is not None or not is_tested

    candidates = [
        (depth, lines)
        for depth, (file, line) in enumerate(chain)
        for lines in _loops_around(sources.texts.get(file, ""), line)
    ]
    if not candidates:
        return chain
    depth, lines = max(candidates, key=fit)
    if loop[-1].guard and depth == 0 and "while" in sources.text(chain[0]):
        return chain  # the foot of a do-while holds its condition
    return (Location(chain[depth].file, lines.start), *chain[depth + 1 :])


def _loops_around(text: str, line: int) -> Iterator[range]:
    """The lines of each loop statement that holds this line, from the innermost outwards."""
    loops = (node for node in grammar.nodes(text) if node.type in _LOOPS)
    spans = [range(each.start_point[0] + 1, each.end_point[0] + 2) for each in loops]
    return (lines for lines in reversed(spans) if line in lines)
