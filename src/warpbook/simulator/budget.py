"""Stops a kernel that never ends, and refuses a launch that would take too long."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

DEFAULT_INSTRUCTIONS = 2_000_000
DEFAULT_SECONDS = 120.0
# An instruction can cost a microsecond or a millisecond. So unless the user has chosen a budget,
# a batch of blocks also gets no more than this much processor time.
PATIENCE_SECONDS = 20.0

_chosen: ContextVar[tuple[float | None, float | None]] = ContextVar("limits", default=(None, None))


class LaunchTooLarge(RuntimeError):
    """The launch would take the simulator too long. Its arrays are as they were."""


@contextmanager
def limits(instructions: float | None = None, seconds: float | None = None) -> Iterator[None]:
    """Set how long a thread may run, and the estimated time above which a launch is refused.

    The environment variables WARPBOOK_MAX_INSTRUCTIONS and WARPBOOK_MAX_SECONDS do the same.
    `math.inf` lifts a limit.
    """
    for name, value in (("instructions", instructions), ("seconds", seconds)):
        if value is not None and not value > 0:
            raise ValueError(f"{name} must be a positive number, not {value!r}")
    outer = _chosen.get()
    token = _chosen.set((instructions or outer[0], seconds or outer[1]))
    try:
        yield
    finally:
        _chosen.reset(token)


def _from_environment(name: str) -> float | None:
    text = os.environ.get(name)
    if not text:
        return None
    try:
        if float(text) > 0:
            return float(text)
    except ValueError:
        pass
    raise ValueError(f"{name} must be a positive number, not {text!r}")


class Budget:
    """The limits in force for one batch of blocks, and the processor time that it has used."""

    def __init__(self) -> None:
        instructions, seconds = _chosen.get()
        self.instructions = instructions or _from_environment("WARPBOOK_MAX_INSTRUCTIONS")
        self.seconds = seconds or _from_environment("WARPBOOK_MAX_SECONDS") or DEFAULT_SECONDS
        self.start = time.thread_time()

    @property
    def elapsed(self) -> float:
        return time.thread_time() - self.start

    def is_spent(self, executed: int) -> bool:
        """Whether a batch that has run this many instructions should be stopped."""
        if self.instructions is not None:
            return executed > self.instructions
        return executed > DEFAULT_INSTRUCTIONS or self.elapsed > PATIENCE_SECONDS

    def refusal(self, kernel: str, done: int, blocks: int) -> LaunchTooLarge | None:
        """The error to raise if, at the pace of the first `done` blocks, the rest is too much."""
        estimate = self.elapsed * blocks / done
        if estimate <= self.seconds:
            return None
        return LaunchTooLarge(
            f"`{kernel}` on {blocks:,} blocks would take the simulator about {estimate:,.0f} s, "
            f"and the limit is {self.seconds:g} s. Use a smaller problem or a GPU. To go ahead "
            "anyway, launch inside `with wb.simulator.limits(seconds=float('inf')):` or set "
            "WARPBOOK_MAX_SECONDS=inf."
        )
