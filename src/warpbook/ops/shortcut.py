"""The short way through a call whose two operands need nothing done to them.

`Call` takes arrays of any kind, type and layout, and that costs the CPU more time than a tuned
kernel costs the GPU. Contiguous float32 arrays of CuPy or PyTorch on the current GPU need none of
it. Whatever is out of the ordinary gets None here and is left to `Call`.
"""

import functools
import math
import sys
from collections.abc import Callable
from operator import attrgetter, itemgetter
from typing import Any, NamedTuple

import numpy as np

from warpbook.ops.plan import Plan
from warpbook.runtime.devices import Device, current_device
from warpbook.runtime.gpu import Gpu, explain
from warpbook.runtime.streams import torch_stream

Shape = tuple[int, ...]
Planner = Callable[[Device, Shape, Shape], tuple[Plan | None, Shape]]  # and the result's shape

_ALIGNMENT = 16
_AS_NHWC, _AS_NCHW = itemgetter(0, 2, 3, 1), itemgetter(0, 3, 1, 2)
_FLOAT32 = np.dtype(np.float32)
_KIND = attrgetter("shape", "dtype", "device")

_Layout = tuple[tuple[Shape, Any, Any], Shape]  # a tensor's kind, and its strides


class _Ready(NamedTuple):
    """All that a call needs but its addresses and its stream."""

    run_at: Callable[..., None]
    workspace_bytes: int
    gpu_index: int
    result_shape: Shape
    result_strides: Shape


def shortcut(x: Any, w: Any, planner: Planner) -> Any:
    """The result, as an array of x's kind, or None."""
    torch, cupy = sys.modules.get("torch"), sys.modules.get("cupy")
    if torch and isinstance(x, torch.Tensor) and isinstance(w, torch.Tensor):
        wants_gradient = torch.is_grad_enabled() and (x.requires_grad or w.requires_grad)
        return None if wants_gradient else with_tensors(x, w, planner)
    if cupy and isinstance(x, cupy.ndarray) and isinstance(w, cupy.ndarray):
        return _with_cupy(cupy, x, w, planner)
    return None


def with_tensors(x: Any, w: Any, planner: Planner, nhwc_planner: Planner | None = None) -> Any:
    """`shortcut` for PyTorch's tensors, whether or not they want a gradient.

    With `nhwc_planner`, x may also be `channels_last`, and then so is the result. That planner sees
    their shapes as they lie in memory.
    """
    if not (x.is_cuda and w.is_cuda) or x.is_neg() or w.is_neg():  # negated, but not in memory
        return None
    layouts = (_KIND(x), x.stride()), (_KIND(w), w.stride())
    ready = _prepare(current_device(), planner, nhwc_planner, *layouts)
    x_at, w_at = x.data_ptr(), w.data_ptr()
    if ready is None or (x_at | w_at) % _ALIGNMENT:
        return None
    run_at, size, index, shape, strides = ready
    torch, stream = sys.modules["torch"], torch_stream(index)
    try:
        y = x.new_empty_strided(shape, strides)
        # torch.cuda.caching_allocator_alloc without its wrapper, which costs more than a tensor.
        workspace = size and torch._C._cuda_cudaCachingAllocator_raw_alloc(size, stream)
    except (torch.cuda.OutOfMemoryError, AttributeError):
        return None
    try:
        _run(run_at, stream, x_at, w_at, y.data_ptr(), workspace)
    finally:
        if workspace:  # only later work on this stream reuses it
            torch.cuda.caching_allocator_delete(workspace)
    return y


@functools.lru_cache(maxsize=1024)
def _prepare(
    device: Device, planner: Planner, nhwc_planner: Planner | None, x: _Layout, w: _Layout
) -> _Ready | None:
    """A network repeats its few layouts, and in eager mode it waits for the CPU."""
    (x_shape, x_type, x_place), x_strides = x
    (w_shape, w_type, w_place), w_strides = w
    if not (isinstance(device, Gpu) and x_place.index == w_place.index == device.index):
        return None
    floats = x_type is w_type is sys.modules["torch"].float32
    if not (floats and len(x_shape) == 4 and _is_dense(w_shape, w_strides)):
        return None
    channels_last = not _is_dense(x_shape, x_strides)
    if channels_last:
        x_shape = _AS_NHWC(x_shape)
        if not (nhwc_planner and _is_dense(x_shape, _AS_NHWC(x_strides))):
            return None
        planner = nhwc_planner
    try:
        plan, shape = planner(device, tuple(x_shape), tuple(w_shape))
    except ValueError:  # the caller says what is wrong, in its own terms
        return None
    if not (plan and plan.run_at):
        return None
    result = shape, _dense_strides(shape)
    shape, strides = map(_AS_NCHW, result) if channels_last else result
    return _Ready(plan.run_at, plan.workspace_bytes, device.index, shape, strides)


def _dense_strides(shape: Shape) -> Shape:
    return tuple(math.prod(shape[axis + 1 :]) for axis in range(len(shape)))


def _is_dense(shape: Shape, strides: Shape) -> bool:
    pairs = zip(shape, strides, _dense_strides(shape), strict=True)
    return all(size == 1 or stride == dense for size, stride, dense in pairs)


def _with_cupy(cupy: Any, x: Any, w: Any, planner: Planner) -> Any:
    device = current_device()
    here = isinstance(device, Gpu) and x.data.device_id == w.data.device_id == device.index
    if not (here and x.dtype == w.dtype == _FLOAT32):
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


def _run(run_at: Callable[..., None], *handles: int) -> None:
    try:
        run_at(*handles)
    except RuntimeError as error:
        raise explain(error) or error from None
