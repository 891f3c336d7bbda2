"""List the files of a folder or a zip. Zips are read in memory, and nothing is ever unpacked."""

import contextlib
import functools
import io
import os
import re
import unicodedata
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import IO

MB = 10**6
EXPORT_LIMITS = (2000 * MB, 200_000)  # bytes once unpacked, and files
STUDENT_LIMITS = (200 * MB, 20_000)  # for all the zips of one student together
MAX_DEPTH = 3  # of zips within zips, in one student's work
_LITTER = re.compile(r"\.(?!\.$).*|__MACOSX|__pycache__|Thumbs\.db|desktop\.ini")
_UTF8_NAME = 0x800


class Unreadable(ValueError):
    """The message reads on from the file's name."""


@dataclass(frozen=True)
class File:
    parts: tuple[str, ...]
    open: Callable[[], IO[bytes]]

    def __str__(self) -> str:
        return "/".join(self.parts)

    @property
    def is_zip(self) -> bool:
        return self.parts[-1].lower().endswith(".zip")

    def inside(self) -> "File":
        """As seen from within its first folder."""
        return replace(self, parts=self.parts[1:])

    def read(self, limit: int) -> bytes:
        try:
            with self.open() as stream:
                content = stream.read(limit + 1)
        except (OSError, EOFError, RuntimeError, zipfile.BadZipFile, zlib.error) as error:
            raise Unreadable(f"cannot be read ({error})") from error
        if len(content) > limit:
            raise Unreadable(f"is past the limit of {limit // MB} MB")
        return content


class Allowance:
    """What zips may still unpack to. Each is charged by its contents list, before it is read."""

    def __init__(self, limits: tuple[int, int]) -> None:
        self.limits = self.left = limits

    def charge(self, members: list[zipfile.ZipInfo]) -> None:
        left = self.left[0] - sum(each.file_size for each in members), self.left[1] - len(members)
        if min(left) < 0:
            size, count = self.limits
            raise Unreadable(f"unpacks past the limit of {size // MB:,} MB or {count:,} files")
        self.left = left


def in_folder(folder: Path, within: tuple[str, ...] = ()) -> Iterator[File]:
    """A link among a student's files could lead to anyone's answer, so it is not followed."""
    try:
        paths = sorted(path for path in folder.iterdir() if not _LITTER.fullmatch(path.name))
    except OSError as error:
        yield File((*within, ""), _refusal(f"cannot be read ({error.strerror})"))
        return
    if within and not paths:
        yield File((*within, ""), io.BytesIO)  # an empty folder is still a student's
    for path in paths:
        parts = (*within, _text(os.fsencode(path.name).decode(errors="replace")))
        if path.is_dir() and not (within and path.is_symlink()):
            yield from in_folder(path, parts)
        elif path.is_symlink() or not path.is_file():
            yield File(parts, _refusal("is a link, and not a file"))
        else:
            yield File(parts, functools.partial(_open, path))


def in_zip(stream: IO[bytes], allowance: Allowance, within: tuple[str, ...] = ()) -> list[File]:
    try:
        archive = zipfile.ZipFile(stream)
    except (zipfile.BadZipFile, NotImplementedError, ValueError) as error:
        raise Unreadable("is damaged, or is no zip") from error
    allowance.charge(archive.infolist())
    names = {member: _parts(member) for member in archive.infolist()}
    folders = {parts[:end] for parts in names.values() if parts[-1] for end in range(len(parts))}
    return [
        File((*within, *parts), functools.partial(_open_member, archive, member))
        for member, parts in sorted(names.items(), key=lambda item: item[1])
        if (parts[-1] or parts[:-1] not in folders) and not any(map(_LITTER.fullmatch, parts))
    ]


def with_zips_opened(files: Iterable[File], allowance: Allowance, depth: int = 0) -> Iterator[File]:
    """A zip counts as a folder. One that cannot be opened stays, as a file that says why."""
    for file in files:
        if not file.is_zip:
            yield file
            continue
        try:
            if depth == MAX_DEPTH:
                raise Unreadable(f"is past the limit of {MAX_DEPTH} zips within one another")
            members = in_zip(io.BytesIO(file.read(STUDENT_LIMITS[0])), allowance, file.parts)
        except Unreadable as error:
            yield replace(file, open=_refusal(str(error)))
        else:
            inner = (each for each in members if each.parts[-1])
            yield from with_zips_opened(inner, allowance, depth + 1)


def _parts(member: zipfile.ZipInfo) -> tuple[str, ...]:
    """A folder's last part is empty. macOS writes UTF-8 unmarked, and Windows may write a \\."""
    name = member.filename
    if not member.flag_bits & _UTF8_NAME:
        with contextlib.suppress(UnicodeError):
            name = name.encode("cp437").decode()
    *folders, last = re.split(r"[/\\]", _text(name))
    return (*(each for each in folders if each not in ("", ".")), last)


def _text(name: str) -> str:
    return re.sub(r"[\x00-\x1f\x7f]", "?", unicodedata.normalize("NFC", name))


def _open(path: Path) -> IO[bytes]:
    return path.open("rb")


def _open_member(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> IO[bytes]:
    if member.flag_bits & 1:
        raise Unreadable("needs a password")
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise Unreadable("is not compressed in the usual way")  # the others unpack without bound
    return archive.open(member)


def _refusal(why: str) -> Callable[[], IO[bytes]]:
    def refuse() -> IO[bytes]:
        raise Unreadable(why)

    return refuse
