"""How long a repeated `conv3x3` call keeps the CPU. Run `python -m warpbook.bench.host_time`."""

import statistics
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from typing import Any

from warpbook.bench.baselines import torch_conv
from warpbook.bench.inputs import normal
from warpbook.bench.paper import LAYERS, layer_shape
from warpbook.bench.trial import MissingLibrary
from warpbook.errors import SetupError
from warpbook.ops.conv3x3 import conv3x3
from warpbook.runtime import devices
from warpbook.runtime.timer import time_on_host

ROUNDS = 10
CALLS = 100  # few enough that the driver's queue never fills, which would make the CPU wait


def host_us(call: Callable[[], object]) -> float:
    """The median time until a call returns. It does not wait for the GPU's work."""
    rounds = []
    for _ in range(ROUNDS):
        devices.current_device().xp.cuda.Device().synchronize()
        rounds.append(time_on_host(call, CALLS).median_us)
    return statistics.median(rounds)


def _calls(x: Any, w: Any) -> Iterator[tuple[str, Callable[[], object]]]:
    yield "on CuPy arrays", partial(conv3x3, x, w)
    with suppress(MissingLibrary):
        torch = torch_conv.library()
        tensors = torch.from_dlpack(x), torch.from_dlpack(w)
        yield "on PyTorch tensors", partial(conv3x3, *tensors)
        yield "PyTorch's own conv2d", partial(torch.nn.functional.conv2d, *tensors, padding=1)


def main() -> None:
    try:
        with devices.device("gpu"):
            for layer in LAYERS:
                shape = layer_shape(layer, 32)
                x, w = normal(*shape.input_shape("NCHW")), normal(*shape.filter_shape("NCHW"))
                times = (f"{name} {host_us(call):.1f} µs" for name, call in _calls(x, w))
                print(f"{layer} N=32: {', '.join(times)}")
    except SetupError as error:
        raise SystemExit(str(error)) from None


if __name__ == "__main__":
    main()
