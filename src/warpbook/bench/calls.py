"""`wb.time`: the GPU's time for any call of the reader's, on the project's one timer."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

from warpbook.runtime import timer
from warpbook.runtime.streams import CallersStream
from warpbook.runtime.timer import Action, Timing
from warpbook.runtime.transfers import Tape

SPARE_BYTES = 256 * 2**20  # for fresh copies of the NumPy arrays that a call's kernels change
NO_GRAPH = "timed without a CUDA graph, which it refuses, so Python's time may be in it"


def time(call: Action) -> Timing:
    """The GPU's time for `call()`, as `.median_us`, `.p10_us` and `.p90_us`.

    `call` launches kernels or operations, and is repeated. Its NumPy arrays are copied to the GPU
    and back outside the time. This checks no result: `wb.compare` does.
    """
    return time_and_note(call)[0]


def time_and_note(call: Action) -> tuple[Timing, str]:
    if not callable(call):
        raise TypeError(
            f"call is {type(call).__name__}; it must be a function, such as lambda: wb.matmul(a, b)"
        )
    cupy = timer.require_gpu().xp
    with CallersStream(()):  # for its explanation of CUDA's errors
        call()  # a first call may compile, and copy what it then keeps
        with (tape := Tape(cupy)).listening():
            call()

        def turn() -> None:
            stream = cupy.cuda.get_current_stream()
            with tape.playing(), _pytorch_on(stream.ptr):
                if stream.is_capturing():
                    _record(call, stream.ptr)
                else:
                    call()

        most = SPARE_BYTES // max(tape.changed_bytes, 1)
        measure = partial(timer.time_calls, turn, before=tape.rewind, most_calls=most)
        try:
            return measure(capture=timer.capture_with_torch if _pytorch_in_use() else None), ""
        except NotImplementedError:  # CuPy's cuBLAS and cuSPARSE calls
            return measure(capture=lambda work: work), NO_GRAPH


def _record(call: Action, stream: int) -> None:
    """The call has just run without a graph, so an error now comes of the recording."""
    from cuda.bindings import driver

    try:
        call()
    except NotImplementedError:
        raise
    except RuntimeError as error:
        raise ValueError(
            "A timed call may only launch work, and this one waits for the GPU or copies by "
            f"itself. Move .get(), .cpu() and the like out of it. ({error})"
        ) from error
    *_, last_nodes = driver.cuStreamGetCaptureInfo(driver.CUstream(stream))
    if not last_nodes:
        raise ValueError("The call gives the GPU no work, so it has no GPU time")


def _pytorch_in_use() -> bool:
    return "torch" in sys.modules and sys.modules["torch"].cuda.is_initialized()


@contextmanager
def _pytorch_on(stream: int) -> Iterator[None]:
    if not _pytorch_in_use():
        yield
        return
    cuda = sys.modules["torch"].cuda
    with cuda.stream(cuda.ExternalStream(stream)):
        yield
