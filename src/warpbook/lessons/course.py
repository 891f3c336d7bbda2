"""A teacher's own exercises, kept in a folder. docs/teaching.md gives its layout."""

import itertools
import re
import runpy
import traceback
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from numpy.random import Generator

from warpbook.lessons.exercise import Case, Exercise

DECLARATIONS = "exercises.py"
PRIVATE = "private"
IN_A_COPY = "courses"


def load(folder: Path) -> list[Exercise]:
    """With the further cases of private/cases.py, where there is such a file."""
    file, secret = folder / DECLARATIONS, folder / PRIVATE / "cases.py"
    declared = _value(file, "EXERCISES")
    if not (isinstance(declared, list | tuple) and {*map(type, declared)} == {Exercise}):
        raise ValueError(f"{file}: EXERCISES must be a list of `lessons.Exercise`s")
    further = _value(secret, "CASES") if secret.exists() else {}
    names = [exercise.name for exercise in declared]
    if not isinstance(further, dict) or set(further) - set(names):
        raise ValueError(f"{secret}: CASES must be a dict whose keys are among {', '.join(names)}")
    found = []
    for exercise in declared:
        if not re.fullmatch(r"\w+", exercise.name):
            raise ValueError(f"{file}: the name {exercise.name!r} may hold only letters, digits, _")
        exercise = replace(exercise, starters=folder, solutions=folder / PRIVATE)
        if not exercise.starter.is_file():
            raise ValueError(f"{exercise.name} has no starter: there is no {exercise.starter}")
        found.append(
            _with(exercise, further[exercise.name]) if exercise.name in further else exercise
        )
    return found


def handed_out(copy: Path) -> list[Exercise]:
    files = sorted((copy / IN_A_COPY).glob(f"*/{DECLARATIONS}"))
    return [exercise for file in files for exercise in load(file.parent)]


def refuse_twins(exercises: Sequence[Exercise]) -> None:
    seen: dict[str, Exercise] = {}
    for exercise in exercises:
        if (first := seen.setdefault(exercise.name.casefold(), exercise)) is not exercise:
            raise ValueError(f"Two exercises have one name: {first.starter}, {exercise.starter}")


def _with(exercise: Exercise, further: Callable[[Generator], Iterable[Case]]) -> Exercise:
    """The further cases come last, so the others have the data that the student saw."""
    return replace(
        exercise, cases=lambda random: itertools.chain(exercise.cases(random), further(random))
    )


def _value(file: Path, name: str) -> Any:
    if not file.is_file():
        raise ValueError(f"There is no {file}. docs/teaching.md shows a folder of exercises.")
    try:
        names = runpy.run_path(str(file))
    except Exception as error:
        raise ValueError(explain(error, str(file))) from error
    if name not in names:
        raise ValueError(f"{file} defines no {name}")
    return names[name]


def explain(error: BaseException, file: str) -> str:
    """An exception in someone's Python, with the last line of `file` that led to it."""
    frames = traceback.extract_tb(error.__traceback__)
    lines = [f", line {frame.lineno}" for frame in frames if frame.filename == file]
    return f"{file}{''.join(lines[-1:])}: {type(error).__name__}: {error}"
