"""The short way through a call whose two operands need nothing done to them.

`Call` takes arrays of any kind, type and layout, and that costs the CPU more time than a tuned
kernel costs the GPU. Contiguous float32 arrays of CuPy or PyTorch on the current GPU need none of
it. Whatever is out of the ordinary gets None here and is left to `Call`.
"""

import sys
from collections.abc import Callable
from operator import itemgetter
from typing import Any

import numpy as np

from warpbook.ops.plan import Plan
from warpbook.runtime.devices import current_device
from warpbook.runtime.gpu import Gpu, explain
from warpbook.runtime.streams import torch_stream

Shape = tuple[int, ...]
Planner = Callable[[Gpu, Shape, Shape], tuple[Plan | None, Shape]]  # the plan, the result's shape

_ALIGNMENT = 16
_AS_NHWC = itemgetter(0, 2, 3, 1)
_FLOAT32 = np.dtype(np.float32)


def shortcut(x: Any, w: Any, planner: Planner) -> Any:
    """The result, as an array of x's kind, or None."""
    torch, cupy = sys.modules.get("torch"), sys.modules.get("cupy")
    if torch and isinstance(x, torch.Tensor) and isinstance(w, torch.Tensor):
        return with_tensors(x, w, planner)
    if cupy and isinstance(x, cupy.ndarray) and isinstance(w, cupy.ndarray):
        return _with_cupy(cupy, x, w, planner)
    return None


def with_tensors(x: Any, w: Any, planner: Planner, channels_last: bool = False) -> Any:
    """`shortcut` for PyTorch's tensors.

    With `channels_last`, x and the result have the shape NCHW, and lie in memory as NHWC. The
    planner sees them as they lie.
    """
    torch = sys.modules["torch"]
    if not (x.is_cuda and w.is_cuda and x.dtype is w.dtype is torch.float32):
        return None
    if torch.is_grad_enabled() and (x.requires_grad or w.requires_grad):
        return None
    if x.is_neg() or w.is_neg():  # a negation that is not yet in memory
        return None
    device = _gpu_of(x.get_device(), w.get_device())
    x_at, w_at = x.data_ptr(), w.data_ptr()
    form = torch.channels_last if channels_last else torch.contiguous_format
    dense = x.is_contiguous(memory_format=form) and w.is_contiguous()
    if not (device and dense) or (x_at | w_at) % _ALIGNMENT:
        return None
    x_shape = _AS_NHWC(x.shape) if channels_last else tuple(x.shape)
    plan, shape = planner(device, x_shape, tuple(w.shape))
    if not (plan and plan.run_at):
        return None
    stream, size = torch_stream(device.index), plan.workspace_bytes
    try:
        y = _empty_channels_last(x, *shape) if channels_last else x.new_empty(shape)
        # torch.cuda.caching_allocator_alloc without its wrapper, which costs more than a tensor.
        workspace = size and torch._C._cuda_cudaCachingAllocator_raw_alloc(size, stream)
    except (torch.cuda.OutOfMemoryError, AttributeError):
        return None
    try:
        _run(plan.run_at, stream, x_at, w_at, y.data_ptr(), workspace)
    finally:
        if workspace:  # only later work on this stream reuses it
            torch.cuda.caching_allocator_delete(workspace)
    return y


def _empty_channels_last(like: Any, n: int, height: int, width: int, c: int) -> Any:
    return like.new_empty_strided((n, c, height, width), (height * width * c, 1, width * c, c))


def _with_cupy(cupy: Any, x: Any, w: Any, planner: Planner) -> Any:
    device = _gpu_of(x.data.device_id, w.data.device_id)
    if not (device and x.dtype == w.dtype == _FLOAT32):
        return None
    x_at, w_at = x.data.ptr, w.data.ptr
    if (x_at | w_at) % _ALIGNMENT or not (x.flags.c_contiguous and w.flags.c_contiguous):
        return None
    plan, result_shape = planner(device, x.shape, w.shape)
    stream = cupy.cuda.get_current_stream()
    if not (plan and plan.run_at) or (stream.ptr and stream.is_capturing()):
        return None  # in a capture, Call keeps the memory that the graph will use
    try:
        y, workspace = cupy.ndarray(result_shape, _FLOAT32), cupy.cuda.alloc(plan.workspace_bytes)
    except cupy.cuda.memory.OutOfMemoryError:
        return None
    _run(plan.run_at, stream.ptr, x_at, w_at, y.data.ptr, workspace.ptr)
    return y


def _gpu_of(x_index: int, w_index: int) -> Gpu | None:
    device = current_device()
    return device if isinstance(device, Gpu) and x_index == w_index == device.index else None


def _run(run_at: Callable[..., None], *handles: int) -> None:
    try:
        run_at(*handles)
    except RuntimeError as error:
        raise explain(error) or error from None
