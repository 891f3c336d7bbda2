"""Find the answers among one student's files, and account for every other file."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import PureWindowsPath
from typing import NamedTuple

from warpbook.commands.grading import archives, students
from warpbook.commands.grading.archives import MB, File, Unreadable
from warpbook.commands.grading.students import Owner, Student
from warpbook.files import decode
from warpbook.lessons import answers, course

ANSWER_LIMIT = 1 * MB
NOTEBOOK_LIMIT = 50 * MB
_CUDA = re.compile(r"(.*?)\.cu(?:\W*\d*\W*\.(?:txt|cu))?", re.IGNORECASE)
_SAVED_AGAIN = re.compile(r" ?\(\d+\)|-\d\d?$|[-. ]+(copy ?\d*|new|old\d+)$", re.IGNORECASE)
_GIVEN = {"kernels", "docs", "figures", "README.md", course.IN_A_COPY}


class Answer(NamedTuple):
    file: str
    text: str


@dataclass
class Work:
    owner: Owner
    answers: dict[str, list[Answer]] = field(default_factory=lambda: defaultdict(list))
    notes: list[str] = field(default_factory=list)  # on each file that was left out


def collect(student: Student, names: Collection[str]) -> Work:
    """`names` are those of all exercises, whether they are being graded or not."""
    work, allowance = Work(student.owner), archives.Allowance(archives.STUDENT_LIMITS)
    files = list(archives.with_zips_opened(student.files, allowance))
    copies = {
        file.parts[: file.parts.index("notebooks")] for file in files if "notebooks" in file.parts
    }
    signs: dict[tuple[str, bool], dict[tuple[str, str], File]] = defaultdict(dict)
    for file in files:
        if _came_with_the_workbook(file, copies):
            continue
        try:
            for name, text, sign in _answers_in(file, names):
                work.answers[name].append(Answer(str(file), text))
                is_notebook = file.parts[-1].lower().endswith(".ipynb")
                place = "" if len(file.parts) == 1 or () in copies else file.parts[0]
                signs[name if is_notebook or not sign else "", is_notebook][place, sign] = file
                if "\0" in text:
                    work.notes.append(f"{file} is not a text file")
        except ValueError as error:
            if not (file.parts[-1].endswith(".py") and work.answers.get(file.parts[-1][:-3])):
                work.notes.append(f"{file} {error}")
    if not student.owner.site:
        _refuse_several(student, _of_each_owner(files))
    for rivals in signs.values() if student.guessed else ():
        _refuse_several(student, list(rivals.values()))
    return work


def _came_with_the_workbook(file: File, copies: Iterable[tuple[str, ...]]) -> bool:
    inner = (file.parts[len(copy) :] for copy in copies if file.parts[: len(copy)] == copy)
    return any(parts[0] in _GIVEN or parts[:2] == ("notebooks", "solutions") for parts in inner)


def _answers_in(file: File, names: Collection[str]) -> Iterator[tuple[str, str, str]]:
    """Each exercise and text, with what in the file's name might be a person's name."""
    label = students.labelled(file.parts[-1])
    own_name = label[1] if label else file.parts[-1]
    if "solutions" in file.parts[:-1]:
        raise Unreadable("is in solutions/, where answers are not looked for")
    if own_name.lower().endswith(".ipynb"):
        cells = answers.in_notebook(file.read(NOTEBOOK_LIMIT))
        if not cells and "notebooks" not in file.parts:  # a copy's lessons need none
            raise Unreadable("has no `%%cuda --check` or `%%writefile` cell")
        yield from _in_cells(cells, _SAVED_AGAIN.sub("", own_name[:-6]), names)
    elif found := _exercise_of(own_name, names):
        text = decode(file.read(ANSWER_LIMIT))
        yield found[0], re.sub(r"\A\s*%%.*", "", text), found[1]  # a cell may be saved whole
    elif file.is_zip or not own_name:
        file.read(0)  # it raises why a zip or a folder could not be opened
    else:
        raise Unreadable("is not the .cu file of an exercise, or a notebook")


def _in_cells(
    cells: list[answers.InNotebook], notebook: str, names: Collection[str]
) -> Iterator[tuple[str, str, str]]:
    unknown = []
    for name, text in cells:
        file_name = PureWindowsPath(name).name  # which takes either slash
        found = _exercise_of(file_name if "." in file_name else f"{name}.cu", names)
        if found and len(text) <= ANSWER_LIMIT:
            yield found[0], text, notebook
        else:
            unknown.append(name)
    if unknown:
        raise Unreadable(f"has cells for no exercise, or too long: {', '.join(unknown)}")


def _exercise_of(file_name: str, names: Collection[str]) -> tuple[str, str] | None:
    """The longest exercise name within a .cu file's name, and the words around it."""
    if not (cuda := _CUDA.fullmatch(file_name)):
        return None
    words = re.sub(r"[\W_]+", "_", f"_{_SAVED_AGAIN.sub('', cuda[1])}_".casefold())
    name = max((each for each in names if f"_{each.casefold()}_" in words), key=len, default=None)
    return (name, words.replace(f"_{name.casefold()}_", "_").strip("_")) if name else None


def _of_each_owner(files: Iterable[File]) -> list[File]:
    """One file for each student that a site's prefix names."""
    found = {}
    for file in files:
        for label in filter(None, map(students.labelled, file.parts)):
            if label[0].site == "Moodle" or students.may_be_work(file) or ".zip" in label[1]:
                found[label[0].id or label[0].name] = file
    return list(found.values())


def _refuse_several(student: Student, files: list[File]) -> None:
    if len(files) > 1:
        raise ValueError(
            f"Cannot tell the students apart in {student.owner.name}: {files[0]} and {files[1]} "
            f"look like the work of two. {students.ADVICE}"
        )
