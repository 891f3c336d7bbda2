"""`warpbook reproduce`: run the figures notebook, and hand over what it made.

The notebook writes into a folder of its own inside --out. Only when every cell has passed do its
files move into place, so a failure or an interruption leaves earlier results as they were.
"""

import shutil
import sys
import uuid
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import TYPE_CHECKING

from warpbook import paths

if TYPE_CHECKING:
    from warpbook.bench.runs import Run

NOTEBOOK = paths.NOTEBOOKS / "11_paper_figures.ipynb"


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--out",
        type=Path,
        default=Path("results"),
        metavar="DIR",
        help="receives figures/, runs/, the executed notebook and report.html (default: results)",
    )
    parser.add_argument(
        "--quick", action="store_true", help="measure N=32 only, which fits a 4 GB card"
    )
    parser.add_argument(
        "--run",
        action="append",
        default=[],
        metavar="DIR",
        help="measure nothing, and draw this run folder or CSV file of the original benchmark; "
        "repeat it to compare runs",
    )
    parser.add_argument(
        "--publish",
        action="store_true",
        help="also update the checkout: data/runs/, figures/, the notebook and the docs' tables",
    )


def run(args: Namespace) -> int:
    # These take a second to import, which --help should not wait for.
    from warpbook.bench.runs import default_run, load_run
    from warpbook.commands import publish
    from warpbook.runtime.devices import on_gpu

    # Whatever can be refused is refused now, before minutes of work.
    runs = [load_run(path) for path in args.run]
    if not runs and not on_gpu():
        runs = [default_run()]
    out = args.out.expanduser().resolve()
    _refuse_bad_out(out)
    if args.publish:
        publish.refuse_unpublishable(runs, args.quick)
    if args.quick and runs:
        print("--quick changes nothing here, because nothing is measured.")

    print(f"Running {NOTEBOOK.name}.", flush=True)
    from warpbook.commands.notebook import NotebookFailed, execute

    stage = out / f"unfinished-{uuid.uuid4().hex[:8]}"
    try:
        stage.mkdir(parents=True)
    except OSError as error:
        raise OSError(f"{out} cannot be written ({error.strerror}). Name another --out.") from None
    parameters = {
        "out": str(stage),
        "quick": args.quick,
        "stored": [str(stored.path) for stored in runs] if args.run else [],
        "run_kernels": args.publish or not args.run,
    }
    try:
        execute(NOTEBOOK, stage / NOTEBOOK.name, parameters, echo=True)
    except NotebookFailed as failure:
        print(failure, file=sys.stderr)
        print(f"Earlier results are untouched. This attempt is in {stage}", file=sys.stderr)
        return 1
    except BaseException:
        if measured := _measured(stage):
            print(f"The finished measurements are kept in {measured[0].path}", file=sys.stderr)
        else:
            shutil.rmtree(stage, ignore_errors=True)
        raise

    with publish.uninterrupted():
        runs = runs or _measured(stage)
        for drawn in runs:
            publish.keep_run(drawn, out / "runs")
        publish.copy_results(stage, out)
        if args.publish:
            publish.publish(runs[0], stage / "figures", stage / NOTEBOOK.name)
        shutil.rmtree(stage, ignore_errors=True)
    print(f"Done. Open {out / 'report.html'}")
    return 0


def _measured(stage: Path) -> "list[Run]":
    from warpbook.bench.runs import load_run

    return [load_run(file) for file in stage.glob("runs/*/run.json")]


def _refuse_bad_out(out: Path) -> None:
    for folder in (out, out / "figures", out / "runs"):
        if folder.exists() and not folder.is_dir():
            raise ValueError(f"--out needs {folder} as a folder, and it is a file.")
    if out in (paths.WORKBOOK, paths.DATA, paths.NOTEBOOKS):
        raise ValueError(
            f"--out {out} would overwrite the workbook's own files. Choose another folder, and "
            "add --publish if the workbook is to be updated."
        )
