"""A thin binding of cuBLAS. CuPy's own refuses to be captured in a CUDA graph."""

import functools
from ctypes import byref, c_float, c_int, c_longlong, c_size_t, c_void_p
from typing import Any, NamedTuple

from warpbook.bench.baselines import vendor
from warpbook.runtime.base import Array
from warpbook.runtime.gpu import import_cupy

WORKSPACE_BYTES = 32 * 2**20  # the most that cuBLAS's manual recommends for any card
DEFAULT_MATH = 0  # CUBLAS_DEFAULT_MATH, which, unlike cuDNN's default, rules out TF32
ONE, ZERO = c_float(1), c_float(0)
INT8, INT32 = 3, 10  # CUDA_R_8I and CUDA_R_32I
INT32_SUMS = 72  # CUBLAS_COMPUTE_32I
DEFAULT_ALGORITHM = -1  # CUBLAS_GEMM_DEFAULT
INT8_MULTIPLE = 16  # the sides of an int8 product that cuBLAS's fastest kernels take

INSTALL = "pip install nvidia-cublas-cu12 (or nvidia-cublas beside cupy-cuda13x)"


@functools.cache
def library() -> Any:
    return vendor.load("cuBLAS", INSTALL, "cublasGetStatusName")


def version() -> str:
    parts = [c_int() for _ in ("major", "minor", "patch")]
    for index, part in enumerate(parts):
        _call("cublasGetProperty", index, byref(part))
    return ".".join(str(part.value) for part in parts)


def gemm(a: Array, b: Array, c: Array) -> None:
    """c = a @ b on the current stream. A matrix beside a batch of them is shared by the batch.

    `a` and `b` may be row-major or column-major, and `c` is row-major.
    """
    # cuBLAS is column-major, and so sees every row-major matrix transposed: ask for cᵀ = bᵀ·aᵀ.
    left, right, out = _Matrix.of(b), _Matrix.of(a), _Matrix.of(c)
    problem = (left.transposed, right.transposed, c.shape[-1], c.shape[-2], a.shape[-1])
    batch = len(c) if c.ndim == 3 else 1
    if batch > 1:
        operands = (byref(ONE), *left[:3], *right[:3], byref(ZERO), *out[:3])
        _call("cublasSgemmStridedBatched", _handle(), *problem, *operands, batch)
    else:
        unstrided = (byref(ONE), *left[:2], *right[:2], byref(ZERO), *out[:2])
        _call("cublasSgemm_v2", _handle(), *problem, *unstrided)


def gemv(a: Array, b: Array, c: Array) -> None:
    """c[i] = a[i] @ b[i] for a (batch, K) and b (batch, K, N), which may be in either order."""
    batch, k, n = b.shape
    matrix = _Matrix.of(b)
    stored = (k, n) if matrix.transposed else (n, k)
    vector, out = ((c_void_p(each.data.ptr), 1, c_longlong(each.shape[1])) for each in (a, c))
    operands = (byref(ONE), *matrix[:3], *vector, byref(ZERO), *out)
    _call("cublasSgemvStridedBatched", _handle(), matrix.transposed, *stored, *operands, batch)


def gemm_int8(a: Array, b_columns: Array, c: Array) -> None:
    """c = a @ b_columns.T, for contiguous int8 a (M, K) and b_columns (N, K), and int32 c (M, N).

    That is the one memory order in which cuBLAS gives int8 to the tensor cores.
    """
    (m, k), n = a.shape, len(b_columns)
    left, right = ((c_void_p(each.data.ptr), INT8, k) for each in (b_columns, a))
    operands = (byref(c_int(1)), *left, *right, byref(c_int(0)), c_void_p(c.data.ptr), INT32, n)
    transposed = (1, 0)  # CUBLAS_OP_T and CUBLAS_OP_N
    _call("cublasGemmEx", _handle(), *transposed, n, m, k, *operands, INT32_SUMS, DEFAULT_ALGORITHM)


class _Matrix(NamedTuple):
    """The transpose of an array's last two axes, as cuBLAS's arguments describe it."""

    address: c_void_p
    leading_dimension: int
    batch_stride: c_longlong
    transposed: int  # CUBLAS_OP_N or CUBLAS_OP_T

    @classmethod
    def of(cls, array: Array) -> "_Matrix":
        rows, columns = array.shape[-2:]
        column_major = not array.flags.c_contiguous
        if array.dtype != "float32" or (
            column_major and not array.swapaxes(-1, -2).flags.c_contiguous
        ):
            raise ValueError("cuBLAS needs float32 matrices with contiguous rows or columns")
        stride = c_longlong(rows * columns if array.ndim == 3 else 0)
        leading = rows if column_major else columns
        return cls(c_void_p(array.data.ptr), leading, stride, int(column_major))


def _call(function: str, *args: object) -> None:
    if status := getattr(library(), function)(*args):
        raise vendor.failure(function, library().cublasGetStatusName(status), INSTALL)


@vendor.once_per_gpu
def _session() -> tuple[c_void_p, Array]:
    handle = c_void_p()
    _call("cublasCreate_v2", byref(handle))
    _call("cublasSetMathMode", handle, DEFAULT_MATH)
    return handle, import_cupy().empty(WORKSPACE_BYTES, "uint8")


def _handle() -> c_void_p:
    """A handle on the current stream. Setting the stream forgets the workspace, so set both."""
    cuda = import_cupy().cuda
    handle, workspace = _session()
    _call("cublasSetStream_v2", handle, c_void_p(cuda.get_current_stream().ptr))
    _call("cublasSetWorkspace_v2", handle, c_void_p(workspace.data.ptr), c_size_t(workspace.size))
    return handle
