"""`wb.trace`, whose records show themselves.

The runtime's `Record` holds the numbers and knows nothing of notebooks. The subclass here adds
the tables, listings and pictures. pandas and Matplotlib load only once one of those is asked for.
"""

import math
from collections.abc import Iterable
from contextlib import AbstractContextManager
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

from warpbook.names import plain_name
from warpbook.runtime import tracing
from warpbook.runtime.lines import Line, short_name
from warpbook.runtime.record import Record, WarpAccess
from warpbook.runtime.sass import Statement
from warpbook.simulator.syntax import Label
from warpbook.simulator.trace import Block, Counts
from warpbook.views import listing
from warpbook.views.listing import MAX_STATEMENTS, Listing

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

MAX_LINES = 25  # in the summary; past that, only lines that use memory or barriers are listed
NOTE = "Counts are of PTX instructions, once for each warp that runs them."


def trace(
    blocks: Iterable[Block] = tracing.FIRST_AND_LAST,
) -> AbstractContextManager[list["TracedLaunch"]]:
    """`with wb.trace() as launches:` runs kernels on the simulator, and records each launch.

    The counts cover the whole grid. Each lane's address is kept only for `blocks`, given as
    numbers or as (x, y, z): the first and the last, unless you choose others.
    """
    return tracing.trace(blocks, TracedLaunch)


class TracedLaunch(Record):
    """A record that shows its summary as a cell's value.

    The pictures take the arguments of `access`: line, file, op, warp, block and occurrence.
    """

    def __repr__(self) -> str:
        return f"<launch of {self._title()}>"

    def __str__(self) -> str:
        return str(self.summary())

    def _repr_mimebundle_(self, **_: object) -> dict[str, str]:
        summary = self.summary()
        return {"text/plain": str(summary), "text/html": summary._repr_html_()}

    def summary(self, limit: int | None = MAX_LINES) -> Listing:
        """The lines that ran, with their counts, and the totals."""
        by_line = self.by_line()
        shown = dict(by_line)
        if limit is not None and len(shown) > limit:
            uses_memory = [line for line in shown if _weight(shown[line])]
            heaviest = sorted(uses_memory, key=lambda line: -_weight(by_line[line]))[:limit]
            shown = {line: by_line[line] for line in sorted(heaviest)}
        width = max((len(short_name(line)) for line in shown), default=0)
        lines = [
            (f"{short_name(line):{width}}  {self._lines.text(line).strip()}", counts)
            for line, counts in shown.items()
        ]
        hidden = len(by_line) - len(shown)
        total = f"total, with {hidden} lines that are not listed" if hidden else "total"
        return listing.counted([self._title()], [*lines, (total, self.totals)], NOTE)

    def table(self, file: str | None = None) -> "pd.DataFrame":
        """Every count of every line that ran, to compute with."""
        import pandas as pd

        rows = [
            {**line._asdict(), "source": self._lines.text(line).strip(), **asdict(counts)}
            for line, counts in self.by_line(file).items()
        ]
        return pd.DataFrame(rows, columns=["file", "line", "source", *asdict(Counts())])

    def source(
        self, file: str | None = None, first: Line | None = None, last: Line | None = None
    ) -> Listing:
        """The kernel's file, or a header, with counts in the margin. `first` and `last` crop it."""
        file = self._lines.file(file) if file else self._lines.main
        by_line = self.by_line(file)
        lines = [
            (f"{line.line:3} {self._lines.text(line)}", by_line.get(line))
            for line in self._lines.between(file, first, last)
        ]
        return listing.counted([f"{file}: {self._title()}"], lines, NOTE)

    def ptx(
        self,
        line: Line | None = None,
        file: str | None = None,
        *,
        only: str | None = None,
        limit: int | None = MAX_STATEMENTS,
    ) -> Listing:
        """The PTX that ran, beside its source. `only` is a regular expression, such as "ld|st"."""
        instructions = self._tracer.instructions
        labels = {
            operand.index: f"{each.text.rstrip(';').split()[-1]}:"
            for each in instructions
            for operand in each.operands
            if isinstance(operand, Label) and each.name == "bra"
        }
        statements = []
        for each in instructions:
            if each.index in labels:
                statements.append(Statement(labels[each.index], ()))
            statements.append(Statement(" ".join(each.text.split()), each.locations))
        used = listing.describe(self.compiled, self.kernel, math.prod(self.block), self.shared_mem)
        heading = [f"PTX of {plain_name(self.kernel)}", used]
        return listing.code(heading, statements, self.compiled.sources, line, file, only, limit)

    def sass(self, line: Line | None = None, file: str | None = None, **choice: Any) -> Listing:
        """The machine code beside its source. It takes `only` and `limit`, as `ptx` does."""
        choice |= {"threads": math.prod(self.block), "shared_mem": self.shared_mem}
        return listing.sass(self.compiled, self.kernel, line, file, **choice)

    def banks(self, line: Line | None = None, file: str | None = None, **choice: Any) -> "Figure":
        """One warp's shared-memory access on the 32 banks, a row for each wavefront."""
        from warpbook.views.pictures import draw_banks

        access = self.access(line, file, space="shared", **choice)
        op = "load" if access.op == "load" else "store"
        return draw_banks(access.addresses, access.width, op, self._caption(access))

    def sectors(self, line: Line | None = None, file: str | None = None, **choice: Any) -> "Figure":
        """One warp's global-memory access on the 32-byte sectors that it touches."""
        from warpbook.views.pictures import draw_sectors

        access = self.access(line, file, space="global", **choice)
        caption = self._caption(access)
        return draw_sectors(access.addresses, access.width, caption, access.array, access.start)

    def lanes(self, line: Line | None = None, file: str | None = None, **choice: Any) -> "Figure":
        """Which element each lane of a warp asks for, counted in units of the access's width."""
        from warpbook.views.pictures import draw_lanes

        access = self.access(line, file, **choice)
        title = f"Where each lane's {access.width}-byte {access.op} falls in {access.array}"
        return draw_lanes({"element": access.offsets // access.width}, title, self._caption(access))

    def _caption(self, access: WarpAccess) -> str:
        return f"{short_name(access.location)}  {self._lines.text(access.location).strip()}"

    def _title(self) -> str:
        stopped = "" if self.finished else ", stopped before its end"
        return f"{plain_name(self.kernel)}, grid {self.grid}, block {self.block}{stopped}"


def _weight(counts: Counts) -> int:
    memory = counts.sectors + counts.wavefronts + counts.atomic_turns + counts.local_accesses
    return memory + counts.barriers
