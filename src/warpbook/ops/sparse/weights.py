"""Take a layer's weights from an array or a file, and refuse what is too large to become code."""

import os
from typing import Any

import numpy as np

from warpbook.ops.call import Call
from warpbook.ops.sparse.weight_files import dense, read_arrays
from warpbook.runtime.base import Array

MAX_NONZEROS = 250_000
MAX_ROWS = 32_768


def as_matrix(w: Any, transposed: bool = False, name: str = "w") -> Array:
    """A float32 (K,C) copy on the host, of an array or of an .npy file."""
    matrix = _host_floats(name, w)
    if matrix.ndim < 2 or matrix.shape[2:] not in ((), (1, 1)):
        wanted = "(C,K)" if transposed else "(K,C) or (K,C,1,1)"
        raise ValueError(f"{name} has shape {matrix.shape}; it must be {wanted}")
    matrix = matrix.reshape(matrix.shape[:2])
    matrix = matrix.T if transposed else matrix
    for count, limit, what in (
        (np.count_nonzero(matrix), MAX_NONZEROS, "non-zeros"),
        (len(matrix), MAX_ROWS, "rows"),
    ):
        if count > limit:
            raise ValueError(
                f"{name} has {count:,} {what}; each becomes code, so the limit is {limit:,}. "
                "Use wb.conv1x1 for this layer."
            )
    return matrix


def as_bias(bias: Any, rows: int) -> Array:
    if bias is None:
        return np.zeros(rows, np.float32)
    vector = _host_floats("bias", bias)
    if vector.shape != (rows,):
        raise ValueError(f"bias has shape {vector.shape}; it must be ({rows},), one for each row")
    return vector


def _host_floats(name: str, value: Any) -> Array:
    if isinstance(value, str | os.PathLike):
        arrays = read_arrays(value)
        if len(arrays) != 1:
            raise ValueError(
                f"{name} is {value}, which holds {len(arrays)} arrays; it must hold one. "
                f"Choose it with np.load(path)[name]."
            )
        (value,) = arrays.values()
    with Call(**{name: dense(value)}) as call:
        call.shape(name)
        array = call.view(name)
        return np.array(array if isinstance(array, np.ndarray) else array.get(), np.float32)
