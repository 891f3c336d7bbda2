"""Show a kernel's text from its file.

It goes out as Markdown, which JupyterLab, Colab and code hosts each colour to suit their theme.
"""

import os
import re
import textwrap
from dataclasses import dataclass
from pathlib import Path

from warpbook.copies import in_use
from warpbook.files import decode
from warpbook.paths import KERNELS

COMMENT_OR_STRING = re.compile(r'//[^\n]*|/\*.*?\*/|"(?:\\.|[^"\\\n])*"', re.DOTALL)


@dataclass(frozen=True, repr=False)
class Markdown:
    """Shows itself as a cell's value. `plain` stands in for it outside a notebook."""

    markdown: str
    plain: str

    def _repr_markdown_(self) -> str:
        return self.markdown

    def __repr__(self) -> str:
        return self.plain


def fenced(text: str, language: str = "c++") -> str:
    """A block of code that nothing in `text` can end."""
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}{language}\n{text.rstrip()}\n{fence}"


def folded(summary: str, markdown: str) -> str:
    return f"<details><summary>{summary}</summary>\n\n{markdown}\n\n</details>"


def show(
    file: str | os.PathLike[str],
    function: str | None = None,
    *,
    first: str | None = None,
    last: str | None = None,
) -> Markdown:
    """A file under kernels/, or any other: all of it, or one function or struct with its comment.

    `first` and `last` crop that to the lines from the one that holds `first` to the next that
    holds `last`.
    """
    path = KERNELS / file if in_use(KERNELS / file).is_file() else Path(file)
    text = decode(in_use(path).read_bytes())
    lines = text.splitlines()
    start, stop = _definition(text, function, path.name) if function else (0, len(lines))

    def place(piece: str) -> int:
        for number in range(start, stop):
            if piece in lines[number]:
                return number
        raise ValueError(f"No line from {start + 1} to {stop} of {path.name} holds {piece!r}")

    start = place(first) if first else start
    stop = place(last) + 1 if last else stop
    ours = path.is_relative_to(KERNELS)
    name = path.relative_to(KERNELS.parent).as_posix() if ours else path.name
    part = "" if stop - start == len(lines) else f", lines {start + 1} to {stop}"
    code = textwrap.dedent("\n".join(lines[start:stop]))
    numbered = enumerate(code.split("\n"), start + 1)
    listing = "\n".join(f"{number:{len(str(stop))}}  {line}".rstrip() for number, line in numbered)
    return Markdown(f"`{name}`{part}\n\n{fenced(listing)}", code)


def _definition(text: str, name: str, file: str) -> tuple[int, int]:
    """The range of lines that define `name`, with the comment and template line above them."""
    code = COMMENT_OR_STRING.sub(lambda found: re.sub(".", " ", found[0]), text)
    word = re.escape(name)
    parameters = r"\((?:[^(){};]|\((?:[^(){};]|\([^(){};]*\))*\))*\)"
    opening = re.search(rf"\b{word}\s*{parameters}[\w\s]*\{{|\bstruct\s+{word}\b[^;{{]*\{{", code)
    if opening is None:
        raise ValueError(f"{file} defines no function or struct {name!r}")
    depth, end = 0, len(code)
    for brace in re.compile("[{}]").finditer(code, opening.end() - 1):
        depth += 1 if brace[0] == "{" else -1
        if depth == 0:
            end = brace.start()
            break
    lines, code_lines = text.splitlines(), code.splitlines()
    start = code.count("\n", 0, opening.start())
    while start and lines[start - 1].strip() and not re.search(r"[;{}]\s*$", code_lines[start - 1]):
        start -= 1
    return start, code.count("\n", 0, end) + 1
