"""Measure on a GPU: whole experiments into a run folder, or one case in memory."""

import time
import traceback
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import pandas as pd

from warpbook.bench import experiments, machine, store
from warpbook.bench.experiment import Experiment
from warpbook.bench.rows import Row, as_table, our_failures
from warpbook.bench.runs import Run, load_run
from warpbook.bench.trial import explain
from warpbook.errors import SetupError
from warpbook.runtime.devices import current_device

METHOD = (
    "Random inputs. The output is poisoned and checked against float64 before it is timed. After a "
    "warm-up, device events enclose replays of a CUDA graph, for our kernels and the vendor's "
    "alike, in one process. Our times include every pass."
)
NEEDS_GPU = "Only a GPU gives kernel times: the simulator gives results, counts and faults."

Progress = Callable[[str], object]


class WrongResult(RuntimeError):
    """A kernel disagreed with its reference, or the measuring could not finish."""


def measure_case(rows: Iterable[Row], wanted: set[str]) -> Run:
    """A run that is stored nowhere. It stops when it is past the wanted implementations."""
    meta, taken = _card_and_date(), list[Row]()
    for row in rows:
        if row.implementation not in wanted and wanted <= {each.implementation for each in taken}:
            break
        taken.append(row)
    machine.release_memory()
    return Run(Path(), meta, as_table(taken))


def _card_and_date() -> dict[str, Any]:
    return {**machine.describe(), "date": datetime.now(UTC).isoformat(timespec="seconds")}


def measure_all(
    runs_dir: Path,
    quick: bool = False,
    progress: Progress = print,
    only: Iterable[str] | None = None,
) -> Run:
    """Run the experiments, or those named in `only`, into a new folder under `runs_dir`.

    The folder is brought up to date after each case, and is marked complete only at the very end.
    A wrong result or a failed experiment raises nothing: ask `problems` about the run.
    """
    chosen = experiments.chosen(only)
    if current_device().name != "gpu":
        raise SetupError(NEEDS_GPU)
    meta = {
        **_card_and_date(),
        "method": METHOD,
        "quick": quick,
        "experiments": list(chosen),
        "seconds": 0,
        "experiment_seconds": {},
        "peak_memory_bytes": 0,
        "sources": store.source_hashes(),
    }
    folder = store.new_folder(Path(runs_dir), meta["gpu"], meta["date"])
    recording = _Recording(folder, meta, progress)
    try:
        recording.record_all(chosen)
    except BaseException as exception:
        recording.stopped.append(f"Stopped by {type(exception).__name__}. {exception}".strip())
        raise
    finally:
        recording.save(finished=True)
    return load_run(folder)


def problems(run: Run) -> list[str]:
    """Why this run should end its command with a non-zero exit. Empty if all is well."""
    failures = [
        f"{row.experiment} {row.case} {row.implementation}: {row.status}, {row.note}"
        for row in our_failures(run.timings).itertuples()
    ]
    return failures + ([] if run.complete else run.meta.get("stopped") or ["The run was cut off."])


@dataclass
class _Recording:
    """A run in the making."""

    folder: Path
    meta: dict[str, Any]
    progress: Progress
    rows: list[Row] = field(default_factory=list)
    tables: dict[str, pd.DataFrame] = field(default_factory=dict)
    stopped: list[str] = field(default_factory=list)
    started: float = field(default_factory=time.monotonic)

    def save(self, finished: bool = False) -> None:
        self.meta["seconds"] = round(time.monotonic() - self.started, 1)
        state = {"complete": finished and not self.stopped, "stopped": self.stopped}
        store.save(self.folder, {**state, **self.meta}, self.rows, self.tables)
        if finished:
            self.progress(f"{len(self.rows)} rows are stored in {self.folder.name}.")

    def note_memory(self) -> None:
        self.meta["peak_memory_bytes"] = max(
            self.meta["peak_memory_bytes"], machine.memory_in_use()
        )

    def record_all(self, chosen: dict[str, Experiment]) -> None:
        self.progress(f"Measuring on {self.meta['gpu']}.")
        self.attempt("ceilings", None)
        self.meta |= machine.settings()  # read now, while the clocks are up
        for name, experiment in chosen.items():
            if not machine.still_works():
                self.stopped.append(f"{name}: not started, because the GPU had faulted.")
                continue
            machine.release_memory()
            start = time.monotonic()
            self.attempt(name, experiment)
            self.meta["experiment_seconds"][name] = round(time.monotonic() - start, 1)
            self.save()

    def attempt(self, name: str, experiment: Experiment | None) -> None:
        """An error outside a trial ends one experiment, and the others still get their turn."""
        try:
            if experiment is None:
                self.meta |= machine.ceilings()
                self.note_memory()
            else:
                self.record(name, experiment)
        except Exception as exception:
            outcome = explain(exception)
            self.stopped.append(f"{name}: {outcome[1] if outcome else repr(exception)}")
            self.progress(self.stopped[-1] if outcome else traceback.format_exc())

    def record(self, name: str, experiment: Experiment) -> None:
        case = None
        for row in experiment.measure(self.meta["quick"]):
            self.rows.append(row)
            if row.case != case:
                case = row.case
                self.progress(f"{name} {case}")
                self.save()
            if row.status in ("wrong", "fault", "out_of_memory"):
                self.progress(f"{row}: {row.status}, {row.note}")
            if row.status == "fault" and not machine.still_works():
                self.stopped.append(f"{name}: the GPU faulted in {row}.")
                return
            self.note_memory()
        for table_name, table in experiment.tables(self.meta["quick"]).items():
            self.tables[table_name] = table
            self.progress(f"{name} {table_name}.csv")
