"""One call of an operation: operands of any library in, an answer of the same kind out."""

import functools
import math
import sys
import warnings
from contextlib import ExitStack
from typing import Any, Self

import numpy as np

from warpbook.runtime import interop, transfers
from warpbook.runtime.base import Array
from warpbook.runtime.devices import current_device
from warpbook.runtime.gpu import import_cupy
from warpbook.runtime.streams import CallersStream

MAX_ELEMENTS = 2**31 - 1  # the kernels index with 32-bit integers


class Call:
    """`with Call(x=x, w=w) as call:` works on the caller's GPU and stream.

    Operands that are None are left out. The answer has the kind of the first one. Nothing is
    copied or allocated until it is asked for, so shapes can be refused first.
    """

    def __init__(self, **operands: Any) -> None:
        self._given = {name: value for name, value in operands.items() if value is not None}
        self._first = next(iter(operands.values()))
        self._stream = CallersStream(self._given.values())
        self._views: dict[str, Array] = {}
        self._tensors: dict[int, Any] = {}
        self._made: list[Array] = []
        self._exits = ExitStack()
        _warn_of_gradient(*self._given.values())

    def __enter__(self) -> Self:
        self._stream.__enter__()
        try:
            self.device = current_device()
            if self._stream.on_torch:  # CuPy's pool may not grow while PyTorch captures a graph
                self._exits.enter_context(import_cupy().cuda.using_allocator(_through_torch))
        except BaseException:
            self._stream.__exit__(None, None, None)
            raise
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        self._exits.close()
        pooled = self._made and self.device.name == "gpu" and not self._stream.on_torch
        if error is None and pooled and (stream := self.device.xp.cuda.get_current_stream()).ptr:
            transfers.keep_for_graph(self._made if stream.is_capturing() else [])
        self._stream.__exit__(kind, error, traceback)

    def view(self, name: str) -> Array:
        """An operand where it lies, with its own dtype and strides."""
        if name not in self._views:
            self._views[name] = _real_array(name, self._given.get(name))
        return self._views[name]

    def shape(self, name: str, *axes: str) -> tuple[int, ...]:
        """An operand's shape. `axes` are those it may have, such as "K,C" and "K,C,1,1"."""
        shape = self.view(name).shape
        if axes and len(shape) not in [each.count(",") + 1 for each in axes]:
            wanted = " or ".join(f"({each})" for each in axes)
            raise ValueError(f"{name} has shape {shape}; it must be {wanted}")
        check_size(name, shape)
        return shape

    def floats(self, name: str, order: str = "C", alignment: int = 16) -> Array:
        """An operand on the device as contiguous, aligned float32: itself if it is that already."""
        return self.prepare(self.view(name), np.float32, order, alignment)

    def integers(self, name: str, alignment: int = 16) -> Array:
        """As `floats`, in int32. Refuses floats, and values that would not survive."""
        array = self.view(name)
        if array.dtype.kind == "f" and array.size:
            raise TypeError(f"{name} has dtype {array.dtype}; it must hold integers")
        if array.size and not np.can_cast(array.dtype, np.int32):
            for value in (int(array.min()), int(array.max())):
                if not -(2**31) <= value < 2**31:
                    raise ValueError(f"{name} holds {value}; its values must fit int32")
        return self.prepare(array, np.int32, "C", alignment)

    def prepare(self, array: Array, dtype: Any, order: str = "C", alignment: int = 16) -> Array:
        ready = self.device.adopt(array.astype(dtype, order=order, copy=False))
        contiguous = ready.flags.c_contiguous if order == "C" else ready.flags.f_contiguous
        if not contiguous or interop.address(ready) % alignment:
            ready = ready.copy(order=order)
        if ready is not array:
            self._made.append(ready)
        return ready

    def empty(self, shape: tuple[int, ...], dtype: Any = np.float32) -> Array:
        """Uninitialised memory on the device, for the answer."""
        check_size("the result", shape)
        return self._allocate(shape, dtype)

    def workspace(self, size: int) -> Array | None:
        """Uninitialised bytes on the device, or None for none."""
        return self._allocate((size,), np.uint8) if size else None

    def _allocate(self, shape: tuple[int, ...], dtype: Any) -> Array:
        if self._stream.on_torch and self.device.name == "gpu" and 0 not in shape:
            torch = sys.modules["torch"]
            index = self.device.xp.cuda.runtime.getDevice()
            tensor = torch.empty(shape, dtype=getattr(torch, dtype.__name__), device=index)
            array = interop.wrap_tensor(tensor, dtype)
            self._tensors[id(array)] = (array, tensor)
            return array
        self._made.append(self.device.xp.empty(shape, dtype))
        return self._made[-1]

    def answer(self, array: Array) -> Any:
        """A device array as the caller's kind of array, where the first operand lies."""
        first = self._first
        if interop.gpu_index(first) is None:
            array = array if isinstance(array, np.ndarray) else transfers.download(array)
        elif id(array) in self._tensors and interop.is_torch(first):
            return self._tensors[id(array)][1]
        else:
            array = import_cupy().asarray(array)
        if isinstance(first, np.ndarray) or interop.is_cupy(first):
            return array
        if interop.is_torch(first):
            return sys.modules["torch"].from_dlpack(array)
        if hasattr(first, "__dlpack__") and hasattr(first, "__array_namespace__"):
            return first.__array_namespace__().from_dlpack(array)
        return array


