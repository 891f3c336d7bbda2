"""Tell the students apart, by their folders or by the names that Canvas and Moodle give files."""

import io
import re
from dataclasses import dataclass, field
from pathlib import PurePosixPath
from typing import NamedTuple

from warpbook.commands.grading import archives
from warpbook.commands.grading.archives import File

# name[_LATE]_user_attachment_file. Anonymous grading has anon_ID, and typed text has no attachment.
_CANVAS = re.compile(
    r"(?:(?P<anon_late>LATE_)?anon_(?P<anon>[a-z\d]+)"
    r"|(?P<name>(?!\d\d_)[^\s.]+?)(?P<late>_LATE)?_(?P<id>\d+))"
    r"_(?:\d+_(?P<rest>.+)|(?:text|link)\.html)",
    re.IGNORECASE,
)
# Name_participant_assignsubmission_file: a folder, with or without a last _, or a file's prefix.
_MOODLE = re.compile(r"(?P<name>.+?)(?:_(?P<id>\d+))?_assignsubmission_[a-z]+(?:_(?P<rest>.*))?")
_WORKBOOK_FOLDERS = {"exercises", "notebooks"}
ADVICE = "Give each student a folder or a zip, or name one export of Canvas or Moodle as it came."


class Owner(NamedTuple):
    name: str
    id: str = ""
    site: str = ""  # Canvas or Moodle
    late: bool = False


@dataclass
class Student:
    owner: Owner
    files: list[File] = field(default_factory=list)
    guessed: bool = False  # nothing shows that these files are one person's


def labelled(name: str) -> tuple[Owner, str] | None:
    """Whose a file or a folder is by a site's prefix, and the name that the student gave it."""
    if found := _MOODLE.fullmatch(name):
        return Owner(found["name"], found["id"] or "", "Moodle"), found["rest"] or ""
    if found := _CANVAS.fullmatch(name):
        late = bool(found["late"] or found["anon_late"])
        owner = Owner(found["name"] or f"anon_{found['anon']}", found["id"] or "", "Canvas", late)
        return owner, found["rest"] or name
    return None


def tell_apart(name: str, files: list[File], zipped: bool) -> tuple[list[Student], list[File]]:
    """The students in the folder or zip `name`, and the files that are nobody's."""
    strays = [file for file in files if file.parts[0] in ("..", "solutions")]
    files = [file for file in files if file.parts[0] not in ("..", "solutions")]
    folders = {file.parts[0] for file in files if len(file.parts) > 1}
    exported = _owners(files)
    if folders & _WORKBOOK_FOLDERS and not exported:
        return [Student(Owner(name), files + strays)], []
    zips = {file.parts[0] for file in files if len(file.parts) == 1 and file.is_zip}
    has_loose_work = any(len(file.parts) == 1 and may_be_work(file) for file in files)
    if not exported and not folders and (has_loose_work or not zips):
        return [Student(Owner(name), files + strays, guessed=True)] if has_loose_work else [], []

    students: dict[tuple[str, ...], Student] = {}
    for file in files:
        top = file.parts[0]
        if top in exported:
            owner = exported[top]
        elif top in folders or top in zips:
            owner = Owner(top if top in folders else PurePosixPath(top).stem)
        else:
            strays.append(file)
            continue
        student = students.setdefault((owner.site, owner.id or owner.name), Student(owner))
        is_own_folder = top in folders and owner.site != "Canvas"
        student.files.append(file.inside() if is_own_folder else file)

    if len(students) == 1 and not exported:
        (only,) = students.values()
        only.guessed = True
        inner = _opened(only.files[0]) if zips and not folders else only.files
        if zipped or not folders or only.owner.name == name or _owners(inner):  # only a wrapper
            found, more = tell_apart(only.owner.name, inner, zipped=not folders)
            is_class = len(found) > 1 or any(each.owner.site for each in found)
            if is_class or (found and folders):
                return found, strays + more
    return list(students.values()), strays


def _owners(files: list[File]) -> dict[str, Owner]:
    """marks_2026_10_final.csv fits Canvas's pattern too, so that needs an answer to bear it out."""
    owners = {file.parts[0]: found[0] for file in files if (found := labelled(file.parts[0]))}
    work = (file for file in files if len(file.parts) == 1 and (file.is_zip or may_be_work(file)))
    borne_out = any(file.parts[0] in owners for file in work)
    return {top: owner for top, owner in owners.items() if borne_out or owner.site == "Moodle"}


def may_be_work(file: File) -> bool:
    return bool(re.search(r"\.(cu|cu\.txt|ipynb)$", file.parts[-1], re.IGNORECASE))


def _opened(file: File) -> list[File]:
    try:
        stream = io.BytesIO(file.read(archives.EXPORT_LIMITS[0]))
        return archives.in_zip(stream, archives.Allowance(archives.EXPORT_LIMITS))
    except archives.Unreadable as error:
        raise ValueError(f"{file} {error}") from error
