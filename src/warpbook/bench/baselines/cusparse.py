"""A thin binding of cusparseSpMM, which multiplies a CSR matrix by a dense one."""

import functools
import weakref
from ctypes import byref, c_float, c_int, c_int64, c_size_t, c_void_p
from typing import Any

from warpbook.bench.baselines import vendor
from warpbook.bench.trial import Unsupported
from warpbook.ops.sparse.csr import Csr
from warpbook.runtime.base import Array
from warpbook.runtime.gpu import import_cupy

ALGORITHMS = {"default": 0, "csr_alg1": 4, "csr_alg2": 6, "csr_alg3": 12}  # cusparseSpMMAlg_t
NOT_TRANSPOSED, BASE_ZERO, FLOAT32 = 0, 0, 0
INT32, ROW_MAJOR = 2, 2

INSTALL = "pip install nvidia-cusparse-cu12 (or nvidia-cusparse beside cupy-cuda13x)"


@functools.cache
def library() -> Any:
    return vendor.load("cuSPARSE", INSTALL, "cusparseGetErrorName")


def version() -> str:
    number = c_int()
    _call("cusparseGetVersion", _handle(), byref(number))
    return f"{number.value // 1000}.{number.value % 1000 // 100}.{number.value % 100}"


class Product:
    """y[i] = w @ x[i] for x (batch, C, P). Making one does all the preprocessing."""

    def __init__(self, w: Csr, x: Array, y: Array, algorithm: str) -> None:
        if algorithm == "csr_alg3" and len(x) > 1:  # cuSPARSE would also print its refusal
            raise Unsupported("csr_alg3 takes no batch")
        self._arrays = w, x, y  # the descriptors hold only their addresses
        sizes = map(c_int64, (y.shape[1], x.shape[1], len(w.values)))
        layout = (*(c_void_p(part.data.ptr) for part in w), INT32, INT32, BASE_ZERO, FLOAT32)
        matrix = self._describe("cusparseCreateCsr", "cusparseDestroySpMat", *sizes, *layout)
        if len(x) > 1:
            _call("cusparseCsrSetStridedBatch", matrix, len(x), c_int64(0), c_int64(0))
        self._problem = (
            *(NOT_TRANSPOSED, NOT_TRANSPOSED),
            *(byref(c_float(1)), matrix, self._dense(x)),  # y = 1·w·x + 0·y
            *(byref(c_float(0)), self._dense(y)),
            *(FLOAT32, ALGORITHMS[algorithm]),
        )
        needed = c_size_t()
        _call("cusparseSpMM_bufferSize", _handle(), *self._problem, byref(needed))
        self.workspace = import_cupy().empty(needed.value, "uint8")
        self._start("cusparseSpMM_preprocess")

    def run(self) -> None:
        self._start("cusparseSpMM")

    def _start(self, function: str) -> None:
        _call("cusparseSetStream", _handle(), c_void_p(import_cupy().cuda.get_current_stream().ptr))
        _call(function, _handle(), *self._problem, c_void_p(self.workspace.data.ptr))

    def _dense(self, array: Array) -> c_void_p:
        batch, rows, columns = array.shape
        layout = (*map(c_int64, (rows, columns, columns)), c_void_p(array.data.ptr), FLOAT32)
        matrix = self._describe("cusparseCreateDnMat", "cusparseDestroyDnMat", *layout, ROW_MAJOR)
        if batch > 1:
            _call("cusparseDnMatSetStridedBatch", matrix, batch, c_int64(rows * columns))
        return matrix

    def _describe(self, create: str, destroy: str, *args: object) -> c_void_p:
        descriptor = c_void_p()
        _call(create, byref(descriptor), *args)
        weakref.finalize(self, getattr(library(), destroy), descriptor)
        return descriptor


def _call(function: str, *args: object) -> None:
    if status := getattr(library(), function)(*args):
        raise vendor.failure(function, library().cusparseGetErrorName(status), INSTALL)


@vendor.once_per_gpu
def _handle() -> c_void_p:
    _call("cusparseCreate", byref(handle := c_void_p()))
    return handle
