"""Read a class list, and give each student on it the work that is theirs."""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from warpbook.bench.spreadsheet import read_cells
from warpbook.commands.grading.students import Owner
from warpbook.commands.grading.work import Work

_NAMES = ("name", "student", "student_name", "full_name", "fullname", "sortable_name")
_FIRST = ("first_name", "firstname", "first", "given_name", "forename")
_LAST = ("last_name", "lastname", "last", "surname", "family_name")
_IDS = (
    *("id", "student_id", "studentid", "user_id", "canvas_id", "sis_user_id", "sis_login_id"),
    *("identifier", "id_number", "idnumber", "student_number", "username", "login", "login_id"),
    *("email", "e_mail", "email_address"),
)
_NO_STUDENT = "Points Possible"  # a row of Canvas's gradebook


@dataclass
class Row:
    """One student of the gradebook. `ids` are by the roster's columns."""

    name: str
    ids: Mapping[str, str] = field(default_factory=dict)
    work: Work | None = None


def read(path: Path) -> list[Row]:
    table, _ = read_cells(path, likely=(*_NAMES, *_FIRST, *_LAST, *_IDS))
    whole, first, last = (
        [each for each in group if each in table][:1] for group in (_NAMES, _FIRST, _LAST)
    )
    named_by = first + last if first and last else (first + whole + last)[:2]
    ids = [column for column in table.columns if column in _IDS]
    if not named_by and not ids:
        raise ValueError(f"{path}: the header has no column such as Name, Last name, ID or Email.")
    rows: list[Row] = []
    for _, cells in table.iterrows():
        given = {column: cells[column] for column in ids}
        name = " ".join(" ".join(cells[named_by]).split()) or next(filter(None, given.values()), "")
        row = Row(name, given)
        if name not in ("", _NO_STUDENT) and not (any(given.values()) and row in rows):
            rows.append(row)
    if not rows:
        raise ValueError(f"{path}: there is no student under the header.")
    return rows


def without_roster(works: Sequence[Work]) -> list[Row]:
    return [Row(work.owner.name, {"id": work.owner.id}, work) for work in works]


def match(rows: list[Row], works: Sequence[Work]) -> list[Row]:
    """The roster's rows, and then one for each who handed in work but is not on it."""
    spellings = [_spellings(row) for row in rows]
    others = []
    for work in works:
        name, number = _key(work.owner.name), _site_id(work.owner)
        by_name = [row for row, keys in zip(rows, spellings, strict=True) if name in keys]
        by_id = [row for row in rows if number and number in map(_key, row.ids.values())]
        # A roster's own numbers may equal a site's by chance, so a name that fits counts for more.
        found = [row for row in by_name if row in by_id] or by_name or by_id
        if len(found) > 1:
            raise ValueError(
                f"Cannot tell which of {len(found)} students on the roster is {_label(work.owner)}."
                " Use the site's own export of the class as the roster: it has the site's IDs."
            )
        if not found:
            work.notes.append("This student is not on the roster")
            others.append(work)
        elif rival := found[0].work:
            raise ValueError(
                f"Both {_label(rival.owner)} and {_label(work.owner)} fit {found[0].name} on the "
                "roster. Give each a row with their ID, or put their files into one folder."
            )
        else:
            found[0].work = work
    return rows + without_roster(others)


def _site_id(owner: Owner) -> str:
    """Moodle's number is that of its grading worksheet, and no other ID of the student."""
    return owner.id and _key(f"Participant {owner.id}" if owner.site == "Moodle" else owner.id)


def _label(owner: Owner) -> str:
    return f"{owner.name} ({owner.id})" if owner.id else owner.name


def _spellings(row: Row) -> set[str]:
    """With the family name first or last, or as any of the IDs."""
    words = row.name.replace(",", " ").split()
    turns = ("".join(words[start:] + words[:start]) for start in range(len(words)))
    logins = (each.partition("@")[0] for each in row.ids.values())
    return set(map(_key, [*turns, *row.ids.values(), *logins])) - {""}


def _key(text: str) -> str:
    """Without case, accents and marks, or the first zeros that a spreadsheet drops."""
    return re.sub(
        r"^0+(?=\d)", "", re.sub(r"[\W_]", "", unicodedata.normalize("NFKD", text.casefold()))
    )
