"""Which device runs the kernels."""

import functools
import os
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from warpbook.errors import SetupError
from warpbook.runtime.base import Device
from warpbook.runtime.driver import find_card
from warpbook.runtime.gpu import Gpu, import_cupy
from warpbook.runtime.simulated import Simulator, checked

__all__ = ["Device", "checked", "current_device", "device", "gpu_present", "on_gpu"]

_choice: ContextVar[str | None] = ContextVar("device", default=None)
_gpu = functools.cache(Gpu)
_simulator = functools.cache(Simulator)


def gpu_present() -> bool:
    return find_card() is not None


def current_device() -> Device:
    choice = _choice.get()
    if choice is None:
        choice = os.environ.get("WARPBOOK_DEVICE", "").strip().lower() or "auto"
    if choice not in ("auto", "gpu", "simulator"):
        raise ValueError(
            f"The device (from wb.device or WARPBOOK_DEVICE) is {choice!r}; "
            "it must be 'auto', 'gpu' or 'simulator'"
        )
    if choice != "simulator" and gpu_present():
        return _gpu(import_cupy().cuda.runtime.getDevice())
    if choice == "gpu":
        raise SetupError(
            "The device 'gpu' was asked for, but no NVIDIA GPU or driver was found. "
            "Use 'auto' or 'simulator' to run without one."
        )
    return _simulator()


def on_gpu() -> bool:
    return current_device().name == "gpu"


@contextmanager
def device(name: str) -> Iterator[None]:
    """Run kernels on "gpu", "simulator" or "auto" in this block, whatever WARPBOOK_DEVICE says."""
    token = _choice.set(name)
    try:
        current_device()  # a bad choice fails here, not at the first launch
        yield
    finally:
        _choice.reset(token)
