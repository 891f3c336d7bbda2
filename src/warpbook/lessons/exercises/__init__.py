"""The exercises. Those of notebook NN are the `EXERCISES` of the module `lesson_NN` here."""

import difflib
import importlib
import pkgutil

from warpbook import copies
from warpbook.lessons import course
from warpbook.lessons.exercise import Exercise


def everything() -> list[Exercise]:
    return [exercise for lesson in _lessons() for exercise in _of(lesson)]


def within_reach() -> list[Exercise]:
    """The workbook's, and those that a teacher has put into the reader's copy."""
    copy = copies.current()
    return everything() + (course.handed_out(copy.folder) if copy else [])


def find(name: str) -> Exercise:
    lesson = f"lesson_{name.partition('_')[0]}"
    for exercise in _of(lesson) if lesson in _lessons() else ():
        if exercise.name == name:
            return exercise
    if name in (known := {exercise.name: exercise for exercise in within_reach()}):
        return known[name]
    nearest = ", ".join(difflib.get_close_matches(name, known, cutoff=0))
    raise ValueError(f"There is no exercise {name!r}. The nearest names are {nearest}.")


def _lessons() -> list[str]:
    found = (module.name for module in pkgutil.iter_modules(__path__))
    return sorted(name for name in found if name.startswith("lesson_"))


def _of(lesson: str) -> list[Exercise]:
    return importlib.import_module(f"{__name__}.{lesson}").EXERCISES
