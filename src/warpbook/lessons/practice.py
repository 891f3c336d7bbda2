"""An exercise as the reader meets it: check an answer, start again, unfold hints and a solution."""

import itertools
import sys
import textwrap
from collections.abc import Callable
from pathlib import Path
from typing import Any

from IPython.display import display

from warpbook import copies
from warpbook.errors import CompileError
from warpbook.files import decode, replace_file
from warpbook.lessons import answers, exercises
from warpbook.lessons.checker import OUTCOMES, Verdict, judge, without_warnings
from warpbook.lessons.exercise import Exercise
from warpbook.lessons.rivals import beside_the_solution
from warpbook.lessons.source import Markdown, fenced, folded
from warpbook.paths import KERNELS
from warpbook.runtime.sources import Sources

_SHORT = 45  # lines: a longer answer is shown folded
_WIDTH = 104  # a compiler's quotation of a full line fits, so its caret stays in place

judged_in_cells: dict[str, list[str]] = {}  # by exercise, the outcomes since Python started


def check(name: str, generate: Callable[[Any], str] | None = None) -> None:
    """Judge the answer in exercises/ beside the notebook, and show it with the verdict.

    Where there is no such file, the starter is written first. A wrong answer raises nothing.
    An exercise in Python may be given its function as `generate` instead.
    """
    exercise = exercises.find(name)
    path, in_python = answer_path(exercise), exercise.starter.suffix == ".py"
    if generate is not None and not (in_python and callable(generate)):
        raise TypeError(f"generate is for an exercise in Python, and must be a function: {name}")
    if generate is None and (not path.exists() or is_older_starter(exercise)):
        replace_file(path, exercise.starter.read_bytes())
    try:
        if generate is None:
            _show_file(exercise, path)
        answer = answers.generated(exercise, generate) if generate else answers.read(exercise, path)
    except CompileError as error:
        announce(name, Verdict("compile_error", str(error)))
        return
    if in_python:
        text, saved = answer.written[answer.main], path.with_suffix(".cu")
        replace_file(saved, text.encode())
        display(Markdown(folded(f"What it wrote: {saved.as_posix()}", fenced(text)), text))
    outcome = _judge_aloud(exercise, answer)
    if generate:
        judged_in_cells.setdefault(name, []).append(outcome)


def check_cell(name: str, cell: str) -> None:
    outcome = _judge_aloud(exercises.find(name), answers.cell_source(cell))
    judged_in_cells.setdefault(name, []).append(outcome)


def answer_path(exercise: Exercise) -> Path:
    return Path("exercises", exercise.file_name)


def is_older_starter(exercise: Exercise) -> bool:
    """Whether the answer's file is an earlier version's starter, just as it was given out."""
    name, content = f"notebooks/exercises/{exercise.file_name}", answer_path(exercise).read_bytes()
    given = copy.began_as(name) if (copy := copies.current()) else []
    now, latest = map(copies.fingerprint, (content, exercise.starter.read_bytes()))
    return now != latest and now in given + copies.first_release().get(name, [])


def _show_file(exercise: Exercise, path: Path) -> None:
    if "\0" in (text := decode(path.read_bytes())):
        raise CompileError(f"{path.name} is not a text file. Save it as plain text.")
    invitation = f"Edit [{path.as_posix()}]({path.as_posix()}), save it, and run this cell again."
    if "google.colab" in sys.modules:  # where a link opens no editor
        text = answers.starter_cell(exercise) if text == decode(answers.starter(exercise)) else text
        invitation = f"Copy this into a new cell and work there, or edit `{path.as_posix()}`."
    code = fenced(text, _language(path))
    code = code if text.count("\n") <= _SHORT else folded("The file", code)
    display(Markdown(f"{invitation}\n\n{code}", text))


def _language(path: Path) -> str:
    return "python" if path.suffix == ".py" else "c++"


def _judge_aloud(exercise: Exercise, answer: Sources) -> str:
    verdict = judge(exercise, answer)
    announce(exercise.name, verdict)
    included = (path for name, path in answer.paths.items() if name != answer.main)
    own = [
        path.name
        for path in included
        if not (path.is_relative_to(KERNELS) and path.suffix == ".cuh")
    ]
    if verdict.passed and own:
        print(f"It includes {', '.join(own)}. A graded answer gets only our headers, unedited.")
    if verdict.passed and _has_solution(exercise):
        with without_warnings():
            display(beside_the_solution(exercise, answer))
    return verdict.outcome


def _has_solution(exercise: Exercise) -> bool:
    copy = copies.current()
    return exercise.solution.is_file() and (copy is None or copy.solutions)


def announce(name: str, verdict: Verdict) -> None:
    mark = "✓" if verdict.passed else "✗ Not yet:"
    case = f" on {verdict.case}" if verdict.case else ""
    heading = f"{mark} `{name}` {OUTCOMES[verdict.outcome]}{case}."
    details = "\n".join(textwrap.fill(line, _WIDTH) for line in verdict.details.splitlines())
    markdown = f"**{heading}**\n\n{fenced(details, 'text')}\n\n{verdict.advice}"
    plain = f"{heading}\n{verdict.details}\n{verdict.advice}"
    display(Markdown(markdown.rstrip(), plain.rstrip()))
    if verdict.picture:
        display(verdict.picture())


def reset(name: str) -> None:
    """Bring the starter back. The old answer is kept beside it, under a name that is not in use."""
    exercise = exercises.find(name)
    path, starter = answer_path(exercise), answers.starter(exercise)
    if path.resolve() == exercise.starter and answers.git("cat-file", "-e", "HEAD") is None:
        raise ValueError(
            f"{path.as_posix()} is the checkout's own starter, and git has no other to restore. "
            "Download it again, and work in the copy that `warpbook lab` makes."
        )
    kept = ""
    if path.exists() and path.read_bytes() != starter:
        spares = (path.with_suffix(f".old{number}{path.suffix}") for number in itertools.count(1))
        spare = next(each for each in spares if not each.exists())
        replace_file(spare, path.read_bytes())
        kept = f" Your answer is now {spare.as_posix()}."
    replace_file(path, starter)
    print(f"{path.as_posix()} is the starter again.{kept} If it is open, reload it from disk.")


def reveal(name: str) -> Markdown:
    """The hints and the solution, each folded away. A student's copy has only the hints."""
    exercise = exercises.find(name)
    parts = [folded(f"Hint {number}", hint) for number, hint in enumerate(exercise.hints, 1)]
    if not _has_solution(exercise):
        return Markdown(
            "\n".join(parts) or "There are no hints.", f"Hints for {name}, folded away."
        )
    code = fenced(decode(exercise.solution.read_bytes()), _language(exercise.solution))
    markdown = "\n".join([*parts, folded("Solution", code)])
    return Markdown(markdown, f"Hints and a solution for {name}, folded away.")
