"""`warpbook check SOURCE`: grade a class's answers into a CSV file and a gradebook."""

import argparse
import contextlib
import tempfile
from collections.abc import Collection
from pathlib import Path

from warpbook.bench.experiment import positive
from warpbook.commands.grading import archives, examiner, roster, sheets, students, work
from warpbook.files import replace_file
from warpbook.lessons.checker import vet
from warpbook.runtime import backend


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    what = "a folder or a zip: an export of Canvas or Moodle, or a folder for each student"
    add("source", type=Path, metavar="SOURCE", help=what)
    add("--out", type=Path, default=Path("grades.csv"), metavar="FILE", help="(grades.csv)")
    add("--gradebook", type=Path, metavar="FILE", help="a row for each student, as .csv or .xlsx")
    add("--roster", type=Path, metavar="FILE", help="the class, as CSV with names or IDs")
    add("--exercises", type=Path, metavar="DIR", help="a folder of your own exercises")
    add("--only", nargs="+", default=[""], metavar="PREFIX", help="such as 01 or 00_add (all)")
    add("--timeout", type=positive, default=120, metavar="SECONDS", help="for one answer (120)")


def run(args: argparse.Namespace) -> int:
    own = args.exercises and args.exercises.resolve()
    known = examiner.syllabus(own)
    chosen = [name for name in known if name.startswith(tuple(args.only))]
    if not chosen:
        raise ValueError(f"No exercise has a name that starts with {' or '.join(args.only)}")
    _check_outputs(args)
    enrolled = roster.read(args.roster) if args.roster else None
    works = _read(args.source, known)
    rows = roster.match(enrolled, works) if enrolled else roster.without_roster(works)
    for each in works:
        for note in each.notes:
            print(f"{each.owner.name}: {note}.")

    backend.current()  # with no compiler, stop here and do not fail every student
    for name in chosen:
        if known[name].starters == own:
            vet(known[name])
    # Equal answers, such as untouched starters, are judged once.
    questions = {
        (name, text) for each in works for name in chosen for _, text in each.answers[name]
    }
    grades = sheets.grade(rows, chosen, examiner.examine(sorted(questions), own, args.timeout))

    lines = [sheets.Grade._fields, *(grade for each in grades for grade in each)]
    replace_file(args.out.resolve(), sheets.as_csv(lines))
    if args.gradebook:
        write = sheets.as_xlsx if args.gradebook.suffix.lower() == ".xlsx" else sheets.as_csv
        replace_file(args.gradebook.resolve(), write(sheets.gradebook(rows, grades)))
    for one in grades:
        print(f"{one[0].student}: {sum(grade.passed for grade in one)} of {len(one)} pass")
    print(f"The grades are in {' and '.join(map(str, filter(None, [args.out, args.gradebook])))}.")
    return 0


def _check_outputs(args: argparse.Namespace) -> None:
    """Before the long run, and not after it."""
    if args.gradebook and args.gradebook.suffix.lower() not in (".csv", ".xlsx"):
        raise ValueError(f"The gradebook's name must end in .csv or .xlsx: {args.gradebook}")
    named = [
        each.resolve() for each in (args.source, args.roster, args.out, args.gradebook) if each
    ]
    for file in filter(None, (args.out, args.gradebook)):
        if named.count(file.resolve()) > 1:
            raise ValueError(f"{file} is named twice, and would be overwritten.")
        if file.exists() and not file.is_file():
            raise ValueError(f"{file} is not a plain file, so the grades cannot replace it.")
        if file.exists():
            file.open("ab").close()  # on Windows, a spreadsheet locks the file that it shows
        folder = next(each for each in file.resolve().parents if each.exists())
        tempfile.TemporaryFile(dir=folder).close()


def _read(source: Path, names: Collection[str]) -> list[work.Work]:
    with contextlib.ExitStack() as stack:
        if source.is_dir():
            name, files = source.resolve().name, list(archives.in_folder(source))
        elif source.is_file():
            allowance = archives.Allowance(archives.EXPORT_LIMITS)
            try:
                files = archives.in_zip(stack.enter_context(source.open("rb")), allowance)
            except archives.Unreadable as error:
                raise ValueError(f"{source} {error}") from error
            name = source.stem
        else:
            raise ValueError(f"{source} is not a folder or a zip")
        found, strays = students.tell_apart(name, files, zipped=source.is_file())
        if not found:
            raise ValueError(f"{source} holds no folders, zips, .cu files or notebooks")
        for file in strays:
            print(f"{file} is in no student's folder, and is left out.")
        return [work.collect(student, names) for student in found]
