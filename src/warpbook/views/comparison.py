"""`wb.compare`, whose result shows itself. pandas and Matplotlib load only once it is called."""

import base64
import html
import math
from collections.abc import Mapping, Sequence
from dataclasses import fields
from typing import TYPE_CHECKING, Any

from warpbook.runtime.devices import on_gpu
from warpbook.runtime.timer import Action, Timing
from warpbook.simulator.trace import Counts

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

    from warpbook.bench.comparison import Finding

COUNTS = [field.name for field in fields(Counts)]
SUMS = ["sectors", "sectors_needed", "wavefronts", "wavefronts_ideal", "local_accesses"]
USUAL = ("instructions", "load_sectors", "store_sectors", "wavefronts", "barriers")


def compare(
    calls: Mapping[str, Action],
    expected: Any,
    *,
    tolerance: float | None = None,
    show: Sequence[str] = USUAL,
) -> "Standings":
    """Check each call against `expected`, count it on the simulator, and time it on a GPU.

    A call takes no arguments, launches kernels or operations, and returns its result. `tolerance`
    bounds ‖result − expected‖ / ‖expected‖: by default 1e-4, 1e-2 for 16-bit floats and 0 for
    integers. `show` picks the counts that are displayed, and without a GPU the first is drawn.
    """
    from warpbook.bench import comparison, machine

    if not isinstance(calls, Mapping) or not calls:
        raise TypeError('calls must be a dict of functions by name, such as {"mine": mine}')
    for name, call in calls.items():
        if not callable(call):
            raise TypeError(
                f"calls[{name!r}] is {type(call).__name__}; it must be a function of no arguments. "
                "Put `lambda:` before it."
            )
    shown = [show] if isinstance(show, str) else list(show)
    for name in shown:
        if name not in (*COUNTS, *SUMS, "registers"):
            raise ValueError(f"show has {name!r}; the counts are {', '.join(COUNTS + SUMS)}")
    if (wanted := comparison.on_host(expected)).dtype.kind in "OSUc":
        raise TypeError(f"expected is {expected!r:.60}; it must be an array of real numbers")
    if tolerance is not None and not tolerance >= 0:
        raise ValueError(f"tolerance is {tolerance!r}; it must be 0 or more")
    findings = {name: comparison.examine(call, wanted, tolerance) for name, call in calls.items()}
    timed = on_gpu() and any(found.timing for found in findings.values())
    return Standings(findings, shown, machine.describe()["gpu"] if timed else None)


class Standings:
    """In a notebook, a table and a ladder: of the times, or of a count where there are none."""

    def __init__(
        self, findings: "Mapping[str, Finding]", shown: list[str], gpu: str | None
    ) -> None:
        self._findings, self._shown, self._gpu = findings, shown, gpu

    def table(self) -> "pd.DataFrame":
        """One row for each call. What it does not have is missing, and its `note` says why."""
        import pandas as pd

        rows = [_row(found) for found in self._findings.values()]
        table = pd.DataFrame(rows, index=pd.Index(list(self._findings), name="name"))
        return table.astype(dict.fromkeys([*COUNTS, *SUMS, "registers"], "Int64"))

    def ladder(self) -> "Figure":
        from warpbook.views import ladder, style

        table = self.table()
        count = next(iter(self._shown), "instructions")
        title = "The time of each right call" if self._gpu else f"{count}, counted for each call"
        note = f"{self._origin()} {ladder.SPREAD_NOTE if self._gpu else ''}"
        figure = style.new_figure(title, size=(8, 1.3 + 0.33 * len(table)), note=note)
        if not self._gpu:
            table = table.assign(median_us=table[count].astype(float))
        absent = "untimed" if self._gpu else "uncounted"
        status = [
            "wrong" if found.right is False else absent if math.isnan(value) else "ok"
            for found, value in zip(self._findings.values(), table["median_us"], strict=True)
        ]
        names = list(map(str, table.index))
        unit = ladder.TIME_UNIT if self._gpu else count
        rows = table.assign(implementation=names, status=status)
        ladder.ladder(figure.subplots(), rows, unit, labels=names, whole=not self._gpu)
        return figure

    def _origin(self) -> str:
        if self._gpu:
            return f"Timed just now on the {self._gpu}. Counts are the simulator's."
        return "Counts are the simulator's. Only a GPU gives times."

    def _parts(self) -> tuple[Any, list[str]]:
        """The table's chosen columns, and the lines that go under it."""
        from warpbook.views.tables import Table

        table = self.table()
        notes = [f"{name}: {note}" for name, note in table["note"].items() if note]
        table["right"] = table["right"].map({True: "yes", False: "NO"})
        table["error"] = (
            table["error"].map("{:.0e}".format, na_action="ignore").replace("0e+00", "0")
        )
        columns = ["right", "error", *self._shown, "registers", *(["median_us"] * bool(self._gpu))]
        return Table(table[list(dict.fromkeys(columns))].astype(object).reset_index()), notes

    def __repr__(self) -> str:
        table, notes = self._parts()
        return "\n".join([repr(table), *notes, self._origin()])

    def _repr_html_(self) -> str:
        from warpbook.views import style

        table, notes = self._parts()
        png, size = style.preview(style.render(self.ladder(), "png"))
        lines = (f'<pre style="white-space:pre-wrap">{html.escape(note)}</pre>' for note in notes)
        source = f"data:image/png;base64,{base64.b64encode(png).decode()}"
        chart = (
            f'<img src="{source}" width="{size["width"]}" alt="A bar for each row of the table">'
        )
        return f"{table.html()}{''.join(lines)}{chart}"


def _row(found: "Finding") -> dict[str, Any]:
    totals = [launch.totals for launch in found.launches]
    return {
        "right": found.right,
        "error": found.error,
        **{
            name: sum(getattr(each, name) for each in totals) if totals else None
            for name in COUNTS + SUMS
        },
        "registers": found.registers,
        **(found.timing or Timing(math.nan, math.nan, math.nan))._asdict(),
        "note": "; ".join(found.notes),
    }
