"""The simulator as a device: an A100's limits, and NumPy arrays for memory."""

import weakref
from collections.abc import Callable, Iterator, Sequence, Set
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, NamedTuple

import numpy as np

from warpbook import simulator
from warpbook.runtime.base import Array, Device, Dim3, Start
from warpbook.runtime.compiler import Compiled


class Launch(NamedTuple):
    compiled: Compiled
    symbol: str
    grid: Dim3
    block: Dim3
    args: Sequence[Any]
    shared_mem: int


# A watcher hears of each launch before it runs, and may answer with an observer for it.
Watcher = Callable[[Launch], "simulator.Observer | None"]

_watcher: ContextVar[Watcher | None] = ContextVar("watcher", default=None)
_check_all = ContextVar("check_all", default=False)


@contextmanager
def watching(watcher: Watcher) -> Iterator[None]:
    token = _watcher.set(watcher)
    try:
        yield
    finally:
        _watcher.reset(token)


@contextmanager
def checked() -> Iterator[None]:
    """Check every simulated launch for races, our own kernels' too."""
    token = _check_all.set(True)
    try:
        yield
    finally:
        _check_all.reset(token)


class Simulator(Device):
    name = "simulator"
    xp = np
    capability = 80
    sm_count = 108
    max_shared_bytes = 163 * 1024

    def __init__(self) -> None:
        self._programs: weakref.WeakKeyDictionary[Compiled, simulator.Program]
        self._programs = weakref.WeakKeyDictionary()

    def _program(self, compiled: Compiled) -> simulator.Program:
        if compiled not in self._programs:
            self._programs[compiled] = simulator.Program(compiled.ptx, compiled.sources)
        return self._programs[compiled]

    def variable(self, compiled: Compiled, name: str) -> Array:
        return self._program(compiled).variable(compiled.variables[name].symbol)

    def bind(self, compiled: Compiled, symbol: str, check: bool, ignore: Set[str]) -> Start:
        program = self._program(compiled)

        def start(grid: Dim3, block: Dim3, args: Sequence[Any], shared_mem: int) -> None:
            watcher = _watcher.get()
            launch = Launch(compiled, symbol, grid, block, args, shared_mem)
            observer = watcher(launch) if watcher else None
            checks = check or _check_all.get()
            program.launch(
                symbol,
                grid,
                block,
                args,
                shared_mem,
                check=checks,
                ignore=ignore,
                observer=observer,
            )

        return start

    def adopt(self, array: Array) -> Array:
        return array if isinstance(array, np.ndarray) else array.get(order="A")
