"""The grades, as a row for each student and exercise, and as a gradebook."""

import csv
import io
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import xlsxwriter

from warpbook.commands.grading.examiner import Mark, Question
from warpbook.commands.grading.roster import Row

Cells = Sequence[str | int]
_NOTES_LENGTH = 2000


class Grade(NamedTuple):
    student: str
    exercise: str
    passed: int
    outcome: str
    file: str = ""
    detail: str = ""


def grade(
    rows: Sequence[Row], names: Sequence[str], marks: Mapping[Question, Mark]
) -> list[list[Grade]]:
    """For each row, its grades. Notes go with the missing answers, or else with the first."""
    namesakes, everyone = Counter(row.name for row in rows), []
    for number, row in enumerate(rows, 1):
        student = row.name
        if namesakes[student] > 1:
            student += f" ({next(filter(None, row.ids.values()), number)})"
        grades = [_best(student, name, row, marks) for name in names]
        missing = [place for place, each in enumerate(grades) if each.outcome == "missing"]
        for place in missing or [0]:
            detail = f"{grades[place].detail} {_notes(row)}".strip()
            grades[place] = grades[place]._replace(detail=detail)
        everyone.append(grades)
    return everyone


def _best(student: str, name: str, row: Row, marks: Mapping[Question, Mark]) -> Grade:
    """Of several answers, one that passes counts. Or else the last, but not one that was reset."""
    answers = row.work.answers.get(name, []) if row.work else []
    if not answers:
        return Grade(student, name, 0, "missing")
    file, text = max(
        reversed(answers),
        key=lambda each: (marks[name, each.text].outcome == "passed", ".old" not in each.file),
    )
    outcome, detail = marks[name, text]
    return Grade(student, name, int(outcome == "passed"), outcome, file, detail)


def _notes(row: Row) -> str:
    notes = " ".join(
        f"{note}." for note in (row.work.notes if row.work else ["Nothing was handed in"])
    )
    return notes if len(notes) <= _NOTES_LENGTH else f"{notes[:_NOTES_LENGTH]}…"


def gradebook(rows: Sequence[Row], grades: Sequence[Sequence[Grade]]) -> list[Cells]:
    ids = list(dict.fromkeys(column for row in rows for column in row.ids))
    lines: list[Cells] = [
        ["student", *ids, *(each.exercise for each in grades[0]), "total", "late", "notes"]
    ]
    for row, own in zip(rows, grades, strict=True):
        points = [each.passed for each in own]
        late = "late" if row.work and row.work.owner.late else ""
        given = [row.ids.get(column, "") for column in ids]
        lines.append([row.name, *given, *points, sum(points), late, _notes(row)])
    return lines


def as_csv(lines: Iterable[Iterable[object]]) -> bytes:
    text = io.StringIO()
    csv.writer(text).writerows(map(_as_text, line) for line in lines)
    # The byte-order mark tells a spreadsheet that names with accents are UTF-8.
    return text.getvalue().encode("utf-8-sig", errors="replace")


def _as_text(value: object) -> str:
    """A spreadsheet would run a cell that starts like a formula, and students name their files."""
    text = str(value)
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text


def as_xlsx(lines: Sequence[Cells]) -> bytes:
    content = io.BytesIO()
    with xlsxwriter.Workbook(content, {"in_memory": True}) as book:
        sheet, text = book.add_worksheet("Grades"), book.add_format({"num_format": "@"})
        for row, line in enumerate(lines):
            for column, value in enumerate(line):
                if isinstance(value, int):
                    sheet.write_number(row, column, value)
                elif value:
                    sheet.write_string(row, column, value.encode(errors="replace").decode(), text)
        sheet.freeze_panes(1, 1)
        sheet.autofit()
    return content.getvalue()
