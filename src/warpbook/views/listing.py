"""Text that a notebook shows: source with its counts in the margin, and code beside its source.

The HTML sets no text colour and only translucent backgrounds, so it suits light and dark themes.
"""

import html
import itertools
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from warpbook.runtime import stored_sass
from warpbook.runtime.compiler import Compiled
from warpbook.runtime.lines import Line, Lines, short_name
from warpbook.runtime.occupancy import occupancy
from warpbook.runtime.sass import NO_SASS, Statement, disassemble
from warpbook.simulator import Location
from warpbook.simulator.trace import Counts

MAX_STATEMENTS = 120
_WASTE = "background:rgba(213,94,0,.28)"
_FAINT = "opacity:.7"
_TITLE = "font-weight:bold"
_BOX = (
    "font-family:var(--jp-code-font-family,monospace);font-size:12px;line-height:1.4;margin:0;"
    "white-space:pre;word-break:normal;overflow-wrap:normal;overflow-x:auto;"
    "color:inherit;background:none"
)


class Row(NamedTuple):
    text: str
    style: str = ""


@dataclass(frozen=True, repr=False)
class Listing:
    """Shows itself as a cell's value. `print` gives the same as plain text."""

    rows: Sequence[Row]

    def __repr__(self) -> str:
        return "\n".join(row.text.rstrip() for row in self.rows)

    def _repr_html_(self) -> str:
        texts = ((html.escape(row.text.rstrip()), row.style) for row in self.rows)
        lines = (f'<span style="{css}">{text}</span>' if css else text for text, css in texts)
        return f'<pre style="{_BOX}">' + "\n".join(lines) + "</pre>"


def counted(
    heading: Sequence[str], lines: Sequence[tuple[str, Counts | None]], note: str = ""
) -> Listing:
    """Lines of text with their counts on the left. A line that wastes something has a "!"."""
    cells = [_cells(counts or Counts()) for _, counts in lines]
    names = [name for name in _cells(Counts()) if any(row[name] for row in cells)]
    widths = {name: max(len(name), *(len(row[name]) for row in cells)) for name in names}

    def margin(row: Mapping[str, str]) -> str:
        return "  ".join(row[name].rjust(widths[name]) for name in names)

    rows = [Row(text, _FAINT if place else _TITLE) for place, text in enumerate(heading)]
    rows.append(Row(margin({name: name for name in names}), _TITLE))
    for (text, counts), row in zip(lines, cells, strict=True):
        wastes = counts is not None and (
            counts.sectors > counts.sectors_needed
            or counts.wavefronts > counts.wavefronts_ideal
            or counts.atomic_turns > counts.atomics
            or counts.local_accesses > 0
        )
        style = _WASTE if wastes else "" if counts else _FAINT
        rows.append(Row(f"{margin(row)} {'!' if wastes else '│'} {text}", style))
    return Listing([*rows, Row(note, _FAINT)] if note else rows)


def _cells(counts: Counts) -> dict[str, str]:
    columns = {
        "sectors/needed": [counts.sectors, counts.sectors_needed],
        "wavefronts/ideal": [counts.wavefronts, counts.wavefronts_ideal],
        "turns/atomics": [counts.atomic_turns, counts.atomics],
        "barriers": [counts.barriers],
        "local": [counts.local_accesses],
    }
    return {
        "instructions": f"{counts.instructions:,}" if counts.instructions else "",
        "active": f"{min(counts.active_share, 0.99):.0%}" if counts.active_share < 1 else "",
    } | {
        name: "/".join(f"{value:,}" for value in values if value)
        for name, values in columns.items()
    }


def describe(compiled: Compiled, kernel: str, threads: int | None, shared_mem: int = 0) -> str:
    """Registers, spills and shared memory, and the occupancy if the block's size is known."""
    used = compiled.resources(kernel)
    spills = f"{used.spill_stores} bytes spilled" if used.spill_stores else "no spills"
    stack = f"{used.stack_bytes} bytes of stack" if used.stack_bytes else "no stack"
    shared = f"{used.shared_bytes + shared_mem:,} bytes shared"
    if used.registers is None:
        return f"{compiled.arch}: {shared}. Registers and spills are known only with NVRTC."
    parts = [f"{compiled.arch}: {used.registers} registers", stack, spills, shared]
    if threads is not None and (filled := occupancy(compiled, kernel, threads, shared_mem)):
        parts.append(str(filled))
    return ", ".join(parts)


def code(
    heading: Sequence[str],
    statements: Sequence[Statement],
    sources: Mapping[str, str],
    line: Line | None = None,
    file: str | None = None,
    only: str | None = None,
    limit: int | None = MAX_STATEMENTS,
) -> Listing:
    """Statements in program order, with each run of them beside the line that it came from.

    `line` and `file` keep those of some lines, and `only` those that match a regular expression.
    """
    lines = Lines(sources, (each.locations for each in statements))
    wanted = lines.select(line, file)
    try:
        pattern = re.compile(only or "")
    except re.error as error:
        raise ValueError(f"only is {only!r}, which is no regular expression: {error}") from None
    kept = [each for each in statements if wanted(each.locations) and pattern.search(each.text)]
    shown = kept[:limit]

    def origin(statement: Statement) -> Location | None:
        return lines.innermost(statement.locations) if statement.locations else None

    width = min(56, max((len(each.text) for each in shown), default=0))
    rows = [Row(text, _FAINT if place else _TITLE) for place, text in enumerate(heading)]
    for location, run in itertools.groupby(shown, origin):
        source = f"{short_name(location)}  {lines.text(location).strip()}" if location else ""
        for statement in run:
            rows.append(Row(f"{statement.text:{width}} │ {source}"))
            source = ""
    if len(kept) > len(shown):
        rows.append(Row(f"… and {len(kept) - len(shown):,} more: limit=None shows all.", _FAINT))
    return Listing(rows if kept else [*rows, Row("No instruction matches.", _FAINT)])


def sass(
    compiled: Compiled,
    kernel: str,
    line: Line | None = None,
    file: str | None = None,
    *,
    only: str | None = None,
    limit: int | None = MAX_STATEMENTS,
    threads: int | None = None,
    shared_mem: int = 0,
) -> Listing:
    """A kernel's machine code, for whichever architecture it was compiled. No launch is needed."""
    title, reported = f"SASS of {kernel}", compiled
    if not compiled.cubin and kernel in compiled.entries:
        if (stored := stored_sass.find(compiled, kernel)) is None:
            return Listing([Row(title, _TITLE), Row(NO_SASS, _FAINT)])
        title += f", stored: {stored.compiler} made it from this same source"
        reported = replace(compiled, log=stored.report)
    statements = disassemble(compiled, kernel)
    heading = [title, describe(reported, kernel, threads, shared_mem)]
    return code(heading, statements, compiled.sources, line, file, only, limit)
