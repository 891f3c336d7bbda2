"""What the notebooks are made with. docs/interface.md describes each name."""

from warpbook.bench.paper import PAPER_CASES
from warpbook.bench.ratios import best_fp32, geometric_mean, speedup
from warpbook.lessons import edits
from warpbook.lessons.exercise import Budget, Case, Exercise, Output
from warpbook.lessons.explorer import explore
from warpbook.lessons.hardware import describe_device, needs, on_gpu
from warpbook.lessons.magic import load_ipython_extension
from warpbook.lessons.overview import progress
from warpbook.lessons.practice import check, reset, reveal
from warpbook.lessons.results import figure, stored_run
from warpbook.lessons.source import show
from warpbook.lessons.timing import measurements, times
from warpbook.ops.accuracy import relative_error
from warpbook.ops.conv3x3 import reference as reference_conv3x3
from warpbook.ops.probes import Probe
from warpbook.paths import KERNELS
from warpbook.runtime.compiler import compile_file
from warpbook.views.listing import sass
from warpbook.views.pictures import draw_banks

__all__ = [
    "KERNELS",
    "PAPER_CASES",
    "Budget",
    "Case",
    "Exercise",
    "Output",
    "Probe",
    "best_fp32",
    "check",
    "compile_file",
    "describe_device",
    "draw_banks",
    "explore",
    "figure",
    "geometric_mean",
    "load_ipython_extension",
    "measurements",
    "needs",
    "on_gpu",
    "progress",
    "reference_conv3x3",
    "relative_error",
    "reset",
    "reveal",
    "sass",
    "show",
    "speedup",
    "stored_run",
    "times",
]

edits.watch()
