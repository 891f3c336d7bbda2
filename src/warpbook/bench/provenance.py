"""Which runs the reproduction draws, and what a reader should know about them."""

import tempfile
from collections.abc import Sequence
from pathlib import Path

from warpbook.bench.measure import WrongResult, measure_all, problems
from warpbook.bench.runs import RECORDED_RUNS, Run, default_run, load_run
from warpbook.bench.store import changed_sources
from warpbook.runtime.devices import on_gpu


class FreshRun(Run):
    """A run that this process measured."""


def get_runs(stored: Sequence[str], out: str | None, quick: bool) -> list[Run]:
    """The stored runs if any are named, else a new one from the GPU, else the recorded one.

    A new run goes to `out`/runs, or to a temporary folder if there is no `out`.
    """
    if not stored and on_gpu():
        runs_dir = Path(out, "runs") if out else Path(tempfile.mkdtemp(prefix="warpbook-runs-"))
        run = measure_all(runs_dir, quick=quick, progress=print)
        if found := problems(run):
            raise WrongResult("The measuring went wrong.\n" + "\n".join(found))
        print(f"The times were measured just now. They are from {run.gpu}, {run.date}.")
        return [FreshRun(run.path, run.meta, run.timings)]
    runs = [load_run(path) for path in stored] or [default_run()]
    for run in runs:
        print(f"The times were not measured now. They are from {run.gpu}, {run.date}.")
        for warning in warnings(run):
            print(f"  {warning}")
    return runs


def origin(run: Run) -> str:
    """Whether it was "measured" just now, is "recorded" in the workbook, or "stored" elsewhere."""
    if isinstance(run, FreshRun):
        return "measured"
    return "recorded" if run.path.parent == RECORDED_RUNS.resolve() else "stored"


def warnings(run: Run) -> list[str]:
    """What a reader should know before trusting a run's figures."""
    found = [f"Problem in this run: {problem}" for problem in problems(run)]
    if run.meta.get("quick"):
        found.append("This is a quick run, which leaves most cases out.")
    if run.meta.get("imported"):
        found.append("The file does not name its layout, which is taken to be sts64.")
    if changed := changed_sources(run):
        found.append(f"Kernel files that have changed since this run: {len(changed)}.")
    absent = run.timings[run.timings["status"] == "missing"]
    return found + [f"Not measured: {note}" for note in absent["note"].unique() if note]
