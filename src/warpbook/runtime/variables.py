"""A module's `__constant__` and `__device__` variables, as NumPy values."""

import math
import re
import warnings
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np

from warpbook.runtime import arguments, interop, signature, transfers
from warpbook.runtime.base import Array, Device
from warpbook.runtime.compiler import Compiled
from warpbook.runtime.devices import current_device
from warpbook.runtime.program import Program
from warpbook.runtime.streams import CallersStream


class Variables(Mapping[str, Array]):
    """`variables["taps"] = values` sets one, and `variables["taps"]` is a copy of it.

    Each device has its own storage for them, and so has each instantiation of a template. The
    values follow the launches from one to the next.
    """

    def __init__(self, program: Callable[[Device], Program]) -> None:
        self._program = program
        self._holder: tuple[Device, Compiled] | None = None
        self._set: set[str] = set()

    def __repr__(self) -> str:
        return f"<variables: {', '.join(self) or 'none'}>"

    def __iter__(self) -> Iterator[str]:
        return iter(self._program(current_device()).variables)

    def __len__(self) -> int:
        return len(list(iter(self)))

    def __getitem__(self, name: str) -> Array:
        with CallersStream(()):
            layout, storage = self._find(name)
            data = (
                storage.copy() if isinstance(storage, np.ndarray) else transfers.download(storage)
            )
        return data.view(layout.dtype).reshape(layout.shape)

    def __setitem__(self, name: str, value: Any) -> None:
        with CallersStream([value]):
            layout, storage = self._find(name)
            if layout.refusal:
                raise TypeError(f"`{name}` cannot be set, because {layout.refusal}")
            data = _converted(value, name, layout).reshape(-1).view(np.uint8)
            device = current_device()
            device.xp.copyto(storage, device.adopt(data))
        self._set.add(name)

    def _find(self, name: str) -> tuple[signature.Layout, Array]:
        device = current_device()
        program = self._program(device)
        if name not in program.variables:
            raise KeyError(
                f"{program.unit.main} has no __constant__ or __device__ variable {name!r}. "
                f"Its variables: {', '.join(program.variables) or 'none'}"
            )
        compiled = (
            self._holder[1] if self._holder and self._holder[0] is device else program.compiled
        )
        self._move(device, compiled)
        layout = signature.layout(program.unit, name, device.arch, compiled.variables[name].nbytes)
        return layout, device.variable(compiled, name)

    def _before_launch(self, device: Device, compiled: Compiled, symbol: str) -> None:
        self._move(device, compiled)
        for name in self._program(device).variables:
            variable = compiled.variables[name]
            is_empty = variable.space == "const" and not variable.values and name not in self._set
            if is_empty and compiled.mentions(symbol, variable.symbol):
                warnings.warn(
                    f"The kernel reads the __constant__ variable `{name}`, which was never set and "
                    f'holds zeros. Set it first: module.variables["{name}"] = values',
                    RuntimeWarning,
                    stacklevel=3,
                )

    def _move(self, device: Device, compiled: Compiled) -> None:
        if self._holder not in (None, (device, compiled)):
            assert self._holder is not None
            for name in self._holder[1].variables.keys() & self._program(device).variables:
                # An address is good only in the storage that it was made for.
                if not re.search(r"\b[A-Za-z_$]", compiled.variables[name].values):
                    old = self._holder[0].variable(self._holder[1], name)
                    # Not by `adopt`: wb.time expects its copies in every run, not once.
                    old = old.get() if device.xp is np and interop.is_cupy(old) else old
                    device.xp.copyto(device.variable(compiled, name), device.xp.asarray(old))
        self._holder = device, compiled


def _converted(value: Any, name: str, layout: signature.Layout) -> Array:
    """The value in the variable's dtype, unless that would change it by more than rounding."""
    given = interop.view(value.float() if interop.is_bfloat16_tensor(value) else value)
    array = (
        transfers.download(given)
        if interop.is_cupy(given)
        else np.asarray(value if given is None else given)
    )
    dtype, shape = layout.dtype, layout.shape
    if dtype.type is np.void:
        nbytes = dtype.itemsize * math.prod(shape)
        if not isinstance(value, np.ndarray | np.generic) or array.nbytes != nbytes:
            raise TypeError(
                f"`{name}` holds structs or enums: pass a NumPy value of {nbytes} bytes"
            )
        return np.ascontiguousarray(array)
    is_flat = min(array.ndim, len(shape)) <= 1 and array.size == math.prod(shape)
    if array.shape != shape and not is_flat:
        raise ValueError(f"`{name}` has shape {shape}, but the value has shape {array.shape}")
    return arguments.cast(array, f"`{name}`", dtype)
