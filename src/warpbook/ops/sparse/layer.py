"""A pruned 1×1 convolution layer, which compiles its kernel when it first meets an input size."""

import functools
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from warpbook.errors import SetupError
from warpbook.ops.call import Call, check_choice, check_size
from warpbook.ops.sparse import tuning
from warpbook.ops.sparse.blocking import Blocking, candidates, check_option, default_blocking
from warpbook.ops.sparse.design import Design, Operation
from warpbook.ops.sparse.generator import KERNEL_NAME, compile_design, compile_designs, generate
from warpbook.ops.sparse.weights import as_bias, as_matrix
from warpbook.runtime.base import Array
from warpbook.runtime.devices import Device, current_device
from warpbook.runtime.kernel import Kernel
from warpbook.runtime.launcher import Launcher, Step
from warpbook.runtime.timer import time_calls

FORMATS = ("NCHW", "NHWC")
MAX_IMAGE_ELEMENTS = 2**29  # a channel's offset in bytes is a signed 32-bit constant

Run = Callable[[Array, Array | None, Array], None]  # x, residual, y


def compile_sparse(
    w: Any,
    bias: Any = None,
    *,
    relu: bool = False,
    transposed: bool = False,
    data_format: str = "NCHW",
    output_format: str | None = None,
    rows: int | None = None,
    pixels: int | None = None,
    groups: int | None = None,
) -> "SparseLayer":
    """A 1×1 convolution with the pruned weights `w` written into its kernel.

    `w` is (K,C) or (K,C,1,1), or (C,K) if `transposed`: an array, a sparse matrix, or their file.
    `layer(x, residual=None)` gives w·x + bias + residual, through ReLU if `relu`. The input is in
    `data_format`, and so is the output unless `output_format` says otherwise.

    A block of the kernel computes `rows` × `pixels` outputs with `groups` threads for each pixel.
    Those left out are chosen for the input's size, or measured by `layer.tune(x)`.
    """
    output_format = data_format if output_format is None else output_format
    check_choice("data_format", data_format, FORMATS)
    check_choice("output_format", output_format, FORMATS)
    given = {"rows": rows, "pixels": pixels, "groups": groups}
    fixed = {name: check_option(name, value) for name, value in given.items() if value is not None}
    matrix = as_matrix(w, transposed)
    formats = data_format == "NHWC", output_format == "NHWC"
    return SparseLayer(Operation(matrix, as_bias(bias, len(matrix)), bool(relu), *formats), fixed)


