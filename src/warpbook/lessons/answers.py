"""The forms that an answer takes: a file, a cell, or the text that a reader's generator wrote."""

import copy
import json
import re
import shlex
import subprocess
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from warpbook.errors import CompileError
from warpbook.files import decode
from warpbook.lessons.course import explain
from warpbook.lessons.exercise import Exercise
from warpbook.paths import CHECKOUT
from warpbook.runtime import sources

_CHECK = re.compile(r"\s*%%cuda[ \t]+--check[ \t]+(\S+)[ \t]*\n(.*)", re.DOTALL)
_WRITEFILE = re.compile(r"\s*%%(?:write)?file[ \t]+([^\n]+)\n(.*)", re.DOTALL)
_GENERATED = re.compile(r"// What `generate` wrote for (\w+)\.")


class InNotebook(NamedTuple):
    name: str  # of the exercise, or of the file that the cell writes
    text: str  # as it is compiled


def cell_source(body: str) -> sources.Sources:
    """An empty line stands for the magic's own, so that errors count lines as the cell does."""
    return sources.from_text(f"\n{body}", "cell.cu")


def in_notebook(content: bytes) -> list[InNotebook]:
    """Its `%%cuda --check` and `%%writefile` cells, and what its generators wrote. None is run."""
    try:
        cells = [
            cell for cell in json.loads(decode(content))["cells"] if cell["cell_type"] == "code"
        ]
        return list(_in_cells(cells))
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
        raise ValueError("cannot be read as a notebook") from error


def _in_cells(cells: list[Any]) -> Iterator[InNotebook]:
    written: dict[str, str] = {}
    for cell in cells:
        text = re.sub(r"\r\n?", "\n", "".join(cell["source"]))
        text += "" if text.endswith("\n") else "\n"  # as IPython does
        if found := _CHECK.match(text):
            yield InNotebook(found[1], f"\n{found[2]}")
        elif found := _WRITEFILE.match(text):
            words = [word.strip("\"'") for word in shlex.split(found[1], posix=False)]
            name = " ".join(word for word in words if word not in ("-a", "--append"))
            before = written.get(name, "") if {"-a", "--append"} & set(words) else ""
            written[name] = before + found[2]
            yield InNotebook(name, written[name])
        for output in cell.get("outputs", ()):
            shown = "".join(output.get("data", {}).get("text/plain", ""))
            if found := _GENERATED.match(shown):
                yield InNotebook(found[1], shown)


def starter(exercise: Exercise) -> bytes:
    """Notebooks that are opened in the checkout itself edit its starters, so there git is asked."""
    if CHECKOUT and exercise.starter.is_relative_to(CHECKOUT / "notebooks"):
        path = exercise.starter.relative_to(CHECKOUT).as_posix()
        if (committed := git("show", f"HEAD:./{path}")) is not None:
            return committed
    return exercise.starter.read_bytes()


def git(*words: str) -> bytes | None:
    """What git prints in the checkout, or None if it cannot answer."""
    try:
        return subprocess.run(["git", *words], cwd=CHECKOUT, capture_output=True, check=True).stdout
    except (OSError, subprocess.CalledProcessError):
        return None


def starter_cell(exercise: Exercise) -> str:
    text = decode(starter(exercise))
    if exercise.starter.suffix == ".py":
        return f'{text}\n\nlessons.check("{exercise.name}", generate)'
    return f"%%cuda --check {exercise.name}\n{text}"


def read(exercise: Exercise, path: Path) -> sources.Sources:
    """The CUDA of an answer's file. One in Python is run, so grading never comes here."""
    if path.suffix != ".py":
        return sources.read_file(path)
    names: dict[str, Any] = {"__name__": path.stem}
    try:
        exec(compile(decode(path.read_bytes()), path.name, "exec"), names)
    except Exception as error:
        raise CompileError(explain(error, path.name)) from error
    if not callable(names.get("generate")):
        raise CompileError(f"{path.name} defines no function `generate`.")
    return generated(exercise, names["generate"])


def generated(exercise: Exercise, generate: Callable[[Any], str]) -> sources.Sources:
    """One file with the text for each of the exercise's values, of which CASE picks one."""
    parts = [f"// What `generate` wrote for {exercise.name}."]
    for case, value in enumerate(exercise.generated_from):
        try:
            text = generate(copy.deepcopy(value))
        except Exception as error:
            code = getattr(generate, "__code__", None)
            raise CompileError(explain(error, code.co_filename if code else "generate")) from error
        if not isinstance(text, str):
            raise CompileError(f"`generate` returned {type(text).__name__}, and not text.")
        parts += ["", f"#if CASE == {case}", *text.strip("\n").splitlines(), "#endif"]
    return sources.from_text("\n".join([*parts, ""]), f"{exercise.name}.cu")
