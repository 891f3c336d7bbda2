"""PyTorch's autotuned convolution, as one more baseline where PyTorch is installed.

It reaches cuDNN engines that the eight named algorithms do not.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from warpbook.bench.rows import Row
from warpbook.bench.trial import LibraryFault, MissingLibrary, Prepared, trial
from warpbook.runtime.devices import current_device
from warpbook.runtime.timer import Action, Timing, capture_with_torch, time_calls

# With a limit of 0 PyTorch tries all of cuDNN's engines, and not only the first ten. It has to be
# given to `cudnn.flags`, which puts whatever it is not given back to its default.
AUTOTUNING = {"benchmark": True, "benchmark_limit": 0}
FORMATS = ("contiguous_format", "channels_last")  # of memory, by their names in torch


def library() -> Any:
    try:
        import torch
    except (ImportError, OSError) as error:  # the second if a library of its own is missing
        raise MissingLibrary(f"PyTorch cannot be imported ({error}): pip install torch") from None
    if not torch.cuda.is_available():
        raise MissingLibrary("This PyTorch cannot use the GPU: install a build for its CUDA")
    return torch


def version() -> str:
    return str(library().__version__)


def measure(row: Row, x: Any, w: Any, expected: Any) -> Row:
    """Check and time conv2d in the row's data format and math. `w` is KCRS."""
    channels_last = row.data_format == "NHWC"
    operands: list[Any] = []

    def convolve() -> Any:
        torch = library()
        with torch.backends.cudnn.flags(True, **AUTOTUNING, allow_tf32=row.math == "tf32"):
            try:
                return torch.nn.functional.conv2d(*operands, padding=w.shape[-1] // 2)
            except torch.cuda.OutOfMemoryError:
                raise
            except RuntimeError as error:  # PyTorch has no narrower type for cuDNN's failures
                raise LibraryFault(str(error)) from error

    def prepare() -> Prepared:
        torch = library()
        output = current_device().xp.empty(expected.shape, np.float32)
        images, filters, result = map(torch.from_dlpack, (x, w, output))
        if channels_last:  # to PyTorch, that is an NCHW tensor with other strides
            images, result = images.permute(0, 3, 1, 2), result.permute(0, 3, 1, 2)
            filters = filters.contiguous(memory_format=torch.channels_last)
        operands.extend((images, filters))
        return Prepared(lambda: result.copy_(convolve()), output, workspace_bytes=None)

    def timer(_: Sequence[Action]) -> Timing:
        """conv2d makes its own output. Copying that is part of the check, and not of the time."""
        try:
            return time_calls(convolve, capture=capture_with_torch)
        finally:
            library().cuda.empty_cache()

    return trial(row, prepare, expected, timer=timer)
