"""GPU kernels to learn from. They run on an NVIDIA GPU, or without one on a simulator."""

from warpbook.bench.calls import time
from warpbook.console import spare_stdout as _spare_stdout
from warpbook.errors import CompileError, CompileWarning, KernelFault
from warpbook.ops.conv1x1 import conv1x1
from warpbook.ops.conv3x3 import conv3x3
from warpbook.ops.gemv import gemv
from warpbook.ops.matmul import matmul
from warpbook.ops.sparse import compile_sparse
from warpbook.runtime.devices import device
from warpbook.runtime.module import load
from warpbook.simulator.banks import wavefronts
from warpbook.views.comparison import compare
from warpbook.views.microscope import trace

__all__ = [
    "CompileError",
    "CompileWarning",
    "KernelFault",
    "compare",
    "compile_sparse",
    "conv1x1",
    "conv3x3",
    "device",
    "gemv",
    "load",
    "matmul",
    "time",
    "trace",
    "wavefronts",
]

_spare_stdout()
