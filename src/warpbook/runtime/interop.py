"""See another library's array as a NumPy or CuPy array, without a copy."""

import sys
from typing import Any

import numpy as np

from warpbook.runtime.base import Array
from warpbook.runtime.gpu import import_cupy

_DLPACK_CUDA = (2, 13)  # kDLCUDA and kDLCUDAManaged


def is_cupy(value: object) -> bool:
    return isinstance(value, getattr(sys.modules.get("cupy"), "ndarray", ()))


def is_torch(value: object) -> bool:
    return isinstance(value, getattr(sys.modules.get("torch"), "Tensor", ()))


def gpu_index(value: Any) -> int | None:
    """The GPU that holds an array, or None for the host."""
    if is_torch(value):
        return value.get_device() if value.is_cuda else None
    if isinstance(value, np.ndarray) or not hasattr(value, "__dlpack_device__"):
        return None
    kind, index = value.__dlpack_device__()
    return index if kind in _DLPACK_CUDA else None


def view(value: Any) -> Array | None:
    """None for what is no array."""
    if isinstance(value, np.ndarray) or is_cupy(value):
        return value
    if is_torch(value):
        if value.is_cuda and value.dtype is sys.modules["torch"].float32 and value.is_contiguous():
            return wrap_tensor(value, np.float32)
        value = value.detach()
    if not hasattr(value, "__dlpack__"):
        return None
    return (np if gpu_index(value) is None else import_cupy()).from_dlpack(value)


def is_bfloat16_tensor(value: object) -> bool:
    """DLPack cannot hand such a tensor to NumPy."""
    return is_torch(value) and value.dtype is sys.modules["torch"].bfloat16  # type: ignore[attr-defined]


def wrap_tensor(tensor: Any, dtype: Any) -> Array:
    """A contiguous CUDA tensor by its address, which takes a fraction of DLPack's time."""
    cupy = import_cupy()
    memory = cupy.cuda.UnownedMemory(tensor.data_ptr(), tensor.nbytes, tensor, tensor.get_device())
    return cupy.ndarray(tensor.shape, dtype, cupy.cuda.MemoryPointer(memory, 0))


def address(array: Array) -> int:
    return array.ctypes.data if isinstance(array, np.ndarray) else array.data.ptr
