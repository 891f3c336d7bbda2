"""What the operations share: a convolution's shape and data formats, and the plan."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from warpbook.runtime.launcher import Launcher, Step

DATA_FORMATS = ("NCHW", "NHWC", "CHWN")
X, W, Y, WORKSPACE = range(4)  # a convolution's arrays, as its plan takes them


class ConvShape(NamedTuple):
    n: int  # images
    c: int  # input channels
    h: int
    w: int
    k: int  # filters

    def input_shape(self, data_format: str) -> tuple[int, ...]:
        return tuple(getattr(self, axis) for axis in data_format.lower())

    def output_shape(self, data_format: str) -> tuple[int, ...]:
        return self._replace(c=self.k).input_shape(data_format)

    def filter_shape(self, data_format: str) -> tuple[int, ...]:
        return (self.c, 3, 3, self.k) if data_format == "CHWN" else (self.k, self.c, 3, 3)


class Plan(NamedTuple):
    """An operation on one shape, compiled for the current device. `name` is its algorithm.

    `run(*operands, result, workspace)` only launches. Its arrays are the device's: contiguous and
    16-byte aligned, and `workspace_bytes` uninitialised bytes (None will do for none).

    Some plans on a GPU also have `run_at`, which takes a stream's handle and those arrays'
    addresses.
    """

    name: str
    workspace_bytes: int
    run: Callable[..., None]
    run_at: Callable[..., None] | None = None

    @classmethod
    def of_steps(cls, name: str, workspace_bytes: int, steps: Sequence[Step]) -> "Plan":
        launcher = Launcher(steps)
        return cls(name, workspace_bytes, launcher, launcher.at if launcher.on_gpu else None)


def ceil_div(size: int, step: int) -> int:
    return -(-size // step)
