"""The state of the blocks that run together.

A register holds one array for all their threads, of shape (blocks, lanes). Along an axis where
the value does not vary it has length 1: `threadIdx.x` is (1, lanes), `blockIdx.x` is (blocks, 1)
and a kernel argument is (1, 1). NumPy's broadcasting then does most address arithmetic once
instead of once for each block. Such arrays are never changed in place, so they can be shared.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from warpbook.simulator.faults import Fault, Sources
from warpbook.simulator.memory import GlobalMemory, SharedLayout
from warpbook.simulator.observer import Observer, Outline
from warpbook.simulator.syntax import WARP, Array, Dim3, Instruction, Unsupported

if TYPE_CHECKING:
    from warpbook.simulator.instructions.async_copy import PendingCopy
    from warpbook.simulator.mbarriers import Mbarrier
    from warpbook.simulator.products import Products
    from warpbook.simulator.races import RaceDetector
    from warpbook.simulator.unwritten import UnwrittenValues

Step: TypeAlias = Callable[["Batch"], None]  # a decoded instruction

POISON = 0xFF  # fills fresh shared and local memory: NaN as a float, -1 as an integer


@dataclass(frozen=True)
class Context:
    """What all the batches of one launch share."""

    launch: Outline
    memory: GlobalMemory
    shared: SharedLayout
    local_bytes: int
    sources: Sources
    checks: frozenset[str]
    observer: Observer | None
    printed: Iterator[int] = field(default_factory=itertools.count)  # counts the calls of printf

    @property
    def check(self) -> bool:
        return bool(self.checks)


class Batch:
    """Registers, shared and local memory, and the mask of the threads that are running now."""

    def __init__(self, context: Context, blocks: range) -> None:
        self.context, self.blocks = context, blocks
        threads = math.prod(context.launch.block)
        self.shape = (len(blocks), threads + -threads % WARP)
        self.block = np.arange(self.shape[0]).reshape(-1, 1)
        self.thread = np.arange(self.shape[1]).reshape(1, -1)
        self.lane = self.thread % WARP

        self.registers: list[Array] = []
        self.carry: Array = np.zeros((1, 1), bool)
        self.shared = np.full((len(blocks), context.shared.stride), POISON, np.uint8)
        self.local = np.full((*self.shape, context.local_bytes), POISON, np.uint8)
        self.races: RaceDetector | None = None
        self.unset: UnwrittenValues | None = None
        self.copies: list[PendingCopy] = []
        self.commits: Array = np.zeros((1, 1), np.int64)  # groups of copies, per thread
        self.mbarriers: dict[int, Mbarrier] = {}  # by address
        self.products: Products | None = None  # only in a checked kernel that has `wgmma`

        self.instruction: Instruction = context.launch.instructions[0]
        self.executed = 0  # instructions so far
        self.live: Array = self.thread < threads  # has not exited
        self.mask: Array = self.live  # runs the current instruction; always has all its columns
        self.everyone = threads == self.shape[1]  # the mask is all true
        self.diverged = False  # some live thread is outside the mask, and keeps its registers

    def full(self, values: Array) -> Array:
        """`values` with one element for each thread."""
        return values if values.shape == self.shape else np.broadcast_to(values, self.shape)

    def by_warp(self, values: Array) -> Array:
        """`values` as (blocks or 1, warps, 32)."""
        rows, lanes = len(values), self.shape[1]
        if values.shape[1] != lanes:
            values = np.broadcast_to(values, (rows, lanes))
        return values.reshape(rows, -1, WARP)

    def warps_in(self, mask: Array) -> Array:
        """(blocks or 1, warps): which warps have a thread in `mask`."""
        return np.logical_or.reduce(self.by_warp(mask), axis=2)

    def lanes(self, values: Array) -> Array:
        """`values` as an observer wants them: (warps of all blocks, 32)."""
        return self.full(values).reshape(-1, WARP)

    def first(self, where: Array) -> tuple[int, int]:
        """The first (block, thread) at which `where` holds."""
        block, thread = divmod(int(self.full(where).argmax()), self.shape[1])
        return block, thread

    def forbid(self, where: Array, message: str, kind: str | None = None) -> None:
        """Fault if `where` holds for a running thread."""
        where = where & self.mask
        if where.any():
            raise Fault(message, self.first(where), kind)

    def block_index(self, block: int) -> Dim3:
        """`blockIdx` of a block, numbered through the grid."""
        return _unravel(block, self.context.launch.grid)

    def thread_index(self, thread: int) -> Dim3:
        """`threadIdx` of a thread."""
        return _unravel(thread, self.context.launch.block)

    def special_register(self, name: str) -> Array:
        """The value of `%tid.x` or one of its kin."""
        launch = self.context.launch
        family, _, axis = name[1:].partition(".")
        if axis:
            vector = {
                "tid": _unravel(self.thread, launch.block),
                "ctaid": _unravel(self.block + self.blocks.start, launch.grid),
                "ntid": launch.block,
                "nctaid": launch.grid,
            }[family]
            return squeeze(np.array(vector["xyz".index(axis)], np.uint32, ndmin=2))
        bit = 1 << self.lane
        values: dict[str, Array | int] = {
            "laneid": self.lane,
            "warpid": self.thread // WARP,
            "nwarpid": 64,
            "smid": 0,
            "nsmid": 1,
            "lanemask_eq": bit,
            "lanemask_lt": bit - 1,
            "lanemask_le": 2 * bit - 1,
            "lanemask_gt": -2 * bit,
            "lanemask_ge": -bit,
            "dynamic_smem_size": self.context.shared.dynamic_bytes,
            "total_smem_size": launch.shared_bytes,
        }
        if family not in values:
            raise Unsupported(f"the special register `{name}`")
        return np.array(values[family], ndmin=2).astype(np.uint32)


def squeeze(values: Array) -> Array:
    """Shrink each axis along which `values` does not vary."""
    values = same_rows(values)
    return values[:, :1].copy() if (values == values[:, :1]).all() else values


def same_rows(values: Array) -> Array:
    """One row, if all blocks have the same."""
    return values[:1] if len(values) > 1 and (values == values[:1]).all() else values


def _unravel(index: Any, extent: Dim3) -> tuple[Any, Any, Any]:
    return index % extent[0], index // extent[0] % extent[1], index // (extent[0] * extent[1])
