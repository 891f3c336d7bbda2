"""Read a .cu file and every header that it includes.

The compiler is given these texts and never opens the files itself, so the cache key covers
exactly what was compiled, even if a header is saved in between.
"""

import os
import re
from dataclasses import dataclass, field, replace
from pathlib import Path

from warpbook.copies import in_use
from warpbook.errors import CompileError
from warpbook.files import decode
from warpbook.paths import KERNELS
from warpbook.runtime import headers

_INCLUDE = re.compile(r'^([ \t]*#[ \t]*include[ \t]*)(?:"([^"\n]+)"|<([^>\n]+)>)', re.MULTILINE)
# Every spelling of a directive that opens a file, as far as the start of its word.
_OPENS_A_FILE = re.compile(
    r"(?=((?:#|%:|\?\?=)(?>/\*.*?\*/|[^\w\n])*+)(?:include|include_next|import|embed)\b)", re.DOTALL
)
_CONFINED = "error An answer may include only CUDA's headers and those in kernels/, by name: #"


@dataclass
class Sources:
    """A translation unit. Files go by short names, which hold no machine's paths."""

    main: str
    written: dict[str, str] = field(default_factory=dict)  # each file as its author wrote it
    resolved: dict[str, str] = field(default_factory=dict)  # with short names in its #includes
    paths: dict[str, Path] = field(default_factory=dict)
    confined: bool = False  # it may include only CUDA's headers and the workbook's

    def path_of(self, name: str) -> str:
        return str(self.paths.get(name, name))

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
    if not in_use(path).is_file():
        raise FileNotFoundError(f"There is no kernel file at {path}")
    sources = Sources(_short_name(path, path.parent))
    _add_file(sources, path, path.parent)
    return sources


def from_text(text: str, name: str, confined: bool = False) -> Sources:
    """Source that is in no file. Its includes are looked for in the working folder.

    Confined, it can include only standard headers, CUDA's, and the package's own under kernels/.
    """
    sources = Sources(name, confined=confined)
    home = KERNELS if confined else Path.cwd()
    _add(sources, name, _confine(text) if confined else text, home, home)
    sources.written[name] = text
    return sources


def _confine(text: str) -> str:
    """Any other include becomes an #error, which does no harm in a comment or under an #if 0."""
    text = re.sub(r"\r\n?", "\n", text)
    splice = r"(?:\\|\?\?/)[^\S\n]*\n"  # it could cut a directive's word in two
    text = re.sub(
        rf"(?m)^(?:.*{splice})+.*",
        lambda lines: re.sub(splice, "", lines[0]) + "\n" * lines[0].count("\n"),
        text,
    )
    # A copy of the workbook reaches the headers as ../../kernels/NAME.
    text = re.sub(r'(#\s*include\s*["<])(?:\.\./)*kernels/', r"\1", text)
    for found in reversed(list(_OPENS_A_FILE.finditer(text))):
        plain = _INCLUDE.match(text, text.rfind("\n", 0, found.start()) + 1)
        if not (plain and found.end(1) < plain.end(1) and _is_allowed(plain[2] or plain[3])):
            text = text[: found.end(1)] + _CONFINED + text[found.end(1) :]
    return text


def _is_allowed(name: str) -> bool:
    is_ours = re.fullmatch(r"(\w+/)+\w+\.cuh", name) and (KERNELS / name).is_file()
    return bool(is_ours) or headers.is_systems(name)


def _short_name(path: Path, home: Path) -> str:
    if path.is_relative_to(KERNELS):
        return path.relative_to(KERNELS).as_posix()
    try:
        return Path(os.path.relpath(path, home)).as_posix().replace("../", "up/")
    except ValueError:  # on another Windows drive
        return "/".join(path.parts[1:])


def _add_file(sources: Sources, path: Path, home: Path) -> str:
    name = _short_name(path, home)
    file = path if sources.confined else in_use(path)
    # The user's file may share its name with one of ours, or of CUDA's.
    while sources.paths.get(name, file) != file or (sources.paths and headers.would_hide(name)):
        name = f"other/{name}"
    if name not in sources.paths:
        sources.paths[name] = file
        if "\0" in (text := decode(file.read_bytes())):
            raise CompileError(f"{name} is not a text file. Save it as plain text.", str(file))
        _add(sources, name, text, path.parent, home)
    return name


def _add(sources: Sources, name: str, text: str, folder: Path, home: Path) -> None:
    def resolve(include: re.Match[str]) -> str:
        wanted = include[2] or include[3]
        places = () if include[3] and headers.is_systems(wanted) else (folder, KERNELS, home)
        for path in ((place / wanted).resolve() for place in places):
            if (path if sources.confined else in_use(path)).is_file():
                return f'{include[1]}"{_add_file(sources, path, home)}"'
        return f"{include[1]}<{wanted}>"  # so that no compiler tries the working folder

    sources.written[name] = text
    sources.resolved[name] = _INCLUDE.sub(resolve, text)
