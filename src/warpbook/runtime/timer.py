"""The two clocks: the GPU's, which is device events around replays of a graph, and the CPU's.

A CUDA graph takes Python and the launch calls out of the measurement. It holds enough calls to
last about a millisecond, so that the cost of the replay itself is spread thin.
"""

import math
import sys
import timeit
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from warpbook.errors import SetupError
from warpbook.runtime.devices import Device, current_device

Action = Callable[[], object]
Capture = Callable[[Action], Action]  # records work as a graph; the result replays it

_GRAPH_US = 1000
_MAX_CALLS = 200
_MIN_SAMPLES = 5


class Timing(NamedTuple):
    median_us: float
    p10_us: float
    p90_us: float

    @classmethod
    def of(cls, samples_us: Sequence[float]) -> "Timing":
        return cls(*np.percentile(samples_us, [50, 10, 90]).tolist())


def require_gpu() -> Device:
    if (device := current_device()).name != "gpu":
        raise SetupError("Only a GPU gives kernel times. The simulator gives results and counts.")
    return device


def time_calls(
    calls: Action | Sequence[Action],
    budget_ms: float = 15,
    capture: Capture | None = None,
    before: Action = lambda: None,
    most_calls: int = _MAX_CALLS,
) -> Timing:
    """The time of one call. Several calls take turns, which is how buffers are rotated.

    The calls must launch on CuPy's current stream and not wait for the GPU. `capture` is for a
    library that records its own graphs: its replays, too, must go to CuPy's current stream.
    `before` runs ahead of each capture and replay, untimed.
    """
    cuda = require_gpu().xp.cuda
    turns = [calls] if callable(calls) else list(calls)

    def repeat(rounds: int) -> None:
        for call in turns * rounds:
            call()

    def graph_times(rounds: int, samples: int) -> list[float]:
        before()
        return event_times((capture or _capture)(lambda: repeat(rounds)), samples, before)

    cuda.Device().synchronize()  # the inputs were made on another stream
    with cuda.Stream(non_blocking=True):
        before()
        repeat(1)  # compiles, loads and allocates, none of which a graph may do
        round_us = min(graph_times(1, 2))
        rounds = (
            min(math.ceil(_GRAPH_US / round_us), min(most_calls, _MAX_CALLS) // len(turns)) or 1
        )
        samples = max(_MIN_SAMPLES, math.ceil(1000 * budget_ms / (rounds * round_us)))
        times = graph_times(rounds, samples)
    return Timing.of([each / (rounds * len(turns)) for each in times])


def _capture(work: Action) -> Action:
    stream = current_device().xp.cuda.get_current_stream()
    stream.begin_capture()
    try:
        work()
    finally:
        graph = stream.end_capture()
    return graph.launch


def capture_with_torch(work: Action) -> Action:
    """PyTorch has to record its own graph, since its allocator must know about the recording."""
    torch, cupy = sys.modules["torch"], current_device().xp
    stream = torch.cuda.ExternalStream(cupy.cuda.get_current_stream().ptr)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.stream(stream):
        graph.capture_begin(capture_error_mode="relaxed")  # CuPy may allocate meanwhile
        try:
            work()
        finally:
            graph.capture_end()

    def replay() -> None:
        with torch.cuda.stream(stream):
            graph.replay()

    return replay


def event_times(action: Action, samples: int, before: Action = lambda: None) -> list[float]:
    """The GPU's microseconds for each turn. A first, untimed one warms up and keeps the GPU busy.

    Without a graph, that suits only work so long that the host stays ahead of it.
    """
    cuda = current_device().xp.cuda
    pairs = [(cuda.Event(), cuda.Event()) for _ in range(samples + 1)]
    for start, end in pairs:
        before()
        start.record()
        action()
        end.record()
    end.synchronize()
    return [1000 * cuda.get_elapsed_time(*pair) for pair in pairs[1:]]


def time_on_host(action: Action, samples: int, before: Action = lambda: None) -> Timing:
    """The time until `action` returns, on the CPU's clock. `before` runs untimed, each time."""
    return Timing.of(
        [1e6 * each for each in timeit.repeat(action, before, number=1, repeat=samples)]
    )
