"""Hold a raw launch's arguments to the kernel's parameters, and bring its arrays to the device."""

import math
import numbers
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

from warpbook.runtime import interop, transfers
from warpbook.runtime.base import Array, Device
from warpbook.runtime.signature import Parameter


def check_argument(value: Any, parameter: Parameter, size: int) -> Any:
    """The value as an array (never converted) or as a NumPy scalar of the parameter's type."""
    if parameter.pointer:
        return np.uint64(0) if value is None else _array(value, parameter)
    if parameter.dtype is not None and _is_small_float(parameter.dtype):
        # To the compiler it is a struct, and so its two bytes in any other NumPy form will do.
        is_bits = isinstance(value, np.ndarray | np.uint16 | np.void) and value.nbytes == size
        value = value if is_bits else _scalar(value, parameter.label, parameter.dtype)
    elif parameter.dtype is not None:
        return _scalar(value, parameter.label, parameter.dtype)
    if isinstance(value, np.ndarray | np.generic) and value.nbytes == size:
        return np.frombuffer(value.tobytes(), f"V{size}")[0]
    raise TypeError(
        f"{parameter.label} is a struct or enum of {size} bytes: pass a NumPy value of that size"
    )


def _array(value: Any, parameter: Parameter) -> Array:
    label, dtype = parameter.label, parameter.dtype
    if interop.is_bfloat16_tensor(value):
        if dtype is not None and dtype.name != "bfloat16":
            raise TypeError(f"{label} has dtype bfloat16, but the kernel takes {dtype}")
        value = value.detach().view(sys.modules["torch"].int16)
    try:
        array = interop.view(value)
    except (BufferError, RuntimeError, ValueError) as error:  # DLPack's refusals
        raise TypeError(f"{label} cannot be read as an array: {error}") from error
    if array is None:
        raise TypeError(f"{label} is a pointer and needs an array, not {type(value).__name__}")
    if array.dtype.hasobject or not _stands_for(array.dtype, dtype):
        wanted = "plain data" if dtype is None else f"{dtype}. Convert it with .astype('{dtype}')"
        raise TypeError(f"{label} has dtype {array.dtype}, but the kernel takes {wanted}")
    if not array.flags.c_contiguous:
        raise ValueError(
            f"{label} is not C-contiguous (shape {array.shape}, strides {array.strides}), and a "
            "kernel sees only its address. Pass a copy made with ascontiguousarray."
        )
    if parameter.writes and isinstance(array, np.ndarray) and not array.flags.writeable:
        raise ValueError(f"{label} is read-only, but the kernel's pointer is not const")
    return array


def _is_small_float(dtype: np.dtype[Any]) -> bool:
    return dtype.name in ("float16", "bfloat16")


def _is_real(dtype: np.dtype[Any]) -> bool:
    return dtype.kind == "f" or _is_small_float(dtype)


def _stands_for(given: np.dtype[Any], wanted: np.dtype[Any] | None) -> bool:
    """Where a library has no 16-bit float, its bits are kept in integers."""
    if wanted is None or given == wanted:
        return True
    return given in {"float16": ("uint16",), "bfloat16": ("uint16", "int16")}.get(wanted.name, ())


def cast(array: Array, label: str, dtype: np.dtype[Any]) -> Array:
    """A NumPy array in another dtype, unless that would change it by more than rounding."""
    if not (array.dtype.kind in "biu" or (_is_real(array.dtype) and _is_real(dtype))):
        raise TypeError(f"{label} takes {dtype}, not {array.dtype}")
    with np.errstate(over="ignore"):
        result = array.astype(dtype, order="C")
    kept = np.isfinite(result) == np.isfinite(array) if _is_real(dtype) else result == array
    if not kept.all():
        raise ValueError(f"{label} takes {dtype}, which {array[~kept].flat[0]} does not fit")
    return result


def _scalar(value: Any, label: str, dtype: np.dtype[Any]) -> np.generic:
    if isinstance(value, np.generic) and _is_small_float(value.dtype):
        value = float(value.astype(np.float32))
    accepted: Any = (numbers.Real if _is_real(dtype) else numbers.Integral, np.bool_)
    if not isinstance(value, accepted):
        raise TypeError(f"{label} takes one {dtype}, not {type(value).__name__}")
    if not _fits(value, dtype):
        raise ValueError(f"{label} is {value}, which does not fit {dtype}")
    return dtype.type(value)


def _fits(value: Any, dtype: np.dtype[Any]) -> bool:
    if dtype.kind in "iu":
        return np.iinfo(dtype).min <= int(value) <= np.iinfo(dtype).max
    try:
        with np.errstate(over="ignore"):
            return math.isfinite(dtype.type(value)) or not math.isfinite(value)
    except OverflowError:
        return False


@contextmanager
def on_device(
    device: Device, args: Sequence[Any], parameters: Sequence[Parameter]
) -> Iterator[list[Any]]:
    """Arrays that live elsewhere travel to the device, and those that may be written, back."""
    copies: dict[tuple[int, int], Array] = {}  # by address range: one array passed twice is one
    written: dict[tuple[int, int], Array] = {}
    moved = list(args)
    for index, (array, parameter) in enumerate(zip(args, parameters, strict=True)):
        if isinstance(array, np.void) and device.name == "gpu":
            moved[index] = np.array([array])  # the one form in which CuPy 13 takes a struct
        if isinstance(array, np.generic | device.xp.ndarray):
            continue
        span = (interop.address(array), interop.address(array) + array.nbytes)
        if parameter.writes:
            written[span] = array
        for other in copies.keys() - {span}:
            if max(span[0], other[0]) < min(span[1], other[1]) and written.keys() & {span, other}:
                raise ValueError(
                    f"{parameter.label} partly overlaps another argument, which its copy on the "
                    f"{device.name} cannot do. Pass {device.xp.__name__} arrays."
                )
        if span not in copies:
            copies[span] = device.adopt(_bytes(array))
        moved[index] = copies[span].view(array.dtype) if device.xp is np else copies[span]
    yield moved
    for span, array in written.items():
        if isinstance(array, np.ndarray):
            _bytes(array)[:] = transfers.download(copies[span])
        else:
            _bytes(array).set(copies[span])


def _bytes(array: Array) -> Array:
    return array.reshape(-1).view(np.uint8)
