"""How far the reader has come. Nothing is stored: the answers are judged as they stand."""

import contextlib
import io
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from warpbook.errors import CompileError
from warpbook.files import decode
from warpbook.lessons import answers, exercises, practice
from warpbook.lessons.checker import OUTCOMES, judge
from warpbook.lessons.exercise import Exercise
from warpbook.lessons.source import Markdown
from warpbook.runtime import sources


def progress() -> Markdown:
    """Every exercise, judged by its file, the cells run so far and the notebooks saved here."""
    cells, states = _saved_cells(), {}
    for exercise in exercises.within_reach():
        state = "not started"
        with contextlib.redirect_stdout(io.StringIO()):  # the answers' printf
            for outcome in _outcomes(exercise, cells[exercise.name]):
                state = "✓ passes" if outcome == "passed" else f"✗ {OUTCOMES[outcome]}"
                if outcome == "passed":
                    break
        states[exercise.name] = state
    total = f"{list(states.values()).count('✓ passes')} of {len(states)} exercises pass."
    rows = "".join(f"\n| `{name}` | {state} |" for name, state in states.items())
    lines = "".join(f"\n{name}: {state}" for name, state in states.items())
    return Markdown(f"**{total}**\n\n| Exercise | Your answer |\n|:--|:--|{rows}", total + lines)


def _saved_cells() -> dict[str, list[str]]:
    cells = defaultdict(list)
    for notebook in sorted(Path().glob("*.ipynb")):
        with contextlib.suppress(OSError, ValueError):
            for name, text in answers.in_notebook(notebook.read_bytes()):
                cells[name].append(text)
    return cells


def _outcomes(exercise: Exercise, cells: list[str]) -> Iterator[str]:
    yield from practice.judged_in_cells.get(exercise.name, ())
    starter, path = answers.starter(exercise), practice.answer_path(exercise)
    untouched = [decode(starter).strip()]
    if cells and path.suffix == ".py":  # the notebook was saved with what its starter writes
        with contextlib.suppress(CompileError):
            unit = answers.read(exercise, exercise.starter)
            untouched.append(unit.written[unit.main].strip())
    for text in cells:
        if text.strip() not in untouched:
            yield judge(exercise, sources.from_text(text, "cell.cu")).outcome
    if not path.is_file() or practice.is_older_starter(exercise):
        return
    if decode(path.read_bytes()).strip() not in untouched:
        try:
            yield judge(exercise, answers.read(exercise, path)).outcome
        except CompileError:
            yield "compile_error"
