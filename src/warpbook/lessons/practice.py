"""An exercise as the reader meets it: check an answer, and unfold the hints and the solution."""

import textwrap
from pathlib import Path

from IPython.display import display

from warpbook.errors import CompileError
from warpbook.lessons import exercises
from warpbook.lessons.checker import OUTCOMES, Verdict, judge
from warpbook.lessons.source import Markdown, fenced, folded
from warpbook.runtime import sources

_SHORT = 45  # lines: a longer answer is shown folded
_WIDTH = 104  # a compiler's quotation of a full line fits, so its caret stays in place


def check(name: str) -> None:
    """Judge the file exercises/NAME.cu beside the notebook, and show it with the verdict.

    Where there is no such file, the starter is written first. A wrong answer raises nothing.
    """
    exercise = exercises.find(name)
    path = Path("exercises", exercise.file_name)
    if not path.exists():
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(exercise.starter.read_bytes())
    try:
        answer = sources.read_file(path)
    except CompileError as error:  # not text
        announce(name, Verdict("compile_error", str(error)))
        return
    text = answer.written[answer.main]
    link = f"[{path.as_posix()}]({path.as_posix()})"
    code = fenced(text) if text.count("\n") <= _SHORT else folded("The file", fenced(text))
    display(Markdown(f"Edit {link}, save it, and run this cell again.\n\n{code}", text))
    announce(name, judge(exercise, answer))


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


def reveal(name: str) -> Markdown:
    """The hints and the solution, each folded away. A student's copy has no cell with this call."""
    exercise = exercises.find(name)
    parts = [folded(f"Hint {number}", hint) for number, hint in enumerate(exercise.hints, 1)]
    parts.append(folded("Solution", fenced(exercise.solution.read_text(encoding="utf-8"))))
    return Markdown("\n".join(parts), f"Hints and a solution for {name}, folded away.")
