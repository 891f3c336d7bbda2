"""Integer arithmetic. NumPy's arrays wrap around just as the GPU's registers do."""

from collections.abc import Callable

import numpy as np

from warpbook.simulator.batch import Batch, Step
from warpbook.simulator.instructions.operands import (
    S32,
    S64,
    U32,
    U64,
    elementwise,
    reader,
    results,
    unsigned,
)
from warpbook.simulator.instructions.registry import INTEGER, decodes
from warpbook.simulator.syntax import TYPES, Array, DType, Instruction

_BY_ZERO = (
    "Integer division by zero. A GPU goes on with a meaningless result, so test the divisor first."
)


def _remainder(a: Array, b: Array) -> Array:
    return np.where(b == 0, ~np.zeros_like(a), np.fmod(a, b))


def _divide(a: Array, b: Array) -> Array:
    """Rounds towards zero, where NumPy rounds down. Dividing by zero sets every bit."""
    quotient = a // b if a.dtype.kind == "u" else (a - np.fmod(a, b)) // b
    return quotient if b.all() else np.where(b == 0, ~np.zeros_like(a), quotient)


def _wider(dtype: DType) -> DType:
    return np.dtype(f"{dtype.kind}{2 * dtype.itemsize}")


def _multiply_high(a: Array, b: Array) -> Array:
    if a.itemsize < 8:
        return (np.multiply(a, b, dtype=_wider(a.dtype)) >> 8 * a.itemsize).astype(a.dtype)
    # There is no 128-bit type, so multiply as on paper, with digits of 32 bits.
    (a1, a0), (b1, b0) = (np.divmod(each.view(U64), 2**32) for each in (a, b))
    middle = a1 * b0 + (a0 * b0 >> 32)
    high = (a1 * b1 + (middle >> 32) + ((middle % 2**32 + a0 * b1) >> 32)).view(a.dtype)
    return high - b * (a < 0) - a * (b < 0)


_PLAIN: dict[str, Callable[..., Array]] = {
    "add": np.add,
    "sub": np.subtract,
    "div": _divide,
    "rem": _remainder,
    "min": np.minimum,
    "max": np.maximum,
    "abs": np.abs,
    "neg": np.negative,
    "sad": lambda a, b, c: np.maximum(a, b) - np.minimum(a, b) + c,
}


@decodes(rf"({'|'.join(_PLAIN)}){INTEGER}")
def _plain(instruction: Instruction) -> Step:
    step = elementwise(instruction, _PLAIN[instruction.name], instruction.dtype)
    if instruction.name not in ("div", "rem"):
        return step
    divisor = reader(instruction.operands[2], instruction.dtype)

    def checked_step(batch: Batch) -> None:
        if batch.unset:
            is_zero = (divisor(batch) == 0) & (batch.unset.of(instruction.operands[2]) == 0)
            batch.unset.undefined(is_zero, "division_by_zero", lambda _: _BY_ZERO)
        step(batch)

    return checked_step


@decodes(r"(add|sub)\.sat\.s32")
def _saturating(instruction: Instruction) -> Step:
    function = _PLAIN[instruction.name]

    def saturate(a: Array, b: Array) -> Array:
        return function(a, b, dtype=S64).clip(-(2**31), 2**31 - 1).astype(S32)

    return elementwise(instruction, saturate, S32)


@decodes(rf"(mul|mad)\.(lo|hi|wide){INTEGER}|(mul|mad)24\.(lo|hi)\.[su]32")
def _multiply(instruction: Instruction) -> Step:
    dtype, part = instruction.dtype, instruction.modifiers[0]
    result = _wider(dtype) if part == "wide" else dtype

    def multiply_24(a: Array, b: Array) -> Array:
        product = np.multiply(a << 8 >> 8, b << 8 >> 8, dtype=S64)
        return (product >> 16 if part == "hi" else product).astype(dtype)

    products: dict[str, Callable[..., Array]] = {
        "lo": np.multiply,
        "hi": _multiply_high,
        "wide": lambda a, b: a.astype(result) * b.astype(result),
    }
    product = multiply_24 if instruction.name.endswith("24") else products[part]
    if instruction.name.startswith("mul"):
        return elementwise(instruction, product, result, dtype)
    return elementwise(instruction, lambda a, b, c: product(a, b) + c, result, dtype, dtype, result)


@decodes(r"((add|sub)c?|madc?\.(lo|hi))(\.cc)?\.[su](32|64)")
def _with_carry(instruction: Instruction) -> Step:
    """The steps of a sum wider than a register: `.cc` sets the carry, and `addc` uses it."""
    dtype, name, modifiers = instruction.dtype, instruction.name, instruction.modifiers
    bits = unsigned(dtype)
    reads = [reader(operand, dtype) for operand in instruction.operands[1:]]
    (write,) = results(instruction, bits)
    multiply = _multiply_high if "hi" in modifiers else np.multiply

    def step(batch: Batch) -> None:
        *factors, last = (read(batch) for read in reads)
        a, b = (multiply(*factors) if len(factors) == 2 else factors[0]).view(bits), last.view(bits)
        carry = batch.carry & name.endswith("c")
        if name.startswith("sub"):
            total, overflow = a - b - carry, (a < b) | ((a == b) & carry)
        else:
            total = a + b + carry
            overflow = (total < a) | ((total == a) & carry)
        if "cc" in modifiers:
            batch.carry = np.where(batch.mask, overflow, batch.carry)
        write(batch, total)

    return step


@decodes(r"vabsdiff4\.u32\.(u32\.u32|s32\.s32)(\.add)?")
def _byte_differences(instruction: Instruction) -> Step:
    """`__vabsdiffu4`, and with `.add` the sum of the four that `__vsadu4` gives."""
    byte, adds = TYPES[f"{instruction.types[1][0]}8"], "add" in instruction.modifiers

    def differences(a: Array, b: Array, c: Array) -> Array:
        total = c if adds else np.zeros_like(c)
        for shift in range(0, 32, 8):
            difference = np.subtract(
                (a >> shift).astype(byte), (b >> shift).astype(byte), dtype=S32
            )
            total = total + (abs(difference).view(U32) << (0 if adds else shift))
        return total

    return elementwise(instruction, differences, U32)


@decodes(r"(dp4a|dp2a\.(lo|hi))\.[su]32\.[su]32")
def _dot_product(instruction: Instruction) -> Step:
    count = int(instruction.name[2])
    a_type = TYPES[f"{instruction.types[0][0]}{32 // count}"]
    b_type = TYPES[f"{instruction.types[1][0]}8"]
    skip = 2 if "hi" in instruction.modifiers else 0

    def dot(a: Array, b: Array, c: Array) -> Array:
        for i in range(count):
            a_part = (a >> 32 // count * i).astype(a_type)
            b_part = (b >> 8 * (skip + i)).astype(b_type)
            c = c + np.multiply(a_part, b_part, dtype=S32)
        return c

    return elementwise(instruction, dot, S32, U32, U32, S32)
