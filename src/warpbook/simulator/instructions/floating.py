"""Floating-point arithmetic. An `.approx` instruction is computed as exactly as NumPy can."""

from collections.abc import Callable
from functools import cache

import numpy as np

from warpbook.simulator.batch import Step
from warpbook.simulator.instructions.operands import F32, S32, U32, U64, elementwise
from warpbook.simulator.instructions.registry import decodes
from warpbook.simulator.syntax import TYPES, Array, DType, Instruction

F16, F64 = TYPES["f16"], TYPES["f64"]
DIRECTED = ("rz", "rm", "rp")  # rounding towards zero, minus infinity and plus infinity


def flush(a: Array) -> Array:
    """`.ftz`: subnormal numbers become zero."""
    return np.where(np.abs(a) < np.finfo(a.dtype).tiny, a * 0, a)


def saturate(a: Array) -> Array:
    """`.sat`: clamp to [0, 1], with NaN as 0."""
    return np.fmin(np.fmax(a, 0), 1) + 0  # the sum turns -0 into +0


def round_to(dtype: DType, exact: Array, mode: str) -> Array:
    """Round a wider value in one of PTX's four directions."""
    nearest = exact.astype(dtype)
    if mode not in DIRECTED:
        return nearest
    if exact.dtype.kind == "f":
        return _redirect(nearest, exact - nearest, mode)
    low = exact % 2 ** (4 * exact.itemsize)  # doubles hold both parts exactly
    return _redirect(nearest, (exact - low).astype(F64) - nearest + low, mode)


def _redirect(nearest: Array, error: Array, mode: str) -> Array:
    """Step to the neighbouring number where rounding to nearest went the wrong way."""
    if mode == "rz":
        wrong, towards = np.sign(error) * np.sign(nearest) < 0, 0.0
    else:
        wrong, towards = (error < 0, -np.inf) if mode == "rm" else (error > 0, np.inf)
    return np.where(wrong, np.nextafter(nearest, nearest.dtype.type(towards)), nearest)


def from_bfloat(bits: Array) -> Array:
    return (bits.view(np.uint16).astype(U32) << 16).view(F32)


def to_bfloat(a: Array, mode: str = "rn") -> Array:
    bits = a.astype(F32).view(U32)
    if mode != "rz":
        bits = bits + 0x7FFF + (bits >> 16 & 1)
    return np.where(np.isnan(a), 0x7FFF, bits >> 16).astype(np.uint16)


def split_pair(pair: Array) -> tuple[Array, Array]:
    """The low and the high number of an `f16x2`."""
    return pair.astype(np.uint16).view(F16), (pair >> 16).astype(np.uint16).view(F16)


def join_pair(low: Array, high: Array) -> Array:
    """One register from two 16-bit values."""
    return high.view(np.uint16).astype(U32) << 16 | low.view(np.uint16)


def _sum_and_error(a: Array, b: Array) -> tuple[Array, Array]:
    """Knuth's two-sum: the rounded sum, and exactly what rounding lost."""
    total = a + b
    part = total - a
    return total, (a - (total - part)) + (b - part)


def _product_and_error(a: Array, b: Array) -> tuple[Array, Array]:
    """Dekker's product of doubles: halves of 26 bits multiply without rounding."""
    a1, b1 = (((each.view(U64) + (1 << 26)) >> 27 << 27).view(F64) for each in (a, b))
    a0, b0, product = a - a1, b - b1, a * b
    return product, a1 * b1 - product + a1 * b0 + a0 * b1 + a0 * b0


def _fma_and_error(a: Array, b: Array, c: Array) -> tuple[Array, Array]:
    """CUDA's double-precision sin, exp and pow rely on a product that is not rounded."""
    product, low = _product_and_error(a, b)
    total, lost = _sum_and_error(product, c)
    rest = low + lost
    result, error = _sum_and_error(total, rest)
    return np.where(np.isfinite(rest) & (rest != 0), result, total), error


def _fma(a: Array, b: Array, c: Array) -> Array:
    if a.itemsize == 8:
        return _fma_and_error(a, b, c)[0]
    product, c = a.astype(F64) * b.astype(F64), c.astype(F64)  # exact
    total = product + c
    # Rounding twice goes wrong only where the double is inexact, and halfway between two floats:
    # its last 29 bits are 100...0, or it is so small that a float has fewer bits.
    tails = total.ravel().view(S32) << 3
    if tails[tails.argmin()] != -(2**31) or ((total - c == product) & (total - product == c)).all():
        try:
            return _narrow(total, a.dtype)
        except FloatingPointError:
            pass
    return _to_odd(*_sum_and_error(product, c)).astype(a.dtype)


@np.errstate(under="raise")
def _narrow(wide: Array, dtype: DType) -> Array:
    return wide.astype(dtype)


