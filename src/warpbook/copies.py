"""A reader's copy of the workbook, and which of its files the reader has edited.

The package's kernels and launchers belong together. So a copy's kernel is used only once it is
edited, and one that is merely old never meets a newer launcher.
"""

import functools
import hashlib
import json
from dataclasses import dataclass
from pathlib import Path

from warpbook.files import decode, replace_file
from warpbook.paths import KERNELS, WORKBOOK

MANIFEST = ".warpbook.json"
_announced: set[Path] = set()


def fingerprint(content: bytes) -> str:
    return hashlib.sha256(content.replace(b"\r\n", b"\n")).hexdigest()[:16]


@functools.cache
def first_release() -> dict[str, list[str]]:
    """The first release wrote no manifest. These are the fingerprints of what it copied."""
    return json.loads(Path(__file__).with_name("first_release.json").read_bytes())


@dataclass
class Copy:
    """Files go by their paths from `folder`, such as "kernels/matmul/1_naive.cu"."""

    folder: Path
    solutions: bool
    given: dict[str, str]  # each file's fingerprint when it was copied

    def save(self) -> None:
        manifest = {"solutions": self.solutions, "given": self.given}
        replace_file(self.folder / MANIFEST, json.dumps(manifest, indent=1).encode())

    def began_as(self, name: str) -> list[str]:
        return [self.given[name]] if name in self.given else first_release().get(name, [])

    def is_edited(self, name: str) -> bool:
        """True also of a file that the reader has added."""
        if not (self.folder / name).is_file():
            return False
        now, ours = fingerprint((self.folder / name).read_bytes()), WORKBOOK / name
        if now in self.began_as(name) or now in first_release().get(name, []):
            return False
        return not (ours.is_file() and now == fingerprint(ours.read_bytes()))

    def is_behind(self, name: str, latest: bytes) -> bool:
        """Whether this file began as another version than the latest."""
        return bool(self.began_as(name)) and fingerprint(latest) not in self.began_as(name)


def copy_at(folder: Path) -> Copy | None:
    manifest = folder / MANIFEST
    if manifest.is_file():
        try:
            content = json.loads(decode(manifest.read_bytes()))
            return Copy(folder, bool(content["solutions"]), dict(content["given"]))
        except (ValueError, KeyError, TypeError) as error:
            advice = "Delete it, and run `warpbook lab` on its folder."
            raise ValueError(f"{manifest} is damaged. {advice}") from error
    is_workbook = (folder / "notebooks" / "exercises").is_dir() and (folder / "kernels").is_dir()
    if is_workbook and folder != WORKBOOK and not (folder / "src" / "warpbook").is_dir():
        return Copy(folder, (folder / "notebooks" / "solutions").is_dir(), {})
    return None


def current() -> Copy | None:
    """The copy that the working folder is in."""
    here = Path.cwd()
    return next(filter(None, map(copy_at, (here, *here.parents))), None)


def in_use(path: Path) -> Path:
    """The file to read for `path`. For one under KERNELS, that may be the reader's, as it says."""
    if not path.is_relative_to(KERNELS) or not (copy := current()):
        return path
    name = path.relative_to(WORKBOOK).as_posix()
    theirs = copy.folder / name
    if not copy.is_edited(name):
        return theirs if theirs.is_file() and not path.exists() else path
    if theirs not in _announced:
        _announced.add(theirs)
        behind = path.is_file() and copy.is_behind(name, path.read_bytes())
        warning = " It began as an older version: `warpbook lab` puts the new one beside it."
        print(f"Using your edited {name}.{warning * behind}")
    return theirs


def announce_again() -> None:
    _announced.clear()
