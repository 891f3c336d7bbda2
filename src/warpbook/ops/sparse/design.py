"""All that is decided about one generated kernel before it is written: memory, grid and launch."""

import math
from dataclasses import dataclass, field
from functools import cached_property

from warpbook.ops.plan import ceil_div
from warpbook.ops.sparse.blocking import (
    BLOCK_THREADS,
    FLOAT_BYTES,
    Blocking,
    code_bytes,
    count_loads,
)
from warpbook.runtime.base import Array, Device, Dim3
from warpbook.runtime.compiler import Compiled
from warpbook.runtime.kernel import MAX_GRID

# Sizes at which the better choice changed on Hopper.
SMALL_CODE_BYTES = 48 * 2**10
LARGE_CODE_BYTES = 720 * 2**10
FEW_OUTPUTS = 4096  # to a block

SLOT_LOADS = 1024  # the compiler's time grows with the square of a slot's loads
BAND_BYTES = 8 * 2**20  # of input, to stay in the L2 cache while every row block reads it


@dataclass(frozen=True, eq=False)
class Operation:
    """What a layer computes: relu(w·x + bias + residual)."""

    w: Array  # (K,C) float32, on the host
    bias: Array  # (K,)
    relu: bool
    nhwc_in: bool
    nhwc_out: bool


@dataclass(frozen=True)
class Design:
    """One kernel for an operation: for `batch` images of `plane` pixels, on one card."""

    operation: Operation
    device: Device
    batch: int
    plane: int
    blocking: Blocking
    residual: bool = False
    compiled: dict[str, Compiled] = field(default_factory=dict, init=False, compare=False)

    @property
    def constants(self) -> tuple[tuple[str, int], ...]:
        """The skeleton's constants. The batch is not among them, so batches can share a kernel."""
        op, blocking = self.operation, self.blocking
        constants = {
            "K": op.w.shape[0],
            "C": op.w.shape[1],
            "PLANE": self.plane,
            "ROWS": blocking.rows,
            "PIXELS": blocking.pixels,
            "GROUPS": blocking.groups,
            "PASSES": self.passes,
            "NHWC_IN": op.nhwc_in,
            "NHWC_OUT": op.nhwc_out,
            "RESIDUAL": self.residual,
            "RELU": op.relu,
            "HAND_OVER": self.hands_over,
        }
        return tuple(constants.items())

    @cached_property
    def passes(self) -> int:
        """Channels are taken in parts where a slot or an NHWC tile would be too large."""
        w, blocking = self.operation.w, self.blocking
        slots = max(1, ceil_div(len(w), blocking.rows)) * blocking.groups
        passes = count_loads(w, blocking.rows) / slots / SLOT_LOADS
        if self.operation.nhwc_in:
            room = self.device.max_shared_bytes // (FLOAT_BYTES * blocking.pixels)
            passes = max(passes, w.shape[1] / (room - 1))  # 1 for padding
        return max(1, math.ceil(passes))

    @property
    def tile_channels(self) -> int:
        return ceil_div(self.operation.w.shape[1], self.passes)

    @property
    def shared_bytes(self) -> int:
        """The larger of input.cuh's tile and output.cuh's sums, which use the memory in turn."""
        op, blocking = self.operation, self.blocking
        tile = blocking.pixels * (self.tile_channels | 1) if op.nhwc_in else 0
        pitch = blocking.pixels + (ceil_div(32, blocking.rows) if op.nhwc_out else 0)
        sums = blocking.groups * blocking.rows * pitch if blocking.groups > 1 or op.nhwc_out else 0
        return FLOAT_BYTES * max(tile, sums)

    @property
    def fits(self) -> bool:
        return self.shared_bytes <= self.device.max_shared_bytes

    @cached_property
    def code_bytes(self) -> int:
        return code_bytes(self.operation.w, self.blocking.rows)

    @property
    def hands_over(self) -> bool:
        """Whether the next kernel may start before this one has stored its output.

        That hides its launch. But blocks that arrive while ours are still there land on other
        SMs, far from the instruction caches that hold their code. So the stores must be brief.
        """
        op, blocking = self.operation, self.blocking
        return (
            not (op.nhwc_in or op.nhwc_out)
            and blocking.pixels * blocking.groups <= BLOCK_THREADS
            and blocking.pixels * blocking.rows <= FEW_OUTPUTS
            and self.code_bytes <= LARGE_CODE_BYTES
        )

    @property
    def grid(self) -> Dim3:
        """Neighbouring blocks run on SMs that share an instruction cache.

        So they are given the same rows, unless all the code is small. Then they are given the
        same pixels, and share their input.
        """
        (k, c), blocking = self.operation.w.shape, self.blocking
        pixels = self.batch * self.plane
        pixel_blocks = ceil_div(pixels, blocking.pixels)
        bands = pixel_blocks
        if self.code_bytes > SMALL_CODE_BYTES:
            bands = min(bands, ceil_div(FLOAT_BYTES * pixels * c, BAND_BYTES))
        band = ceil_div(pixel_blocks, min(bands, MAX_GRID[2]))
        return band, ceil_div(k, blocking.rows), ceil_div(pixel_blocks, band)
