"""A thin binding of cudnnConvolutionForward, the one way to pick a cuDNN algorithm by name."""

import functools
import weakref
from contextlib import suppress
from ctypes import byref, c_float, c_size_t, c_void_p
from typing import Any

from warpbook.bench.baselines import torch_conv, vendor
from warpbook.bench.trial import MissingLibrary, Unsupported
from warpbook.ops.plan import ConvShape

# cudnnConvolutionFwdAlgo_t, in the order of its values.
ALGORITHMS = (
    "implicit_gemm",
    "implicit_precomp_gemm",
    "gemm",
    "direct",
    "fft",
    "fft_tiling",
    "winograd",
    "winograd_nonfused",
)
# cudnnMathType_t. CUDNN_DEFAULT_MATH allows TF32, and only CUDNN_FMA_MATH rules it out.
MATH_TYPES = {"tf32": 0, "fp32": 3}
ORDERS = {"NCHW": 0, "NHWC": 1, "KCRS": 0, "KRSC": 1}  # cudnnTensorFormat_t
DATA_FLOAT = 0
CROSS_CORRELATION = 1

INSTALL = "pip install nvidia-cudnn-cu12 (or nvidia-cudnn-cu13 beside cupy-cuda13x)"


@functools.cache
def library() -> Any:
    # A process can hold only one cuDNN, and PyTorch insists on its own. So let PyTorch go first:
    # the pathfinder then answers with the copy that is already loaded.
    with suppress(MissingLibrary):
        torch_conv.library()
    cudnn = vendor.load("cuDNN", INSTALL, "cudnnGetErrorString")
    cudnn.cudnnGetVersion.restype = c_size_t
    return cudnn


def version() -> str:
    number = library().cudnnGetVersion()
    major, rest = divmod(number, 10_000 if number >= 90_000 else 1000)  # cuDNN 9 added a digit
    return f"{major}.{rest // 100}.{rest % 100}"


def call(function: str, *args: object) -> None:
    if status := getattr(library(), function)(*args):
        raise vendor.failure(function, library().cudnnGetErrorString(status), INSTALL)


@vendor.once_per_gpu
def _handle() -> c_void_p:
    handle = c_void_p()
    call("cudnnCreate", byref(handle))
    return handle


class Convolution:
    """One algorithm on one shape: float32, stride 1, and padding that keeps the image's size.

    `filter_format` is the order in which it wants its filters: that of the images, unless the
    algorithm takes NHWC images only with KCRS filters.
    """

    def __init__(
        self, shape: ConvShape, algorithm: str, data_format: str, math: str, size: int = 3
    ) -> None:
        self.algorithm = ALGORITHMS.index(algorithm)
        self.x, self.y = self._descriptor("Tensor"), self._descriptor("Tensor")
        self.w, self.conv = self._descriptor("Filter"), self._descriptor("Convolution")

        order = ORDERS[data_format]
        for tensor, channels in ((self.x, shape.c), (self.y, shape.k)):
            sizes = (shape.n, channels, shape.h, shape.w)
            call("cudnnSetTensor4dDescriptor", tensor, order, DATA_FLOAT, *sizes)
        padding = (size // 2, size // 2)
        stride = dilation = (1, 1)
        geometry = (*padding, *stride, *dilation, CROSS_CORRELATION)
        call("cudnnSetConvolution2dDescriptor", self.conv, *geometry, DATA_FLOAT)
        call("cudnnSetConvolutionMathType", self.conv, MATH_TYPES[math])

        filters = (shape.k, shape.c, size, size)
        try:
            self._take_filters(filters, "KRSC" if data_format == "NHWC" else "KCRS")
        except Unsupported:
            self._take_filters(filters, "KCRS")

    def _take_filters(self, sizes: tuple[int, ...], filter_format: str) -> None:
        """Asking for the workspace's size is also how one learns that cuDNN refuses."""
        self.filter_format = filter_format
        call("cudnnSetFilter4dDescriptor", self.w, DATA_FLOAT, ORDERS[filter_format], *sizes)
        needed = c_size_t()
        problem = (self.x, self.w, self.conv, self.y, self.algorithm)
        call("cudnnGetConvolutionForwardWorkspaceSize", _handle(), *problem, byref(needed))
        self.workspace_bytes = needed.value

    def _descriptor(self, kind: str) -> c_void_p:
        descriptor = c_void_p()
        call(f"cudnnCreate{kind}Descriptor", byref(descriptor))
        weakref.finalize(self, getattr(library(), f"cudnnDestroy{kind}Descriptor"), descriptor)
        return descriptor

    def run(self, x: Any, w: Any, y: Any, workspace: Any) -> None:
        """y = conv(x, w) for CuPy arrays, on the current stream."""
        import cupy

        call("cudnnSetStream", _handle(), c_void_p(cupy.cuda.get_current_stream().ptr))
        call(
            "cudnnConvolutionForward",
            _handle(),
            byref(c_float(1)),  # y = 1·conv(x, w) + 0·y
            *(self.x, c_void_p(x.data.ptr)),
            *(self.w, c_void_p(w.data.ptr)),
            *(self.conv, self.algorithm),
            *(c_void_p(workspace.data.ptr), c_size_t(self.workspace_bytes)),
            byref(c_float(0)),
            *(self.y, c_void_p(y.data.ptr)),
        )
