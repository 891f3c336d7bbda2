"""How the lanes of a warp share a matrix, for `wmma` and `wgmma`.

A matrix is cut into tiles of 8 lines. Lanes 4i to 4i+3 have line i of each tile, and each of them
has `run` neighbouring elements of it. PTX does not promise this for `wmma`, but cards from sm_80 on
do it, and kernels that index a fragment by hand rely on it.
"""

from functools import cache

import numpy as np

from warpbook.simulator.batch import Batch
from warpbook.simulator.instructions.floating import F64
from warpbook.simulator.instructions.operands import U32
from warpbook.simulator.instructions.tensor import numbers_in
from warpbook.simulator.syntax import TYPES, WARP, Array, DType


def element_bytes(type_name: str) -> int:
    return TYPES[type_name].itemsize


def register_type(type_name: str) -> DType:
    """Narrow elements are packed into 32 bits."""
    return TYPES["u64"] if type_name == "f64" else U32


@cache
def tiled(lines: int, length: int, run: int, across_first: bool = False) -> Array:
    """(32, elements): the flat index of each element of each lane, in a (lines, length) matrix.

    Tiles are taken from 16 lines at a time, down and then across, unless `across_first`.
    """
    down = 1 if across_first else min(lines // 8, 2)
    index = np.arange(lines * length).reshape(-1, down, 8, length // (4 * run), 4, run)
    return index.transpose(2, 4, 0, 3, 1, 5).reshape(WARP, -1)


def unpack(batch: Batch, registers: list[Array], type_name: str) -> Array:
    """(warps, 32, elements): the bits of the elements in each lane's registers."""
    words = np.stack([batch.full(register) for register in registers], axis=-1)
    bits = words.view(f"u{element_bytes(type_name)}")
    return bits.reshape(-1, WARP, bits.shape[-1])


def pack(batch: Batch, elements: Array, type_name: str) -> Array:
    """The opposite of `unpack`: (registers, blocks, threads)."""
    words = np.ascontiguousarray(elements).view(register_type(type_name))
    return np.ascontiguousarray(words.reshape(-1, words.shape[-1]).T).reshape(-1, *batch.shape)


def collect(elements: Array, layout: Array) -> Array:
    """(warps, size): each warp's matrix, flat, from the lanes' `elements`."""
    held = elements[..., : layout.shape[1]]  # any more are copies
    return held.reshape(len(held), -1).take(np.argsort(layout, axis=None), axis=1)


def values(bits: Array, type_name: str) -> Array:
    """Elements as float64, which holds each product exactly."""
    return numbers_in(np.ascontiguousarray(bits), type_name).astype(F64)
