"""Make a copy of the workbook, or bring one up to date. Nothing that was edited is replaced."""

import json
import os
from collections import Counter
from pathlib import Path, PurePosixPath

from nbformat import v4, writes

from warpbook import copies
from warpbook.files import decode, replace_file
from warpbook.lessons import answers, course, exercises
from warpbook.lessons.checker import vet
from warpbook.lessons.exercise import Exercise
from warpbook.paths import CHECKOUT, WORKBOOK

_CONTENTS = ("README.md", "docs/*.md", "figures/*", "kernels/**/*", "notebooks/**/*")
_SOLUTION = "<details><summary>Solution"


def update(folder: Path, solutions: bool = True, own: Path | None = None) -> list[str]:
    """Returns what to tell the reader. `own` is a teacher's folder of exercises."""
    if not solutions and (folder / "notebooks" / "solutions").exists():
        raise ValueError(f"{folder} already has the solutions. Name a new folder for this copy.")
    sources = [WORKBOOK / pattern.partition("/")[0] for pattern in _CONTENTS]
    if folder == WORKBOOK or any(map(folder.is_relative_to, sources)):
        raise ValueError(f"{folder} is inside what would be copied. Name a folder elsewhere.")
    if own and own.is_relative_to(folder):
        raise ValueError(f"{own} is inside the copy, so students would get its private files.")
    copy = copies.copy_at(folder) or copies.Copy(folder, solutions, {})
    copy.solutions &= solutions  # a student's copy stays one
    files = _workbook(copy.solutions) | (_course(own, folder) if own else {})

    done: Counter[str] = Counter()
    notes = []
    try:
        for name, content in files.items():
            done[(action := _bring(copy, name, content))] += 1
            if action == "kept" and copy.is_behind(name, content):
                notes += _offer(copy, name, content)
        for name in _edited_in_the_checkout():
            copy.given.pop(name, None)
    finally:
        copy.save()
    counts = f"Files added: {done['added']}. Brought up to date: {done['renewed']}."
    return [f"The workbook is in {folder}. {counts} Nothing of yours was overwritten.", *notes]


def _bring(copy: copies.Copy, name: str, content: bytes) -> str:
    target, latest = copy.folder / name, copies.fingerprint(content)
    if not target.exists():
        action = "added"
    elif target.is_file() and copies.fingerprint(target.read_bytes()) == latest:
        action = "current"
    elif target.is_dir() or copy.is_edited(name):
        return "kept"
    else:
        action = "renewed"
    if action != "current":
        replace_file(target, content)  # and not its permissions: an install may be read-only
    copy.given[name] = latest
    return action


def _offer(copy: copies.Copy, name: str, content: bytes) -> list[str]:
    """The new version of an edited file goes beside it, until the reader deletes it there."""
    path, latest = PurePosixPath(name), copies.fingerprint(content)
    if path.parent.name == "exercises":
        copy.given[name] = latest
        advice = f'lessons.reset("{path.stem}") gives the new one.'
        return [f"Out of date: {name} began as an older starter. {advice}"]
    beside = str(path.with_suffix(f".new{path.suffix}"))
    if copy.given.get(beside) == latest and not (copy.folder / beside).exists():
        copy.given[name] = latest
        return []
    if _bring(copy, beside, content) == "kept":
        return [f"Out of date: {name} and {beside}. Rename the second to get the new version."]
    return [f"Out of date: {name}, which you changed. The new version is {beside}."]


def _edited_in_the_checkout() -> list[str]:
    """Work that a reader did in the checkout comes along, and must stay theirs in the copy."""
    if CHECKOUT is None:
        return []
    listed = answers.git("diff", "-z", "--name-only", "--relative", "HEAD", "notebooks")
    return os.fsdecode(listed or b"").split("\0")


def _workbook(solutions: bool) -> dict[str, bytes]:
    files = {}
    for source in sorted(file for pattern in _CONTENTS for file in WORKBOOK.glob(pattern)):
        name = source.relative_to(WORKBOOK)
        hidden = any(part.startswith((".", "__")) for part in name.parts)
        generated = source.suffix == ".cu" and source.with_suffix(".py").exists()
        if source.is_file() and not (hidden or generated):
            if solutions:
                files[name.as_posix()] = source.read_bytes()
            elif "solutions" not in name.parts:
                files[name.as_posix()] = _without_solutions(source)
    return files


def _without_solutions(file: Path) -> bytes:
    """A notebook's saved outputs hold them, each after its hints."""
    if file.suffix != ".ipynb":
        return file.read_bytes()
    try:
        notebook = json.loads(decode(file.read_bytes()))
        outputs = [output for cell in notebook["cells"] for output in cell.get("outputs", ())]
    except (ValueError, KeyError, TypeError) as error:
        raise ValueError(f"{file} cannot be read as a notebook") from error
    for data in (output.get("data", {}) for output in outputs):
        hints, solution, _ = "".join(data.get("text/markdown", "")).partition(_SOLUTION)
        if solution:
            data["text/markdown"] = hints.rstrip()
            data["text/plain"] = "".join(data.get("text/plain", "")).replace(" and a solution", "")
    return f"{json.dumps(notebook, indent=1, ensure_ascii=False)}\n".encode()


def _course(own: Path, folder: Path) -> dict[str, bytes]:
    """Only what is named here is handed out, so nothing else in the teacher's folder can leak."""
    declared, home = course.load(own), f"{course.IN_A_COPY}/{own.name}"
    earlier = [each for each in course.handed_out(folder) if each.starters != folder / home]
    course.refuse_twins([*exercises.everything(), *earlier, *declared])
    files = {f"{home}/{course.DECLARATIONS}": (own / course.DECLARATIONS).read_bytes()}
    for exercise in declared:
        vet(exercise)
        for place in (home, "notebooks/exercises"):
            files[f"{place}/{exercise.file_name}"] = exercise.starter.read_bytes()
    notebooks = {file.name: _without_solutions(file) for file in sorted(own.glob("*.ipynb"))}
    for name, content in (notebooks or {f"{own.name}.ipynb": _sheet(own.name, declared)}).items():
        if (WORKBOOK / "notebooks" / name).exists():
            raise ValueError(f"The workbook has a notebook {name} too. Rename yours.")
        files[f"notebooks/{name}"] = content
    return files


def _sheet(title: str, declared: list[Exercise]) -> bytes:
    """A notebook for exercises that come without one."""
    set_up = "from warpbook import lessons\n\n%load_ext warpbook.lessons"
    cells = [v4.new_markdown_cell(f"# {title}"), v4.new_code_cell(set_up)]
    for name in (exercise.name for exercise in declared):
        cells.append(v4.new_markdown_cell(f"## `{name}`"))
        cells += [v4.new_code_cell(f'lessons.{call}("{name}")') for call in ("check", "reveal")]
    for number, cell in enumerate(cells):
        cell.id = f"cell-{number}"  # random ones would make each hand-out a new version
    kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
    return writes(v4.new_notebook(cells=cells, metadata={"kernelspec": kernel})).encode()
