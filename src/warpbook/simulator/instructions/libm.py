"""`libm.exp.f32` and its like: the C library's functions, computed in float64 and rounded once.

They are not PTX. NVRTC expands such a function from NVIDIA's own library. clang has no such library
here, so its prelude writes these.
"""

import math
from collections.abc import Callable

import numpy as np

from warpbook.simulator.batch import Step
from warpbook.simulator.instructions.operands import elementwise
from warpbook.simulator.instructions.registry import decodes
from warpbook.simulator.syntax import TYPES, Array, Instruction

_erfc = np.vectorize(math.erfc, otypes=[np.float64])


def _sinpi(a: Array) -> Array:
    """Whole turns are taken off before π comes in, so that a whole number gives exactly 0."""
    whole = np.rint(a)
    return np.sin(np.pi * (a - whole)) * (1 - 2 * (whole % 2))


_AS_IN_NUMPY = "exp exp2 expm1 log log2 log10 log1p sin cos tan sinh cosh tanh cbrt hypot fmod "
_AS_IN_NUMPY += "asin acos atan atan2 asinh acosh atanh pow"
_FUNCTIONS: dict[str, Callable[..., Array]] = {
    **{name: getattr(np, name) for name in _AS_IN_NUMPY.split()},
    "exp10": lambda a: 10.0**a,
    "rsqrt": lambda a: 1 / np.sqrt(a),
    "sinpi": _sinpi,
    "cospi": lambda a: _sinpi(0.5 - np.abs(np.fmod(a, 2))),
    "erf": np.vectorize(math.erf, otypes=[np.float64]),
    "erfc": _erfc,
    "normcdf": lambda a: _erfc(-a / math.sqrt(2)) / 2,
}


@decodes(rf"libm\.({'|'.join(_FUNCTIONS)})\.f(32|64)")
def _library_function(instruction: Instruction) -> Step:
    _, name, type_name = instruction.opcode.split(".")
    function, dtype = _FUNCTIONS[name], TYPES[type_name]

    def compute(*values: Array) -> Array:
        return function(*(value.astype(np.float64) for value in values)).astype(dtype)

    return elementwise(instruction, compute, dtype)
