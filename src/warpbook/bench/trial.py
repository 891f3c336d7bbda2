"""The one way in which anything gets a time: poison its output, run it, check it, then time it."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from warpbook.bench.rows import Row
from warpbook.errors import KernelFault
from warpbook.ops.accuracy import relative_error
from warpbook.ops.limits import CardTooOld
from warpbook.runtime import gpu
from warpbook.runtime.devices import current_device
from warpbook.runtime.timer import Action, Timing, time_calls

ERROR_LIMITS = {"int32": 0.0, "fp32": 1e-4, "tf32": 1e-2}
INTEGER_POISON = 0x5EEDBAD
MAX_COPIES = 64


class Unsupported(Exception):
    """The implementation refuses this case or this card."""


class MissingLibrary(Exception):
    """The implementation's library is not installed. The message says what to install."""


class LibraryFault(Exception):
    """A vendor's library failed on a case that it had not refused."""


STATUS_OF = {
    Unsupported: "unsupported",
    CardTooOld: "unsupported",
    MissingLibrary: "missing",
    MemoryError: "out_of_memory",
    KernelFault: "fault",
    LibraryFault: "fault",
}


@dataclass(frozen=True)
class Prepared:
    """An implementation with all its buffers in place.

    `run` only puts work on the current stream, so that it can be captured in a CUDA graph, and
    that work fills `output`.
    """

    run: Action
    output: Any
    workspace_bytes: int | None = 0  # None: a library that does not say
    algorithm: str = ""  # the name of our plan


Timer = Callable[[Sequence[Action]], Timing]


def trial(
    row: Row,
    prepare: Callable[[], Prepared],
    expected: Any,
    copies: int = 1,
    timer: Timer = time_calls,
) -> Row:
    """Fill in `row` with the time of what `prepare` sets up, or with the reason it has none.

    `prepare` may raise `Unsupported` or `MissingLibrary`. With `copies` above 1 it is called that
    often, should copy its inputs each time, and the timed calls take the copies in turn.
    """
    try:
        prepared = prepare()
        error = checked_error(prepared, expected)
        row = replace(row, rel_error=error, workspace_bytes=prepared.workspace_bytes)
        if prepared.algorithm not in ("", row.implementation):
            row = replace(row, options=f"{row.options} algorithm={prepared.algorithm}".strip())
        limit = ERROR_LIMITS[row.math]
        if not math.isfinite(error):
            return replace(row, status="wrong", note="the output holds NaN, or was not all written")
        if error > limit:
            return replace(row, status="wrong", note=f"error {error:.1e} is above {limit:g}")
        copied = [prepared, *(prepare() for _ in range(copies - 1))]
        timing = timer([each.run for each in copied])
    except Exception as exception:
        if not (outcome := explain(exception)):
            raise
        return replace(row, status=outcome[0], note=outcome[1])
    return replace(
        row, status="ok", median_us=timing.median_us, p10_us=timing.p10_us, p90_us=timing.p90_us
    )


def checked_error(prepared: Prepared, expected: Any) -> float:
    """The error of one run. The poison keeps an earlier, right answer from standing in for it."""
    poison(prepared.output)
    prepared.run()
    return relative_error(prepared.output, expected)


def poison(array: Any) -> None:
    array[...] = (
        np.array(INTEGER_POISON).astype(array.dtype)[()] if array.dtype.kind in "biu" else np.nan
    )


def explain(exception: Exception) -> tuple[str, str] | None:
    """The status and note for what can go wrong in a measurement. None for anything else."""
    exception = gpu.explain(exception) or exception
    for kind, status in STATUS_OF.items():
        if isinstance(exception, kind):
            return status, " ".join(str(exception).split())
    return None


def copies_past_l2(nbytes: int) -> int:
    """How many copies of `nbytes` it takes for each to have left the L2 cache before its turn."""
    l2_bytes = current_device().xp.cuda.Device().attributes["L2CacheSize"]
    return min(MAX_COPIES, math.ceil(3 * l2_bytes / nbytes))
