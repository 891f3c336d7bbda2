"""Tensor-core products, and the loads that feed them.

A warp holds a matrix in tiles of 8 rows by 4 registers. Lane `4 * row + column` has one register
of each tile, and that register packs one, two or four neighbouring elements of the row.
"""

import re

import numpy as np

from warpbook.simulator.access import locate
from warpbook.simulator.batch import Batch, Step
from warpbook.simulator.instructions.floating import F64, from_bfloat, join_pair, split_pair
from warpbook.simulator.instructions.load_store import load, space_of, store
from warpbook.simulator.instructions.operands import (
    F32,
    S32,
    S64,
    U32,
    U64,
    address_reader,
    reader,
    readers,
    results,
)
from warpbook.simulator.instructions.registry import decodes
from warpbook.simulator.syntax import TYPES, WARP, Array, Instruction


def require_whole_warps(batch: Batch) -> None:
    if not batch.everyone:
        partial = ~batch.by_warp(batch.mask).all(axis=2)
        batch.forbid(
            partial.repeat(WARP, axis=1),
            f"`{batch.instruction.name}` needs all 32 lanes of the warp, but some have exited or "
            "are in another branch.",
        )


def numbers_in(words: Array, type_name: str) -> Array:
    """The elements that are packed into `words`, as a tensor core reads them."""
    if type_name == "tf32":
        return (words & 0xFFFFE000).view(F32)  # it ignores the low 13 bits
    if type_name == "bf16":
        return from_bfloat(words.view(np.uint16))
    return words.view(TYPES[type_name])


def _matrix(batch: Batch, registers: list[Array], type_name: str, tiles_down: int) -> Array:
    """Gather a fragment into (warps, rows, k). Its registers go down first, then across."""
    tiles = np.empty((len(registers), *batch.shape), U32)
    for tile, register in zip(tiles, registers, strict=True):
        tile[...] = register
    warps, elements = tiles[0].size // WARP, numbers_in(tiles, type_name)
    elements = elements.reshape(len(registers) // tiles_down, tiles_down, warps, 8, -1)
    matrix = elements.transpose(2, 1, 3, 0, 4).astype(F64, order="C")
    return matrix.reshape(warps, 8 * tiles_down, -1)


def rounded(exact: Array, type_name: str, saturates: bool) -> Array:
    """Sums in the accumulator's type. Float32 is cut towards zero, so errors pile up."""
    if type_name == "f32":
        return (exact.view(U64) >> 29 << 29).view(F64).astype(F32)
    if type_name == "s32":
        return (exact.clip(-(2**31), 2**31 - 1) if saturates else exact).astype(S64).astype(S32)
    return exact.astype(TYPES[type_name])


@decodes(
    r"mma\.sync\.aligned\.(m16n8k(8|16)\.row\.col\.(f32(\.f16|\.bf16){2}\.f32|f16\.f16\.f16\.f16)"
    r"|m16n8k[48]\.row\.col\.f32\.tf32\.tf32\.f32"
    r"|(m8n8k16|m16n8k(16|32))\.row\.col(\.satfinite)?\.s32\.[su]8\.[su]8\.s32)"
)
def _multiply_accumulate(instruction: Instruction) -> Step:
    """D = A·B + C. The products and their sum are exact here, and only the result is cut."""
    tiles_down = int(re.findall(r"\d+", instruction.modifiers[2])[0]) // 8
    result, a_type, b_type, _ = instruction.types
    dtype = U32 if result == "f16" else TYPES[result]
    a, b = (readers(operand, U32) for operand in instruction.operands[1:3])
    c, writes = readers(instruction.operands[3], dtype), results(instruction, dtype)
    saturates = "satfinite" in instruction.modifiers

    def step(batch: Batch) -> None:
        require_whole_warps(batch)
        left = _matrix(batch, [read(batch) for read in a], a_type, tiles_down)
        right = _matrix(batch, [read(batch) for read in b], b_type, 1)
        # Each lane gets two neighbouring columns of each tile.
        product = (left @ right.swapaxes(1, 2)).reshape(-1, tiles_down, WARP, 2)
        total = product.transpose(1, 3, 0, 2).reshape(-1, *batch.shape)
        addends = [read(batch) for read in c]
        if result == "f16":
            addends = [half for pair in addends for half in split_pair(pair)]
        total = np.ascontiguousarray(total)
        for part, addend in zip(total, addends, strict=True):
            part += addend
        total = rounded(total, result, saturates)
        if result == "f16":
            total = join_pair(total[::2], total[1::2])
        for write, value in zip(writes, total, strict=True):
            write(batch, value)

    return step


def _transpose(tile: Array) -> Array:
    """Transpose each warp's 8×8 tile of 16-bit elements."""
    halves = np.ascontiguousarray(tile).view(np.uint16).reshape(-1, 8, 8)
    return np.ascontiguousarray(halves.swapaxes(1, 2)).view(U32).reshape(tile.shape)


@decodes(r"ldmatrix(\.(sync|aligned|m8n8|x[124]|trans|shared|shared::cta))+\.b16")
def _load_matrix(instruction: Instruction) -> Step:
    """Lanes 8i to 8i+7 each give the address of one 16-byte row of tile i."""
    address, writes = address_reader(instruction.operands[1]), results(instruction, U32)
    space, transposes = space_of(instruction), "trans" in instruction.modifiers

    def step(batch: Batch) -> None:
        require_whole_warps(batch)
        suppliers = None if len(writes) == 4 else batch.mask & (batch.lane < 8 * len(writes))
        places = locate(batch, space, address(batch), 16, "load", suppliers)
        rows = np.stack([batch.full(word) for word in load(batch, places, U32, 4)], axis=-1)
        tiles = rows.reshape(-1, 4, WARP)
        for i, write in enumerate(writes):
            tile = tiles[:, i].reshape(batch.shape)
            write(batch, _transpose(tile) if transposes else tile)

    return step


@decodes(r"stmatrix(\.(sync|aligned|m8n8|x[124]|trans|shared|shared::cta))+\.b16")
def _store_matrix(instruction: Instruction) -> Step:
    """The opposite of `ldmatrix`."""
    address, reads = address_reader(instruction.operands[0]), readers(instruction.operands[1], U32)
    space, transposes = space_of(instruction), "trans" in instruction.modifiers

    def step(batch: Batch) -> None:
        require_whole_warps(batch)
        tiles = np.zeros((batch.shape[0] * batch.shape[1] // WARP, 4, WARP), U32)
        for i, read in enumerate(reads):
            tile = batch.full(read(batch))
            tiles[:, i] = batch.lanes(_transpose(tile) if transposes else tile)
        rows = list(np.moveaxis(tiles.reshape(*batch.shape, 4), -1, 0))
        suppliers = batch.mask & (batch.lane < 8 * len(reads))
        for place in locate(batch, space, address(batch), 16, "store", suppliers):
            store(batch, place, rows)

    return step


@decodes(r"movmatrix\.sync\.aligned\.m8n8\.trans\.b16")
def _move_matrix(instruction: Instruction) -> Step:
    read, (write,) = reader(instruction.operands[1], U32), results(instruction, U32)

    def step(batch: Batch) -> None:
        require_whole_warps(batch)
        write(batch, _transpose(batch.full(read(batch))))

    return step
