"""A kernel loaded on a device, and the limits on its launch geometry."""

import math
import operator
from collections.abc import Sequence, Set
from typing import Any

import numpy as np

from warpbook.runtime.base import Device, Dim3
from warpbook.runtime.compiler import Compiled
from warpbook.runtime.occupancy import warps_in_registers

Dims = int | Sequence[int]

MAX_GRID = (2**31 - 1, 65535, 65535)
_MAX_BLOCK = (1024, 1024, 64)
_MAX_THREADS = 1024


class Kernel:
    """Launches with CuPy's convention, and trusts its arrays: the operations' fast path.

    An argument is a contiguous array of the device, a Python number (cast to the parameter's
    size), a NumPy scalar (passed as it is) or None for a null pointer.
    """

    def __init__(
        self,
        device: Device,
        compiled: Compiled,
        symbol: str,
        check: bool = False,
        ignore: Set[str] = frozenset(),
    ) -> None:
        self.device = device
        self.compiled = compiled
        self.symbol = symbol
        self._entry = compiled.entries[symbol]
        self._resources = compiled.resources(symbol)
        self._start = device.bind(compiled, symbol, check, ignore)
        self._casts = [_casts(kind, size) for kind, size in self._entry.parameters]
        self._valid: dict[object, tuple[Dim3, Dim3]] = {}

    def __call__(self, grid: Dims, block: Dims, args: Sequence[Any], shared_mem: int = 0) -> None:
        key = (grid, block, shared_mem)
        if key not in self._valid:
            self._valid[key] = self.geometry(grid, block, shared_mem)
        cast = [
            casts[type(arg)](arg) if type(arg) in casts else arg
            for arg, casts in zip(args, self._casts, strict=True)
        ]
        self._start(*self._valid[key], tuple(cast), shared_mem)

    def geometry(self, grid: Dims, block: Dims, shared_mem: int) -> tuple[Dim3, Dim3]:
        """The grid and block in three dimensions, or the reason why no GPU would take them."""
        grid, block = _dim3("grid", grid, MAX_GRID), _dim3("block", block, _MAX_BLOCK)
        threads = math.prod(block)
        registers = self._resources.registers
        room = _MAX_THREADS if registers is None else 32 * warps_in_registers(registers)
        for limit, cause in (
            (_MAX_THREADS, "a block may have"),
            (self._entry.max_threads or _MAX_THREADS, "the kernel's __launch_bounds__ allow"),
            (room, f"at {registers} registers a thread there is room for"),
        ):
            if threads > limit:
                raise ValueError(f"block {block} has {threads} threads, but {cause} only {limit}")
        static = self._resources.shared_bytes
        if not 0 <= operator.index(shared_mem) <= self.device.max_shared_bytes - static:
            raise ValueError(
                f"shared_mem is {shared_mem} bytes and the kernel declares {static} more, but a "
                f"block on this device may have 0 to {self.device.max_shared_bytes} in all"
            )
        return grid, block


def _casts(kind: str, size: int) -> dict[type, Any]:
    if size not in (1, 2, 4, 8):
        return {}
    real = np.dtype(f"f{max(size, 2)}").type
    whole = real if kind == "f" else np.dtype(f"i{size}").type
    return {int: whole, bool: whole, float: real, type(None): lambda _: np.uint64(0)}


def _dim3(name: str, dims: Any, limits: Dim3) -> Dim3:
    try:
        sizes = [operator.index(size) for size in (dims if np.ndim(dims) else [dims])]
    except TypeError:
        raise TypeError(f"{name} must be one to three integers, not {dims!r}") from None
    if not 1 <= len(sizes) <= 3:
        raise ValueError(f"{name} must be one to three integers, not {dims!r}")
    x, y, z = [*sizes, 1, 1][:3]
    for axis, size, limit in zip("xyz", (x, y, z), limits, strict=True):
        if not 1 <= size <= limit:
            raise ValueError(f"{name}.{axis} is {size}; it must be from 1 to {limit}")
    return x, y, z
