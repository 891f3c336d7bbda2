"""Check every kernel against its reference, on a case small enough for the simulator."""

import multiprocessing
import signal
from collections.abc import Iterable
from concurrent.futures import Future, ProcessPoolExecutor
from typing import NamedTuple

from warpbook.bench import experiments
from warpbook.bench.measure import Progress, WrongResult
from warpbook.errors import SetupError
from warpbook.runtime import backend
from warpbook.runtime.devices import checked, device, on_gpu


class Check(NamedTuple):
    experiment: str
    kernel: str
    error: float
    ok: bool


def check_all(progress: Progress = print, only: Iterable[str] | None = None) -> list[Check]:
    """Compare every kernel with its reference on a small case, watching for races if simulated."""
    checks = []
    for name, experiment in experiments.chosen(only).items():
        with checked():
            for kernel, error, limit in experiment.check():
                checks.append(Check(name, kernel, error, ok=bool(error <= limit)))
                progress(
                    f"{name} {kernel}: error {error:.1e}, {'ok' if checks[-1].ok else 'WRONG'}"
                )
    return checks


def can_compile() -> bool:
    """False, with a line that says why, where neither NVRTC nor clang is installed."""
    try:
        backend.current()
    except SetupError as error:
        print(f"The kernels are not checked. {error}")
        return False
    return True


class Checks:
    """Every kernel against its reference on a small case.

    A GPU does this at once, before anything is timed. The simulator takes longer, so it works in
    another process while this one draws.
    """

    def __init__(self) -> None:
        self.done: list[Check] = []
        self.pending: list[Future[list[Check]]] = []
        if on_gpu():
            print("Checking every kernel on the GPU.")
            self.done = _all_right(check_all(progress=_say_nothing))
            return
        print("Checking every kernel on the simulator, in the background.")
        self.pool = ProcessPoolExecutor(
            max_workers=1,  # drawing takes longer, and more workers would only slow it down
            mp_context=multiprocessing.get_context("spawn"),
            initializer=signal.signal,  # Ctrl-C ends the worker at once, and with no traceback
            initargs=(signal.SIGINT, signal.SIG_DFL),
        )
        self.pending = [self.pool.submit(_simulate, name) for name in experiments.names()]

    def wait(self) -> list[Check]:
        """The results, once all are in. A wrong one raises `WrongResult`."""
        if self.pending:
            with self.pool:
                self.done = [check for future in self.pending for check in future.result()]
        return _all_right(self.done)


def _simulate(experiment: str) -> list[Check]:
    with device("simulator"):
        return check_all(progress=_say_nothing, only=[experiment])


def _say_nothing(line: str) -> None:
    pass


def _all_right(checks: list[Check]) -> list[Check]:
    if wrong := [f"{c.experiment} {c.kernel} (error {c.error:.1e})" for c in checks if not c.ok]:
        raise WrongResult(f"These kernels gave a wrong result: {', '.join(wrong)}.")
    return checks