def _through_torch(size: int) -> Any:
    """An allocator for CuPy, on the current GPU."""
    index = import_cupy().cuda.runtime.getDevice()
    torch = sys.modules["torch"]
    return interop.wrap_tensor(torch.empty(size, dtype=torch.uint8, device=index), np.uint8).data


def _warn_of_gradient(*operands: Any) -> None:
    wanted = any(interop.is_torch(each) and each.requires_grad for each in operands)
    if wanted and sys.modules["torch"].is_grad_enabled():
        _warn_once()


@functools.cache
def _warn_once() -> None:
    warnings.warn(
        "An operand requires a gradient, but warpbook's operations give none. To train, use "
        "warpbook.torch.conv3x3. Otherwise call .detach(), or use torch.no_grad().",
        stacklevel=5,
    )


def check_size(name: str, shape: tuple[int, ...]) -> None:
    if math.prod(shape) > MAX_ELEMENTS:
        raise ValueError(
            f"{name} has shape {shape}, which is {math.prod(shape):,} elements; the kernels take "
            f"at most {MAX_ELEMENTS:,}. Split the work into several calls."
        )


def check_choice(name: str, value: object, choices: tuple[str, ...]) -> None:
    if not isinstance(value, str) or value not in choices:
        raise ValueError(f"{name} is {value!r}; it must be one of {', '.join(choices)}")


def _real_array(name: str, value: Any) -> Array:
    if interop.is_torch(value):
        value = value.resolve_neg()  # DLPack would drop a negation that is still pending
        if value.dtype is sys.modules["torch"].bfloat16:
            value = value.float()  # NumPy has no such type
    if np.ma.is_masked(value):
        raise ValueError(f"{name} has masked values; replace them with .filled(0)")
    try:
        array: Array = interop.view(value)
        if not interop.is_cupy(array):  # a subclass, such as np.matrix, becomes a plain array
            array = np.asarray(value if array is None else array)
    except (ValueError, BufferError, RuntimeError) as error:
        raise ValueError(f"{name} cannot be read as an array: {error}") from error
    if array.dtype.kind not in "biuf":
        came = f"dtype {array.dtype}" if hasattr(value, "dtype") else f"{value!r:.60}"
        raise TypeError(f"{name} is {type(value).__name__} ({came}); it must hold real numbers")
    return array
