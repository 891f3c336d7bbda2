"""A passing answer beside our solution: by counts, and on a GPU by time too."""

import functools

import numpy as np
import pandas as pd

from warpbook.lessons import answers
from warpbook.lessons.checker import cases_for
from warpbook.lessons.exercise import Case, Exercise, Output
from warpbook.lessons.outputs import Launch
from warpbook.lessons.source import Markdown
from warpbook.runtime.base import Array
from warpbook.runtime.module import CheckedKernel, Module
from warpbook.runtime.sources import Sources
from warpbook.views.comparison import compare

# Instructions and registers are left out: they change with the compiler.
_ROWS = {
    "load_sectors": "Sectors loaded",
    "store_sectors": "Sectors stored",
    "wavefronts": "Wavefronts",
    "barriers": "Barriers",
    "local_accesses": "Accesses to local memory",
    "median_us": "Median time on your GPU (µs)",
}


def beside_the_solution(exercise: Exercise, answer: Sources) -> Markdown:
    """On the largest case, or the largest of those with a budget."""
    case = max(cases_for(exercise, answer), key=lambda each: (bool(each.budgets), _size(each)))
    name, output = next(each for each in case.args.items() if isinstance(each[1], Output))

    def call(kernel: CheckedKernel) -> Array:
        launch = Launch(case)
        launch.run(kernel)
        return launch.outputs[name].array

    units = {"Yours": answer, "Ours": answers.read(exercise, exercise.solution)}
    calls = {
        whose: functools.partial(call, Module(unit, defines=case.defines)[exercise.kernel])
        for whose, unit in units.items()
    }
    # The checker allows each element this tolerance twice over, and integers none.
    tolerance = 2 * output.tolerance if np.asarray(output.expected).dtype.kind == "f" else 0
    return _shown(compare(calls, output.expected, tolerance=tolerance).table(), case.label)


def _size(case: Case) -> int:
    arrays = (each.expected if isinstance(each, Output) else each for each in case.args.values())
    return sum(map(np.size, arrays))


def _shown(table: pd.DataFrame, label: str) -> Markdown:
    lines = [f"| On {label} | Yours | Ours |", "|:--|--:|--:|"]
    for column, title in _ROWS.items():
        if table[column].fillna(0).any():
            pattern = "{:,.1f}" if column == "median_us" else "{:,.0f}"
            cells = ("–" if pd.isna(each) else pattern.format(each) for each in table[column])
            lines.append(f"| {title} | {' | '.join(cells)} |")
    notes = [f"{whose}: {note}" for whose, note in table["note"].items() if note]
    if table["median_us"].notna().any():
        notes.append("On so small a case, starting the kernel is much of the time.")
    text = "\n\n".join(["\n".join(lines), *notes])
    return Markdown(text, text)
