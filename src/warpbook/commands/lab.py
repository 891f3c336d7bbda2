"""`warpbook lab`: JupyterLab on the first lesson, in the checkout or in a copy of the workbook."""

import argparse
import json
import sys
from pathlib import Path

from warpbook.paths import CHECKOUT, KERNELS, NOTEBOOKS, WORKBOOK

FIRST_LESSON = "notebooks/00_start.ipynb"
DEFAULT_FOLDER = Path("workbook")
_REVEAL = "lessons.reveal("
# Named here only so that the value in `--port 9999` is not taken for DIR.
_JUPYTER_OPTIONS = ("port", "ip", "browser")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    where = f"where the workbook is copied to (in a checkout nowhere, else ./{DEFAULT_FOLDER})"
    add("folder", nargs="?", type=Path, metavar="DIR", help=where)
    add("--no-solutions", action="store_true", help="a student's copy, with no hints or solutions")
    add("--copy-only", action="store_true", help="make the copy, and do not start JupyterLab")
    for option in _JUPYTER_OPTIONS:
        add(f"--{option}", help="as for JupyterLab")
    parser.epilog = "Any other --option or --option=value goes to JupyterLab."
    parser.allow_abbrev = False
    parser.set_defaults(others=[])


def run(args: argparse.Namespace) -> int:
    in_place = CHECKOUT and not (args.folder or args.no_solutions or args.copy_only)
    folder = WORKBOOK if in_place else (args.folder or DEFAULT_FOLDER).expanduser().resolve()
    if not in_place:
        added = copy_workbook(folder, solutions=not args.no_solutions)
        print(f"The workbook is in {folder}. Files added: {added}. None was overwritten.")
    if args.copy_only:
        return 0

    from jupyterlab.labapp import main

    named = [f"--{name}={getattr(args, name)}" for name in _JUPYTER_OPTIONS if getattr(args, name)]
    start = [f"--ServerApp.root_dir={folder}", f"--LabApp.default_url=/lab/tree/{FIRST_LESSON}"]
    sys.argv = ["jupyter-lab", *start, *named, *args.others]  # its extensions read this too
    main()  # type: ignore[no-untyped-call]
    return 0


def copy_workbook(folder: Path, solutions: bool = True) -> int:
    """Add the notebooks and kernels that `folder` lacks, and say how many files that was."""
    if not solutions and (folder / "notebooks" / "solutions").exists():
        raise ValueError(f"{folder} already has the solutions. Name a new folder for this copy.")
    if any(folder.is_relative_to(source) for source in (NOTEBOOKS, KERNELS)):
        raise ValueError(f"{folder} is inside what would be copied. Name a folder elsewhere.")
    added = 0
    for source in sorted([*NOTEBOOKS.rglob("*"), *KERNELS.rglob("*")]):
        relative = source.relative_to(WORKBOOK)
        target = folder / relative
        hidden = any(part.startswith(".") for part in relative.parts)
        withheld = not solutions and "solutions" in relative.parts
        if source.is_dir() or hidden or withheld or target.exists():
            continue
        content = source.read_bytes()  # and not its permissions: an install may be read-only
        if source.suffix == ".ipynb" and not solutions:
            content = _without_solutions(content)
        target.parent.mkdir(parents=True, exist_ok=True)
        target.write_bytes(content)
        added += 1
    return added


def _without_solutions(content: bytes) -> bytes:
    notebook = json.loads(content)
    notebook["cells"] = [
        cell
        for cell in notebook["cells"]
        if cell["cell_type"] != "code" or _REVEAL not in "".join(cell["source"])
    ]
    return f"{json.dumps(notebook, indent=1, ensure_ascii=False)}\n".encode()
