"""Check every kernel against its reference, on a case small enough for the simulator."""

from collections.abc import Iterable
from typing import NamedTuple

from warpbook.bench import experiments
from warpbook.bench.measure import Progress, WrongResult
from warpbook.errors import SetupError
from warpbook.runtime import backend
from warpbook.runtime.devices import checked, current_device, on_gpu


class Check(NamedTuple):
    experiment: str
    kernel: str
    error: float
    ok: bool
    device: str = "simulator"


def check_all(progress: Progress = print, only: Iterable[str] | None = None) -> list[Check]:
    """Compare every kernel with its reference on a small case, watching for races if simulated."""
    checks = []
    for name, experiment in experiments.chosen(only).items():
        with checked():
            for kernel, error, limit in experiment.check():
                checks.append(
                    Check(name, kernel, error, bool(error <= limit), current_device().name)
                )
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

    A GPU does this at once, before anything is timed. The simulator does it in `wait`.
    """

    def __init__(self) -> None:
        self.done: dict[str, list[Check]] = {}
        print(f"Checking every kernel on the {'GPU' if on_gpu() else 'simulator'}.")
        if on_gpu():
            self.wait()

    def wait(self) -> list[Check]:
        """All the results. A wrong one raises `WrongResult`. After an interrupt, it carries on."""
        for name in experiments.names():
            if name not in self.done:
                self.done[name] = check_all(progress=_say_nothing, only=[name])
        return _all_right([check for checks in self.done.values() for check in checks])


def _say_nothing(line: str) -> None:
    pass


def _all_right(checks: list[Check]) -> list[Check]:
    if wrong := [f"{c.experiment} {c.kernel} (error {c.error:.1e})" for c in checks if not c.ok]:
        raise WrongResult(f"These kernels gave a wrong result: {', '.join(wrong)}.")
    return checks
