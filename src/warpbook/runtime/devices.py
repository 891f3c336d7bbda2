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


class SimulatedTuring(Simulator):
    """The simulator with a T4's limits, and its instructions."""

    capability = 75
    sm_count = 40
    max_shared_bytes = 64 * 1024


class SimulatedHopper(Simulator):
    """The simulator with an H200's limits, and its instructions."""

    capability = 90
    sm_count = 132
    max_shared_bytes = 227 * 1024


_choice: ContextVar[str | None] = ContextVar("device", default=None)
_capability = ContextVar("capability", default=Simulator.capability)
_gpu = functools.cache(Gpu)
_simulator = functools.cache(Simulator)
_other_cards = {card.capability: card() for card in (SimulatedTuring, SimulatedHopper)}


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
    return _other_cards.get(_capability.get()) or _simulator()


def on_gpu() -> bool:
    return current_device().name == "gpu"


@contextmanager
def device(name: str, *, capability: int | None = None) -> Iterator[None]:
    """Run kernels on "gpu", "simulator" or "auto" in this block, whatever WARPBOOK_DEVICE says.

    `capability` is the card to simulate: 80 for an A100, as at the start, 75 for a T4, or 90 for
    a Hopper. Blocks inside this one keep it unless they name another.
    """
    if capability is not None and name != "simulator":
        raise ValueError(f"Only the device 'simulator' takes a capability, and this is {name!r}")
    if capability not in (None, Simulator.capability, *_other_cards):
        cards = "75 (T4), 80 (A100) or 90 (Hopper)"
        raise ValueError(f"capability is {capability!r}; it must be {cards}")
    choice, card = _choice.set(name), _capability.set(capability or _capability.get())
    try:
        current_device()  # a bad choice fails here, not at the first launch
        yield
    finally:
        _choice.reset(choice)
        _capability.reset(card)