class SparseLayer:
    """What `compile_sparse` returns."""

    def __init__(self, operation: Operation, fixed: dict[str, int]) -> None:
        self.operation = operation
        self._fixed = fixed
        self._runs: dict[tuple[Device, int, int, bool], tuple[Design, Run]] = {}
        self._kernels: dict[tuple[Device, object], Kernel] = {}
        self._latest = self.design(batch=1, plane=1)  # also refuses a blocking that cannot run

    def __repr__(self) -> str:
        w = self.operation.w
        return f"<sparse layer: {w.shape[1]} to {w.shape[0]} channels, {(w != 0).sum()} non-zeros>"

    @property
    def source(self) -> str:
        """The kernel's CUDA source for the latest input, or at first for a single pixel."""
        return generate(self._latest)

    @property
    def blocking(self) -> Blocking:
        """How the kernel in `source` cuts up its work."""
        return self._latest.blocking

    def __call__(self, x: Any, residual: Any = None) -> Any:
        with Call(x=x, residual=residual) as call:
            batch, plane, shape = self._sizes(call)
            if residual is not None and call.shape("residual") != shape:
                raise ValueError(
                    f"residual has shape {call.shape('residual')}; it must be the output's, {shape}"
                )
            y = call.empty(shape)
            if y.size:
                if (key := (call.device, batch, plane, residual is not None)) not in self._runs:
                    design = replace(self.design(batch, plane), residual=residual is not None)
                    self._runs[key] = design, self.launcher(design)
                self._latest, run = self._runs[key]
                added = None if residual is None else call.floats("residual", alignment=4)
                run(call.floats("x", alignment=4), added, y)
            return call.answer(y)

    def tune(self, x: Any) -> dict[Blocking, float]:
        """Time likely blockings on this input, and keep the fastest for inputs of its size.

        The choice is kept on disk too. Returns each blocking's microseconds, fastest first.
        """
        with Call(x=x) as call:
            batch, plane, shape = self._sizes(call)
            device = call.device
            if 0 in shape:
                raise ValueError(f"x gives an empty result, {shape}, so there is nothing to tune")
            if device.name != "gpu":
                raise SetupError("Tuning needs a GPU: the simulator gives no kernel times.")
            blockings = candidates(self.operation.w, batch * plane, device, self._fixed)
            default = self.design(batch, plane, tuned=False)
            designs = [replace(default, blocking=blocking) for blocking in blockings]
            designs = [design for design in designs if design.fits]
            compile_designs(designs, device.arch)
            buffers = call.floats("x", alignment=4), None, call.empty(shape)
            times = {
                design: time_calls(functools.partial(self.launcher(design), *buffers))
                for design in designs
            }
        designs.sort(key=lambda design: times[design].median_us)
        self._latest = designs[0]
        self._runs.clear()
        tuning.keep(self._choice_path(device, batch, plane), designs[0].blocking)
        return {design.blocking: times[design].median_us for design in designs}

    def design(self, batch: int, plane: int, tuned: bool = True) -> Design:
        """The kernel for `batch` images of `plane` pixels, as tuned or else by default."""
        device = current_device()
        kept = tuning.recall(self._choice_path(device, batch, plane)) if tuned else None
        blocking = kept or default_blocking(self.operation.w, batch * plane, device, self._fixed)
        design = Design(self.operation, device, batch, plane, blocking)
        if not design.fits:
            raise ValueError(
                f"A block with {blocking} needs {design.shared_bytes:,} bytes of shared memory; "
                f"this device allows {device.max_shared_bytes:,}"
            )
        return design

    def launcher(self, design: Design, overlap: bool = True) -> Run:
        """A function that only launches, on arrays of the device that are already right."""
        device = current_device()
        if (key := (device, design.constants)) not in self._kernels:
            self._kernels[key] = Kernel(device, compile_design(design, device.arch), KERNEL_NAME)
        geometry = (
            design.grid,
            (design.blocking.pixels, design.blocking.groups),
            design.shared_bytes,
        )
        pixels = design.batch * design.plane
        return Launcher([Step(self._kernels[key], *geometry, (0, 1, 2), (pixels,), early=overlap)])

    def _choice_path(self, device: Device, batch: int, plane: int) -> Path:
        return tuning.choice_path(self.operation, device, (batch, plane, self._fixed))

    def _sizes(self, call: Call) -> tuple[int, int, tuple[int, ...]]:
        """The batch, the pixels of one image, and the output's shape."""
        op = self.operation
        k, c = op.w.shape
        axes = "N,H,W,C" if op.nhwc_in else "N,C,H,W"
        size = dict(zip(axes.split(","), call.shape("x", axes), strict=True))
        if size["C"] != c:
            raise ValueError(
                f"x has shape {call.shape('x')}, which as ({axes}) is {size['C']} channels; "
                f"the weights take {c}"
            )
        batch, height, width = size["N"], size["H"], size["W"]
        if not op.nhwc_in and c * height * width > MAX_IMAGE_ELEMENTS:
            raise ValueError(
                f"x has {c * height * width:,} elements in one image; the kernel takes at most "
                f"{MAX_IMAGE_ELEMENTS:,}. Split the image into several calls."
            )
        shape = (batch, height, width, k) if op.nhwc_out else (batch, k, height, width)
        check_size("the result", shape)
        return batch, height * width, shape
