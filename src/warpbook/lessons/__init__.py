"""What the notebooks are made with: exercises, the `%%cuda` magic, listings, times, explorers."""

from warpbook.lessons.explorer import explore
from warpbook.lessons.hardware import describe_device, needs, on_gpu
from warpbook.lessons.magic import load_ipython_extension
from warpbook.lessons.practice import check, reveal
from warpbook.lessons.source import show
from warpbook.lessons.timing import measurements, times

__all__ = [
    "check",
    "describe_device",
    "explore",
    "load_ipython_extension",
    "measurements",
    "needs",
    "on_gpu",
    "reveal",
    "show",
    "times",
]
