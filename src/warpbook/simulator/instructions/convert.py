"""Conversions between number types, and between address spaces."""

from collections.abc import Callable

import numpy as np

from warpbook.simulator.batch import Step
from warpbook.simulator.instructions.floating import (
    F64,
    flush,
    from_bfloat,
    join_pair,
    round_to,
    saturate,
    to_bfloat,
)
from warpbook.simulator.instructions.operands import F32, PRED, S64, U32, elementwise
from warpbook.simulator.instructions.registry import decodes
from warpbook.simulator.memory import (
    GENERIC_BASE,
    LOCAL_WINDOW,
    SHARED_WINDOW,
    WINDOW_BITS,
)
from warpbook.simulator.syntax import TYPES, Array, DType, Instruction

_TO_WHOLE = {"rni": np.rint, "rzi": np.trunc, "rmi": np.floor, "rpi": np.ceil}
_NUMBER = r"\.([su](8|16|32|64)|f(16|32|64)|bf16)"


def _float_to_integer(a: Array, dtype: DType) -> Array:
    """Out-of-range values clamp. NaN gives 0, except that 64-bit types give the top bit alone."""
    limits, wide = np.iinfo(dtype), a.astype(F64)
    clamped = np.where(wide >= limits.max, limits.max, np.fmax(wide, limits.min).astype(dtype))
    is_wide = 8 in (a.itemsize, dtype.itemsize)
    nan = np.array(1 << (limits.bits - 1) if is_wide else 0, np.uint64).astype(dtype)
    return np.where(np.isnan(a), nan, clamped)


def _converter(modifiers: list[str], to: str, source: str) -> Callable[[Array], Array]:
    dtype = TYPES[to]
    mode = next((each for each in modifiers if each[0] == "r" and each != "relu"), "rn")
    if to[0] in "su" and source[0] in "su":
        if "sat" not in modifiers:
            return lambda a: a.astype(dtype)
        one, other = np.iinfo(dtype), np.iinfo(TYPES[source])
        return lambda a: a.clip(max(one.min, other.min), min(one.max, other.max)).astype(dtype)

    def convert(a: Array) -> Array:
        if source == "bf16":
            a = from_bfloat(a)
        if "ftz" in modifiers and source == "f32":
            a = flush(a)
        if mode in _TO_WHOLE:
            a = _TO_WHOLE[mode](a)
        if to[0] in "su":
            return _float_to_integer(a, dtype)
        if "relu" in modifiers:
            a = np.maximum(a, 0)
        if "sat" in modifiers:
            a = saturate(a)
        if "satfinite" in modifiers:
            largest = float.fromhex("0x1.fep127") if to == "bf16" else np.finfo(dtype).max
            a = a.clip(-largest, largest)
        return to_bfloat(a, mode) if to == "bf16" else round_to(dtype, a, mode)

    return convert


@decodes(rf"cvt(\.(r[nzmp]i?|ftz|sat|relu|satfinite))*{_NUMBER}{_NUMBER}")
def _convert(instruction: Instruction) -> Step:
    *modifiers, to, source = instruction.modifiers
    return elementwise(instruction, _converter(modifiers, to, source), TYPES[to], TYPES[source])


@decodes(r"cvt(\.(r[nz]|relu|satfinite))+\.b?f16x2\.f32")
def _convert_pair(instruction: Instruction) -> Step:
    *modifiers, to, source = instruction.modifiers
    convert = _converter(modifiers, to.removesuffix("x2"), source)

    def pack(high: Array, low: Array) -> Array:
        return join_pair(convert(low), convert(high))

    return elementwise(instruction, pack, U32, F32)


@decodes(r"cvt\.rna\.tf32\.f32")
def _convert_to_tf32(instruction: Instruction) -> Step:
    """Keeps 10 of the 23 fraction bits. Ties round away from zero."""

    def convert(a: Array) -> Array:
        return np.where(np.isnan(a), 0x7FFFE000, (a.view(U32) + 0x1000) & 0xFFFFE000)

    return elementwise(instruction, convert, U32, F32)


@decodes(r"cvt\.pack\.sat\.[su](8\.s32\.b32|16\.s32)")
def _pack_integers(instruction: Instruction) -> Step:
    limits = np.iinfo(instruction.dtype)

    def pack(a: Array, b: Array, rest: Array | int = 0) -> Array:
        a, b = (each.clip(limits.min, limits.max) & (1 << limits.bits) - 1 for each in (a, b))
        return rest << 16 | a << limits.bits | b

    return elementwise(instruction, pack, TYPES["s32"])


@decodes(r"cvta(\.to)?\.(global|shared|local|const|param)(::cta)?\.u64")
def _convert_address(instruction: Instruction) -> Step:
    """Shared and local addresses count from zero. The others are generic already."""
    base = GENERIC_BASE.get(instruction.modifiers[-2].removesuffix("::cta"), 0)
    shift = -base if "to" in instruction.modifiers else base
    return elementwise(instruction, lambda a: a + shift, S64)


@decodes(r"isspacep\.(global|shared(::cta|::cluster)?|local)")
def _is_in_space(instruction: Instruction) -> Step:
    space = instruction.modifiers[0].partition("::")[0]

    def test(address: Array) -> Array:
        window = address >> WINDOW_BITS
        if space == "global":
            return window > LOCAL_WINDOW
        return window == (SHARED_WINDOW if space == "shared" else LOCAL_WINDOW)

    return elementwise(instruction, test, PRED, S64)
