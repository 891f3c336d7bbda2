"""The 3×3 convolution: padding 1, stride 1, and no flip of the filter, as in PyTorch's conv2d."""

import functools
import numbers
from typing import Any

import numpy as np

from warpbook.ops import tuned
from warpbook.ops.call import Call, check_choice, check_size
from warpbook.ops.direct import plan_direct
from warpbook.ops.plan import DATA_FORMATS, ConvShape, Plan
from warpbook.ops.rungs import RUNGS
from warpbook.ops.shortcut import Planner, shortcut
from warpbook.ops.winograd import LAYOUTS, plan_winograd
from warpbook.runtime.base import Array
from warpbook.runtime.devices import Device, current_device

KERNEL_NAMES = ("auto", "direct", *RUNGS, *LAYOUTS, *tuned.PLANNERS)


def conv3x3(
    x: Any,
    w: Any,
    kernel: str = "auto",
    data_format: str = "NCHW",
    *,
    workspace_limit: int | None = None,
) -> Any:
    """Correlate images `x` with 3×3 filters `w`, in float32. The result has x's format and kind.

    `w` is (K, C, 3, 3) with "NCHW" or "NHWC", and (C, 3, 3, K) with "CHWN". `workspace_limit`
    caps the scratch memory in bytes: `auto` then takes the batch in pieces.
    """
    check_choice("kernel", kernel, KERNEL_NAMES)
    check_choice("data_format", data_format, DATA_FORMATS)
    if workspace_limit is not None and not (
        isinstance(workspace_limit, numbers.Integral) and workspace_limit >= 0
    ):
        raise ValueError(f"workspace_limit is {workspace_limit!r}; it must be a count of bytes")
    return convolve(x, w, kernel, data_format, workspace_limit)


def convolve(
    x: Any, w: Any, kernel: str, data_format: str, workspace_limit: int | None = None
) -> Any:
    """`conv3x3` once its options are checked. `kernel` may also be "dynamic"."""
    planner = planner_for(kernel, data_format, workspace_limit)
    if (y := shortcut(x, w, planner)) is not None:
        return y
    with Call(x=x, w=w) as call:
        chosen, result_shape = planner(call.device, call.view("x").shape, call.view("w").shape)
        y = call.empty(result_shape)
        if chosen is None:
            y.fill(0)  # with no channels there are outputs, and each is an empty sum
        else:
            workspace = call.workspace(chosen.workspace_bytes)
            chosen.run(call.floats("x"), call.floats("w"), y, workspace)
        return call.answer(y)


def plan(
    shape: ConvShape,
    kernel: str = "auto",
    data_format: str = "NCHW",
    workspace_limit: int | None = None,
) -> Plan:
    """The launches of one kernel for one shape, on the current device."""
    check_choice("kernel", kernel, KERNEL_NAMES)
    return _plan(current_device(), shape, kernel, data_format, workspace_limit)


@functools.lru_cache(maxsize=1024)
def _plan(device: Device, shape: ConvShape, kernel: str, form: str, limit: int | None) -> Plan:
    if kernel == "direct":
        chosen = plan_direct(shape, form)
    elif kernel in RUNGS:
        chosen = RUNGS[kernel](shape, form)
    elif kernel in LAYOUTS:
        chosen = plan_winograd(shape, form, kernel)
    elif kernel == "dynamic":
        chosen = tuned.plan_dynamic(shape, form)
    else:
        chosen = tuned.PLANNERS.get(kernel, tuned.plan_auto)(shape, form, limit)
    if limit is not None and chosen.workspace_bytes > limit:
        raise ValueError(
            f"workspace_limit is {limit} bytes, but {kernel} needs {chosen.workspace_bytes} here"
        )
    return chosen


@functools.lru_cache(maxsize=1024)
def planner_for(kernel: str, data_format: str, workspace_limit: int | None) -> Planner:
    """The same object for the same options, so that it can be part of a cache's key."""
    return functools.partial(_plan_for, kernel, data_format, workspace_limit)


@functools.lru_cache(maxsize=1024)
def _plan_for(
    kernel: str,
    form: str,
    limit: int | None,
    device: Device,
    x: tuple[int, ...],
    w: tuple[int, ...],
) -> tuple[Plan | None, tuple[int, ...]]:
    """For operands of these shapes: the plan, or None if one is empty, and the result's shape."""
    shape, result_shape = _shapes(x, w, form)
    return None if 0 in shape else _plan(device, shape, kernel, form, limit), result_shape


def _shapes(
    x: tuple[int, ...], w: tuple[int, ...], data_format: str
) -> tuple[ConvShape, tuple[int, ...]]:
    """The convolution that the operands' shapes describe, and the shape of its result."""
    if len(x) != 4:
        raise ValueError(f"x has shape {x}; it must have four axes, {', '.join(data_format)}")
    sizes = dict(zip(data_format.lower(), x, strict=True))
    paper = data_format == "CHWN"
    shape = ConvShape(k=w[-1 if paper else 0] if w else 0, **sizes)
    if w != shape.filter_shape(data_format):
        wanted = f"({shape.c}, 3, 3, K)" if paper else f"(K, {shape.c}, 3, 3)"
        raise ValueError(
            f"w has shape {w}; for x of shape {x} in {data_format} it must be {wanted}"
        )
    result = shape.output_shape(data_format)
    for name, each in (("x", x), ("w", w), ("the result", result)):
        check_size(name, each)
    return shape, result


def error_limit(kernel: str) -> float:
    """The error against float64 that a kernel keeps to, on inputs of a real layer's size."""
    return 2e-6 if kernel in ("direct", *RUNGS, *LAYOUTS) else 5e-6


def reorder(array: Array, source: str, target: str) -> Array:
    """A view with its axes in another order, such as from "NCHW" to "CHWN"."""
    return array.transpose([source.index(axis) for axis in target])


def filter_format(data_format: str) -> str:
    return "CRSK" if data_format == "CHWN" else "KCRS"


def reference(x: Array, w: Array, data_format: str = "NCHW") -> Array:
    """The same convolution in float64, as nine matrix products, in NumPy or CuPy."""
    x = reorder(x, data_format, "NHWC").astype(np.float64)
    w = reorder(w, filter_format(data_format), "RSCK").astype(np.float64)
    n, height, width, c = x.shape
    padded = np.pad(x, ((0, 0), (1, 1), (1, 1), (0, 0)))
    y: Array = sum(
        padded[:, r : r + height, s : s + width].reshape(n * height * width, c) @ w[r, s]
        for r in range(3)
        for s in range(3)
    )
    return reorder(y.reshape(n, height, width, w.shape[-1]), "NHWC", data_format)
