"""The experiments, one to a module. Adding a module here adds it to every command."""

import importlib
import pkgutil
from collections.abc import Iterable
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from warpbook.bench.experiment import Experiment, Work


def names() -> list[str]:
    """Found without importing anything, which keeps `--help` quick. The paper's own is first."""
    found = [module.name for module in pkgutil.iter_modules(__path__)]
    public = [name for name in found if not name.startswith("_")]
    return sorted(public, key=lambda name: (name != "conv3x3", name))


def load(name: str) -> "Experiment":
    if name not in names():
        raise ValueError(f"There is no experiment {name!r}. There are: {', '.join(names())}.")
    return importlib.import_module(f"{__name__}.{name}").EXPERIMENT


def chosen(only: Iterable[str] | None) -> "dict[str, Experiment]":
    """Those that are named, or all."""
    wanted = names() if only is None else [only] if isinstance(only, str) else only
    return {name: load(name) for name in wanted}


def work(name: str, case: str) -> "Work | None":
    """None for an experiment that counts no work, and a case whose name does not give its size."""
    try:
        count = load(name).work
        return count(case) if count else None
    except ValueError:
        return None
