"""Check, count and time several calls that should give the same array."""

import math
import weakref
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from warpbook import simulator
from warpbook.bench.calls import time_and_note
from warpbook.bench.trial import ERROR_LIMITS, poison
from warpbook.errors import SourceError
from warpbook.ops.accuracy import relative_error
from warpbook.ops.limits import HOPPER, CardTooOld
from warpbook.runtime import gpu, interop, tracing
from warpbook.runtime.base import Array
from warpbook.runtime.devices import current_device, device, on_gpu
from warpbook.runtime.record import Record
from warpbook.runtime.timer import Action, Timing

SIMULATED_SECONDS = 5  # for a launch's counts, where a GPU can do the rest
REUSED_BYTES = 32 * 2**20  # a larger array comes fresh from the system
HALF_LIMIT = 1e-2
STALE = (
    "its result was in its array before it ran. Make the output inside the call, so that each "
    "run starts afresh"
)


@dataclass
class Finding:
    """What came of one call. `right` is None if nothing could run it."""

    right: bool | None = None
    error: float = math.nan
    launches: list[Record] = field(default_factory=list)  # only if all of them were counted
    registers: int | None = None
    timing: Timing | None = None
    notes: list[str] = field(default_factory=list)


def examine(call: Action, expected: Array, tolerance: float | None) -> Finding:
    """The simulator goes first: it names a fault's line, and a fault would cost a GPU's process."""
    found, timed = Finding(), on_gpu()
    try:
        _simulate(found, call, expected, tolerance, timed)
        if timed and found.right is not False:
            _check(found, call, expected, tolerance)
    except Exception as error:  # whatever goes wrong with one call, the others get their rows
        found.right, found.error = None if isinstance(error, CardTooOld) else False, math.nan
        found.notes.append(_describe(error))
        return found
    if timed and found.right:
        try:
            found.timing, note = time_and_note(call)
        except (ValueError, MemoryError, SourceError) as error:
            note = str(error)
        found.notes += filter(None, [note])
    return found


def _simulate(
    found: Finding, call: Action, expected: Array, tolerance: float | None, timed: bool
) -> None:
    with ExitStack() as stack:
        if timed and current_device().capability == HOPPER:  # `auto` has kernels for it alone
            stack.enter_context(device("simulator", capability=HOPPER))
        launches: list[Record] = stack.enter_context(tracing.trace())
        stack.enter_context(simulator.limits(seconds=SIMULATED_SECONDS if timed else None))
        counted: list[Record] = []
        try:
            _check(found, call, expected, tolerance, lambda: counted.extend(launches))
        except simulator.LaunchTooLarge:
            found.notes.append("too large for the simulator, so it has no counts")
        except SourceError as error:
            if not (timed and getattr(error, "kind", None) == "unsupported"):
                raise
            found.notes.append(f"no counts: {error}")
        else:
            found.launches = counted
            found.notes += [] if counted else ["no counts: it is not a kernel that warpbook loaded"]
    registers = (launch.resources.registers for launch in launches)
    found.registers = max(filter(None, registers), default=None)


def _check(
    found: Finding,
    call: Action,
    expected: Array,
    tolerance: float | None,
    after_first_run: Callable[[], None] = lambda: None,
) -> None:
    """A right answer that an earlier call left in memory must not pass for this call's."""
    _spoil_free_memory(expected)
    result = _array(call())
    after_first_run()
    values = on_host(result)
    found.error, problem = _judge(values, expected, tolerance)
    if not problem and getattr(result.flags, "writeable", True):
        poison(result)
        alive = (
            weakref.ref(result if result.base is None else result.base) if _own(result) else None
        )
        del result
        if alive is None or alive() is not None:  # the next run may well use this array again
            result = _array(call())
            problem = STALE if _judge(on_host(result), expected, tolerance)[1] else ""
            result[...] = (
                values if isinstance(result, np.ndarray) else gpu.import_cupy().asarray(values)
            )
    found.right = not problem
    found.notes += filter(None, [problem])


def _spoil_free_memory(like: Array) -> None:
    """np.empty hands out what was freed last, which may well be a copy of the right answer."""
    sizes = {like.nbytes, 4 * like.size}
    held = [
        np.full(size, 0xFF, np.uint8) for size in sizes if size < REUSED_BYTES for _ in range(16)
    ]
    held.clear()


def _own(array: Array) -> bool:
    """Whether NumPy itself holds the memory, so that one can tell when it is let go."""
    return isinstance(array, np.ndarray) and (
        array.base is None or isinstance(array.base, np.ndarray)
    )


def _array(result: Any) -> Array:
    array = (
        np.array(result) if isinstance(result, np.generic | int | float) else interop.view(result)
    )
    if array is None:
        raise TypeError(
            f"the call returned {type(result).__name__}; it must return its result, an array"
        )
    return array


def on_host(value: Any) -> Array:
    """A NumPy copy of any library's array."""
    array: Array = interop.view(value)
    return array.get() if interop.is_cupy(array) else np.array(value if array is None else array)


def _judge(values: Array, expected: Array, tolerance: float | None) -> tuple[float, str]:
    """The error, and why it is too much if it is."""
    if values.shape != expected.shape:
        return math.nan, f"its result has shape {values.shape}, and not {expected.shape}"
    exact = values.dtype.kind in "biu"
    if tolerance is None:
        tolerance = 0 if exact else HALF_LIMIT if values.itemsize < 4 else ERROR_LIMITS["fp32"]
    # Where both hold the same infinity, or both NaN, they agree.
    agree = (values == expected) | ((values != values) & (expected != expected))
    finite = np.isfinite(expected.astype(np.float64))
    error = relative_error(values[finite], expected[finite]) if agree[~finite].all() else math.inf
    if agree.all() or (tolerance and error <= tolerance):
        return error, ""
    with np.errstate(invalid="ignore"):
        gaps = np.where(agree, -1, abs(values.astype(np.float64) - expected))
    worst = tuple(map(int, np.unravel_index(gaps.argmax(), gaps.shape)))
    return error, f"wrong: element {list(worst)} is {values[worst]!s}, and not {expected[worst]!s}"


def _describe(error: Exception) -> str:
    error = gpu.explain(error) or error
    return str(error) if isinstance(error, SourceError) else f"{type(error).__name__}: {error}"
