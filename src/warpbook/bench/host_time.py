"""How long a repeated `conv3x3` call keeps the CPU. Run `python -m warpbook.bench.host_time`."""

import copy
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
from warpbook.ops.plan import ConvShape
from warpbook.runtime import devices
from warpbook.runtime.timer import time_on_host

ROUNDS = 10
CALLS = 100  # few enough that the driver's queue never fills, which would make the CPU wait


def host_us(*calls: Callable[[], object]) -> list[float]:
    """The median time until each call returns. It does not wait for the GPU's work.

    The calls take turns, as a CPU's speed can change from one second to the next.
    """
    rounds: list[list[float]] = [[] for _ in calls]
    for _ in range(ROUNDS):
        for call, found in zip(calls, rounds, strict=True):
            devices.current_device().xp.cuda.Device().synchronize()
            found.append(time_on_host(call, CALLS).median_us)
    return [statistics.median(found) for found in rounds]


def _calls(x: Any, w: Any) -> Iterator[tuple[str, Callable[[], object]]]:
    yield "on CuPy arrays", partial(conv3x3, x, w)
    with suppress(MissingLibrary):
        torch = torch_conv.library()
        tensors = torch.from_dlpack(x), torch.from_dlpack(w)
        yield "on PyTorch tensors", partial(conv3x3, *tensors)
        yield "PyTorch's own conv2d", partial(torch.nn.functional.conv2d, *tensors, padding=1)


def _layer_lines(shape: ConvShape) -> Iterator[str]:
    """An accelerated layer beside a plain one, with TF32 off, in each memory format."""
    torch = torch_conv.library()
    from warpbook.torch import accelerate

    for name in torch_conv.FORMATS:
        form = {"memory_format": getattr(torch, name)}
        plain = torch.nn.Conv2d(shape.c, shape.k, 3, padding=1, bias=False).to("cuda", **form)
        layers = accelerate(copy.deepcopy(plain)), plain
        x = torch.randn(shape.input_shape("NCHW"), device="cuda").contiguous(**form)
        for mode in (torch.no_grad, torch.enable_grad):
            with mode(), torch.backends.cudnn.flags(True, allow_tf32=False):
                ours, theirs = host_us(*(partial(layer, x) for layer in layers))
            yield f"  a layer, {name}, {mode.__name__}: {ours:.1f} µs, plain {theirs:.1f} µs"


def main() -> None:
    try:
        with devices.device("gpu"):
            for layer in LAYERS:
                shape = layer_shape(layer, 32)
                x, w = normal(*shape.input_shape("NCHW")), normal(*shape.filter_shape("NCHW"))
                names, calls = zip(*_calls(x, w), strict=True)
                times = map("{} {:.1f} µs".format, names, host_us(*calls))
                print(f"{layer} N=32: {', '.join(times)}")
                with suppress(MissingLibrary):
                    print(*_layer_lines(shape), sep="\n")
    except SetupError as error:
        raise SystemExit(str(error)) from None


if __name__ == "__main__":
    main()
