"""Read a .cu file and every header that it includes.

The compiler is given these texts and never opens the files itself, so the cache key covers
exactly what was compiled, even if a header is saved in between.
"""

import os
import re
from dataclasses import dataclass, field, replace
from pathlib import Path

from warpbook.errors import CompileError
from warpbook.files import decode
from warpbook.paths import KERNELS

_INCLUDE = re.compile(r'^([ \t]*#[ \t]*include[ \t]*)"([^"\n]+)"', re.MULTILINE)


@dataclass
class Sources:
    """A translation unit. Files go by short names, which hold no machine's paths."""

    main: str
    written: dict[str, str] = field(default_factory=dict)  # each file as its author wrote it
    resolved: dict[str, str] = field(default_factory=dict)  # with short names in its #includes
    paths: dict[str, Path] = field(default_factory=dict)

    def wrapped(self, before: str, after: str = "") -> "Sources":
        """With more text around the main file, whose lines keep their numbers."""
        text = f"{before}\n#line 1\n{self.resolved[self.main]}\n\n{after}\n"
        return replace(self, resolved={**self.resolved, self.main: text})

    def looks_outside(self) -> bool:
        """Whether it includes a file that it does not hold. Our own kernels never do."""
        return any(re.search(r'#\s*include\b\s*[^\s"]', text) for text in self.resolved.values())


def read_file(path: str | os.PathLike[str]) -> Sources:
    if isinstance(path, str) and "\n" in path:
        raise ValueError("path holds source text; it must be the path of a .cu file")
    path = Path(path).expanduser().resolve()
    if not path.is_file():
        raise FileNotFoundError(f"There is no kernel file at {path}")
    sources = Sources(_short_name(path, path.parent))
    _add_file(sources, path, path.parent)
    return sources


def from_text(text: str, name: str) -> Sources:
    """Source that is in no file. Its includes are looked for in the working folder."""
    sources = Sources(name)
    _add(sources, name, text, Path.cwd(), Path.cwd())
    return sources


def _short_name(path: Path, home: Path) -> str:
    if path.is_relative_to(KERNELS):
        return path.relative_to(KERNELS).as_posix()
    try:
        return Path(os.path.relpath(path, home)).as_posix().replace("../", "up/")
    except ValueError:  # on another Windows drive
        return "/".join(path.parts[1:])


def _add_file(sources: Sources, path: Path, home: Path) -> str:
    name = _short_name(path, home)
    while sources.paths.get(name, path) != path:  # the user's file and ours share a name
        name = f"other/{name}"
    if name not in sources.paths:
        sources.paths[name] = path
        if "\0" in (text := decode(path.read_bytes())):
            raise CompileError(f"{name} is not a text file. Save it as plain text.", str(path))
        _add(sources, name, text, path.parent, home)
    return name


def _add(sources: Sources, name: str, text: str, folder: Path, home: Path) -> None:
    def resolve(include: re.Match[str]) -> str:
        for candidate in (folder / include[2], KERNELS / include[2]):
            if candidate.is_file():
                return f'{include[1]}"{_add_file(sources, candidate.resolve(), home)}"'
        return f"{include[1]}<{include[2]}>"  # so that no compiler tries the working folder

    sources.written[name] = text
    sources.resolved[name] = _INCLUDE.sub(resolve, text)
