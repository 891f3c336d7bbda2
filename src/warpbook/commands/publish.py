"""Move finished results into place. A file is replaced whole or not at all, and none is deleted."""

import itertools
import signal
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from warpbook import paths
from warpbook.bench import runs as stored
from warpbook.bench.measure import problems
from warpbook.bench.runs import Run, default_run, recorded_runs
from warpbook.commands.notebook import stripped
from warpbook.files import replace_file
from warpbook.views import summary


@contextmanager
def uninterrupted() -> Iterator[None]:
    """Ignore Ctrl-C for the moment it takes, so that old and new figures are never left mixed."""
    main = threading.current_thread() is threading.main_thread()
    numbers = (signal.SIGINT, signal.SIGTERM) if main else ()
    before = {number: signal.signal(number, signal.SIG_IGN) for number in numbers}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


def copy_figures(source: Path, target: Path) -> None:
    drawn = {file.name: file for file in source.glob("*")}
    for name, file in drawn.items():
        replace_file(target / name, file.read_bytes())
    if others := sorted(file.name for file in target.glob("*.svg") if file.name not in drawn):
        print(f"Not drawn this time, and left as they were in {target}: {', '.join(others)}")


def copy_results(stage: Path, out: Path) -> None:
    copy_figures(stage / "figures", out / "figures")
    for file in stage.iterdir():
        if file.is_file():
            replace_file(out / file.name, file.read_bytes())


def keep_run(run: Run, runs_dir: Path) -> Path:
    """Copy a run into `runs_dir`, unless it is there already. Another run is never overwritten."""
    wanted = _files(run.path)
    for folder in sorted(runs_dir.glob("*/")):
        if _files(folder) == wanted:
            return folder
    stem = run.path.stem if run.path.is_file() else run.name
    names = itertools.chain([stem], (f"{stem}_{number}" for number in itertools.count(2)))
    folder = runs_dir / next(name for name in names if not (runs_dir / name).exists())
    for name, content in wanted.items():
        replace_file(folder / name, content)
    return folder


def _files(run: Path) -> dict[str, bytes]:
    """run.json comes last, so a copy that stops halfway is not taken for a run."""
    files = [run] if run.is_file() else [*sorted(run.glob("*.csv")), *run.glob("run.json")]
    return {file.name: file.read_bytes() for file in files}


def refuse_unpublishable(runs: Sequence[Run], quick: bool) -> None:
    """The recorded run stands in for a GPU everywhere, so it has to be one whole, right run."""
    if paths.CHECKOUT is None:
        raise ValueError("--publish updates a checkout of warpbook, and this is an installed copy.")
    if len(runs) > 1:
        raise ValueError("--publish takes one run at a time.")
    if quick or any(run.meta.get("quick") or run.meta.get("imported") for run in runs):
        raise ValueError("--publish needs a full run, and not a quick or an imported one.")
    if found := [problem for run in runs for problem in problems(run)]:
        raise ValueError(f"--publish needs a run without problems, and this has: {found[0]}")


def publish(run: Run, figures: Path, notebook: Path) -> None:
    """Record the run in the checkout and, if it is the newest there, all that is drawn from it."""
    assert paths.CHECKOUT is not None
    folder = keep_run(run, stored.RECORDED_RUNS)
    print(f"The run is recorded as {folder.relative_to(paths.CHECKOUT)}")
    if (newest := default_run()).path != folder.resolve():
        print(f"The figures and the docs stay those of {newest.name}, which is not older.")
        return
    copy_figures(figures, paths.CHECKOUT / "figures")
    replace_file(paths.NOTEBOOKS / notebook.name, stripped(notebook))
    summary.rewrite(paths.CHECKOUT, newest)
    for other in recorded_runs():
        if other.gpu == run.gpu and other.path != newest.path:
            print(f"{other.name} is an older run of the same card, which you may now remove.")
