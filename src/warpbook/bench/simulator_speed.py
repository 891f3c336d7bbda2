"""How fast the simulator runs the fused Winograd kernel: python -m warpbook.bench.simulator_speed

These are times of the simulator on this CPU. They say nothing about the kernel's speed on a GPU.
"""

import contextlib
import platform
import time
import timeit
import tracemalloc
from collections.abc import Callable

import numpy as np

from warpbook.ops.conv3x3 import conv3x3
from warpbook.runtime import devices, tracing

CHANNELS, SIDE, BATCHES = 64, 8, (32, 320, 3200)
REPEATS = 3


def convolution(batch: int, *, checked: bool = False, traced: bool = False) -> Callable[[], None]:
    generator = np.random.default_rng(0)
    x = generator.standard_normal((CHANNELS, SIDE, SIDE, batch), np.float32)
    w = generator.standard_normal((CHANNELS, 3, 3, CHANNELS), np.float32)

    def run() -> None:
        with contextlib.ExitStack() as stack:
            stack.enter_context(devices.device("simulator"))
            if checked:
                stack.enter_context(devices.checked())
            if traced:
                stack.enter_context(tracing.trace())
            conv3x3(x, w, kernel="sts64", data_format="CHWN")

    return run


def seconds(run: Callable[[], None], repeats: int) -> float:
    """The least processor time of several runs, which other programs disturb the least."""
    return min(timeit.repeat(run, timer=time.process_time, number=1, repeat=repeats))


def peak_megabytes(run: Callable[[], None]) -> float:
    tracemalloc.start()
    try:
        run()
        return tracemalloc.get_traced_memory()[1] / 1e6
    finally:
        tracemalloc.stop()


def main() -> None:
    print(f"sts64, C = K = {CHANNELS}, {SIDE}x{SIDE}; {platform.machine()}, NumPy {np.__version__}")
    small = BATCHES[0]
    convolution(small)()  # compiles and decodes
    modes = {
        "unchecked": convolution(small),
        "checked and traced": convolution(small, checked=True, traced=True),
    }
    for mode, run in modes.items():
        print(f"N = {small:<5} {mode:<19} {seconds(run, REPEATS):6.2f} s")
    previous = None
    for batch in BATCHES:
        run = convolution(batch, checked=True)
        took = seconds(run, REPEATS if batch < BATCHES[-1] else 1)
        output = 4 * batch * CHANNELS * SIDE**2 / 1e6
        growth = f", {took / previous:.1f} times the line above" if previous else ""
        memory = f"{peak_megabytes(run) - output:.0f} MB besides the output"
        print(f"N = {batch:<5} {'checked':<19} {took:6.2f} s, {memory}{growth}", flush=True)
        previous = took


if __name__ == "__main__":
    main()