def _to_odd(nearest: Array, error: Array) -> Array:
    """An inexact result's neighbour whose last bit is 1, which a second rounding cannot spoil."""
    moves = (np.abs(error) > 0) & (nearest.view(f"u{nearest.itemsize}") & 1 == 0)
    towards = np.copysign(np.inf, error).astype(nearest.dtype)
    return np.where(moves, np.nextafter(nearest, towards), nearest)


def _bfloat_fma(a: Array, b: Array, c: Array) -> Array:
    """A float that `to_bfloat` will round as it would the exact result."""
    total, error = _sum_and_error(a.astype(F64) * b, c.astype(F64))
    return _to_odd(total.astype(F32), total - total.astype(F32) + error)


def _extreme(pick: np.ufunc, signs: np.ufunc) -> Callable[[Array, Array], Array]:
    """A minimum or maximum for which -0 is less than +0. Equal numbers differ in sign at most."""

    def extreme(a: Array, b: Array) -> Array:
        result, equal, bits = pick(a, b), a == b, f"u{a.itemsize}"
        if equal.any():
            result = np.where(equal, signs(a.view(bits), b.view(bits)).view(a.dtype), result)
        return np.asarray(result)

    return extreme


def _quotient_and_error(a: Array, b: Array) -> tuple[Array, Array]:
    return a / b, _fma(-(a / b), b, a) / b


_FUNCTIONS: dict[str, Callable[..., Array]] = {
    "add": np.add,
    "sub": np.subtract,
    "mul": np.multiply,
    "div": np.divide,
    "fma": _fma,
    "mad": _fma,
    "neg": np.negative,
    "abs": np.abs,
    "min": _extreme(np.fmin, np.bitwise_or),
    "max": _extreme(np.fmax, np.bitwise_and),
    "copysign": lambda a, b: np.copysign(b, a),
    "rcp": np.reciprocal,
    "sqrt": np.sqrt,
    "rsqrt": lambda a: (1 / np.sqrt(a.astype(F64))).astype(a.dtype),
    "sin": np.sin,
    "cos": np.cos,
    "tanh": np.tanh,
    "ex2": np.exp2,
    "lg2": np.log2,
}
_KEEPING_NAN = {
    "min": _extreme(np.minimum, np.bitwise_or),
    "max": _extreme(np.maximum, np.bitwise_and),
}
# The result in float64, and what that lacks.
_WITH_ERROR: dict[str, Callable[..., tuple[Array, Array]]] = {
    "add": _sum_and_error,
    "sub": lambda a, b: _sum_and_error(a, -b),
    "mul": _product_and_error,
    "div": _quotient_and_error,
    "fma": _fma_and_error,
    "mad": _fma_and_error,
    "rcp": lambda a: _quotient_and_error(np.ones_like(a), a),
    "sqrt": lambda a: (np.sqrt(a), _fma(-np.sqrt(a), np.sqrt(a), a) / (2 * np.sqrt(a))),
}


@decodes(
    rf"({'|'.join(_FUNCTIONS)})(\.(r[nzmp]|approx|full|ftz|sat|relu|NaN))*"
    r"\.(f32|f64|b?f16(x2)?)"
)
def _arithmetic(instruction: Instruction) -> Step:
    return elementwise(instruction, *_function(instruction.opcode))


@cache
def _function(opcode: str) -> tuple[Callable[..., Array], DType]:
    name, *modifiers, type_name = opcode.split(".")
    plain = _FUNCTIONS[name]
    if "NaN" in modifiers:
        plain = _KEEPING_NAN[name]
    if name == "fma" and type_name.startswith("bf"):
        plain = _bfloat_fma
    mode = next((each for each in modifiers if each in DIRECTED), None)
    if TYPES[type_name].kind == "f" and {"rn", "approx", "full", "NaN"}.issuperset(modifiers):
        return plain, TYPES[type_name]

    def modified(*values: Array) -> Array:
        if "ftz" in modifiers:
            values = tuple(map(flush, values))
        if mode:
            wide, error = _WITH_ERROR[name](*(value.astype(F64) for value in values))
            result = wide.astype(values[0].dtype)
            result = _redirect(result, wide - result + error, mode)
            if mode == "rm" and name in ("add", "sub", "fma", "mad"):  # there, x - x is -0
                opposite = -plain(-values[0], *values[1:-1], -values[-1])
                result = np.where(result == 0, opposite, result)
        else:
            result = plain(*values)
        if "sat" in modifiers:
            result = saturate(result)
        if "relu" in modifiers:
            result = np.maximum(result, 0)
        return flush(result) if "ftz" in modifiers else result

    def on_single(*values: Array) -> Array:
        if type_name.startswith("bf"):
            return to_bfloat(modified(*map(from_bfloat, values)))
        return modified(*values)

    def on_pairs(*pairs: Array) -> Array:
        lows, highs = zip(*map(split_pair, pairs), strict=True)
        return join_pair(on_single(*lows), on_single(*highs))

    return on_pairs if type_name.endswith("x2") else on_single, TYPES[type_name]
