"""`warpbook check DIR`: grade folders of answers into a CSV file."""

import argparse
import contextlib
import csv
import io
import json
import multiprocessing
import re
from collections.abc import Iterator, Sequence
from multiprocessing.pool import Pool
from pathlib import Path
from typing import NamedTuple

from warpbook.bench.experiment import positive
from warpbook.errors import CompileError
from warpbook.files import decode
from warpbook.lessons import exercises
from warpbook.lessons.answers import cell_source
from warpbook.lessons.checker import judge
from warpbook.lessons.exercise import Exercise
from warpbook.runtime import nvrtc, sources

_ANSWER_CELL = re.compile(r"\s*%%cuda[ \t]+--check[ \t]+(\S+)[ \t]*\n(.*)", re.DOTALL)
_NOT_ANSWERS = ("solutions", "__MACOSX")
_DETAIL_LENGTH = 300


class Answer(NamedTuple):
    file: Path
    cell: str | None = None  # the text, if the file is a notebook


class Grade(NamedTuple):
    student: str
    exercise: str
    passed: int
    outcome: str
    file: str = ""
    detail: str = ""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("folder", type=Path, metavar="DIR", help="a folder for each student, or one student's")
    add("--out", type=Path, default=Path("grades.csv"), metavar="FILE", help="(grades.csv)")
    add("--only", nargs="+", default=[""], metavar="PREFIX", help="such as 01 or 00_add (all)")
    add("--timeout", type=positive, default=120, metavar="SECONDS", help="for one answer (120)")


def run(args: argparse.Namespace) -> int:
    chosen = [each for each in exercises.everything() if each.name.startswith(tuple(args.only))]
    if not chosen:
        raise ValueError(f"No exercise has a name that starts with {' or '.join(args.only)}")
    folders = _student_folders(args.folder)
    nvrtc.version()  # with no compiler, stop here and do not fail every student
    # The byte-order mark tells a spreadsheet that names with accents are UTF-8.
    with (
        args.out.open("w", encoding="utf-8-sig", newline="") as file,
        contextlib.closing(_Examiner(args.timeout)) as examiner,
    ):
        writer = csv.writer(file)
        writer.writerow(Grade._fields)
        for folder in folders:
            grades = list(_grade_student(folder, chosen, examiner))
            writer.writerows(map(_as_text, grade) for grade in grades)
            print(f"{folder.name}: {sum(grade.passed for grade in grades)} of {len(grades)} pass")
    print(f"The grades are in {args.out}.")
    return 0


def _student_folders(folder: Path) -> list[Path]:
    if not folder.is_dir():
        raise ValueError(f"{folder} is not a folder")
    inside = sorted(each for each in folder.iterdir() if _may_hold_answers(each.name))
    students = [each for each in inside if each.is_dir()]
    is_one_workbook = any(each.name in ("exercises", "notebooks") for each in students)
    if not is_one_workbook and not students and not _files(folder, "*.cu", "*.ipynb"):
        raise ValueError(f"{folder} holds no folders, .cu files or notebooks")
    if is_one_workbook or not students:
        return [folder.resolve()]
    for loose in (each for each in inside if each.suffix in (".cu", ".ipynb") and each.is_file()):
        print(f"{loose} is in no student's folder, and is left out.")
    return students


def _may_hold_answers(name: str) -> bool:
    return not name.startswith(".") and name not in _NOT_ANSWERS


def _files(folder: Path, *patterns: str) -> list[Path]:
    found = sorted(file for pattern in patterns for file in folder.rglob(pattern) if file.is_file())
    return [file for file in found if all(map(_may_hold_answers, file.relative_to(folder).parts))]


def _answer_cells(folder: Path) -> Iterator[tuple[str, Answer]]:
    """Each `%%cuda --check` cell, with the name of its exercise. No notebook is ever run."""
    for file in _files(folder, "*.ipynb"):
        try:
            cells = json.loads(decode(file.read_bytes()))["cells"]
            texts = ["".join(cell["source"]) for cell in cells if cell["cell_type"] == "code"]
        except (OSError, ValueError, KeyError, TypeError, RecursionError):
            print(f"{file} cannot be read as a notebook, and is left out.")
            continue
        for found in filter(None, map(_ANSWER_CELL.match, texts)):
            yield found[1], Answer(file, found[2])


def _grade_student(
    folder: Path, chosen: Sequence[Exercise], examiner: "_Examiner"
) -> Iterator[Grade]:
    """Of several answers to one exercise, one that passes counts, or else the last."""
    cells = list(_answer_cells(folder))
    for exercise in chosen:
        answers = [Answer(file) for file in _files(folder, exercise.file_name)]
        answers += [answer for name, answer in cells if name == exercise.name]
        grade = Grade(folder.name, exercise.name, 0, "missing")
        for answer in answers:
            outcome, detail = examiner.examine(exercise.name, answer)
            file = answer.file.relative_to(folder).as_posix()
            grade = Grade(
                folder.name, exercise.name, int(outcome == "passed"), outcome, file, detail
            )
            if grade.passed:
                break
        yield grade


class _Examiner:
    """Judges in another process, so that not even a compiler that hangs or dies ends the job."""

    def __init__(self, timeout: float) -> None:
        self.timeout = timeout
        self.pool: Pool | None = None

    def examine(self, name: str, answer: Answer) -> tuple[str, str]:
        if self.pool is None:
            self.pool = multiprocessing.get_context("spawn").Pool(1)
            self.pool.apply(_get_ready)  # starting up is not on the student's time
        try:
            return self.pool.apply_async(_examine, (name, answer)).get(self.timeout)
        except multiprocessing.TimeoutError:
            self.close()
            return "timeout", f"There was no verdict within {self.timeout} s."
        except Exception as error:
            return "error", f"{type(error).__name__}: {error}"

    def close(self) -> None:
        if self.pool is not None:
            self.pool.terminate()
            self.pool = None


def _get_ready() -> None:
    nvrtc.version()


def _examine(name: str, answer: Answer) -> tuple[str, str]:
    try:
        unit = sources.read_file(answer.file) if answer.cell is None else cell_source(answer.cell)
    except CompileError as error:  # not text
        return "compile_error", str(error)
    with contextlib.redirect_stdout(io.StringIO()):  # the student's printf
        verdict = judge(exercises.find(name), unit)
    detail = " ".join(f"{verdict.case}: {verdict.details}".removeprefix(": ").split())
    return verdict.outcome, "" if verdict.passed else detail[:_DETAIL_LENGTH]


def _as_text(value: object) -> str:
    """A spreadsheet would run a cell that starts like a formula, and students name their files."""
    text = str(value)
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text
