"""Whole runs, as a lesson reads and draws them."""

from pathlib import Path

from matplotlib.figure import Figure

from warpbook.bench.runs import Run, default_run, load_run
from warpbook.views import sections


def stored_run(path: str | Path | None = None) -> Run:
    """A run folder, or else the run that comes with the workbook. Nothing is measured."""
    return default_run() if path is None else load_run(path)


def figure(name: str, run: Run) -> Figure:
    """One of the report's figures, by its name in figures/, drawn from `run`."""
    drawers = {key: draw for s in sections.discover().values() for key, draw in s.figures.items()}
    if name not in drawers:
        raise ValueError(f"{name!r} is not one of the figures: {', '.join(drawers)}.")
    return drawers[name]([run])
