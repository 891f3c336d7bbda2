"""`warpbook lab`: JupyterLab on the first lesson, in the reader's copy of the workbook."""

import argparse
import sys
from pathlib import Path

from warpbook import copies
from warpbook.commands.handout import update
from warpbook.paths import CHECKOUT, WORKBOOK

FIRST_LESSON = "notebooks/00_start.ipynb"
DEFAULT_FOLDER = Path("workbook")
_SETTINGS = (
    f"--LabApp.extra_labextensions_path={Path(__file__).with_name('labextensions')}",
    "--FileContentsManager.pre_save_hook=warpbook.views.stills.before_saving",
)
# Named here only so that the value in `--port 9999` is not taken for DIR.
_JUPYTER_OPTIONS = ("port", "ip", "browser")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    where = (
        f"the copy, which is made or brought up to date (./{DEFAULT_FOLDER}, or in the checkout)"
    )
    add("folder", nargs="?", type=Path, metavar="DIR", help=where)
    add("--no-solutions", action="store_true", help="a student's copy, with hints but no solutions")
    add("--exercises", type=Path, metavar="DIR", help="a folder of your own exercises, to add")
    add("--copy-only", action="store_true", help="make the copy, and do not start JupyterLab")
    for option in _JUPYTER_OPTIONS:
        add(f"--{option}", help="as for JupyterLab")
    parser.epilog = "Any other --option or --option=value goes to JupyterLab."
    parser.allow_abbrev = False
    parser.set_defaults(others=[])


def run(args: argparse.Namespace) -> int:
    folder = (args.folder or _default_folder(args)).expanduser().resolve()
    course = args.exercises and args.exercises.expanduser().resolve()
    if folder != WORKBOOK or args.no_solutions or course:
        print(*update(folder, not args.no_solutions, course), sep="\n", flush=True)
    if args.copy_only:
        return 0

    from jupyterlab.labapp import main

    named = [f"--{name}={getattr(args, name)}" for name in _JUPYTER_OPTIONS if getattr(args, name)]
    start = [f"--ServerApp.root_dir={folder}", f"--LabApp.default_url=/lab/tree/{FIRST_LESSON}"]
    # Its extensions read these too.
    sys.argv = ["jupyter-lab", *start, *_SETTINGS, *named, *args.others]
    main()  # type: ignore[no-untyped-call]
    return 0


def _default_folder(args: argparse.Namespace) -> Path:
    if args.no_solutions or args.copy_only:
        return DEFAULT_FOLDER
    if copy := copies.current():
        return copy.folder
    return CHECKOUT / DEFAULT_FOLDER if CHECKOUT else DEFAULT_FOLDER
