"""`wgmma`: Hopper's product of a warpgroup, with operands read straight from shared memory.

D (64, N) = A (64, K) · B (N, K)ᵀ + D, where K elements fill 32 bytes. The four warps need not run
in step, so each works out its own 16 rows of D here. `products` checks what happens meanwhile.
"""

import math
import re

import numpy as np

from warpbook.simulator.access import Place, locate
from warpbook.simulator.batch import Batch, Step, same_rows
from warpbook.simulator.instructions import fragments
from warpbook.simulator.instructions.operands import (
    PRED,
    S64,
    U32,
    reader,
    readers,
    results,
    vector,
)
from warpbook.simulator.instructions.registry import decodes
from warpbook.simulator.instructions.tensor import require_whole_warps, rounded
from warpbook.simulator.products import ROW
from warpbook.simulator.syntax import WARP, Array, Instruction, Operand, Register, Unsupported

_WARPGROUP, _WARP_LINES = 128, 16
_PITCHES = np.array([ROW, 128, 64, 32])  # bytes between lines, for each kind of swizzle


def _address(descriptor: Array, line: Array, half: Array) -> Array:
    """Where one half of a line's 32 bytes is. The descriptor's fields count 16 bytes."""
    start, leading, stride = ((descriptor >> shift & 0x3FFF) * ROW for shift in (0, 16, 32))
    pitch = _PITCHES[descriptor >> 62 & 3]
    plain = start + line // 8 * stride + line % 8 * pitch
    plain = plain + half * np.where(pitch == ROW, leading, ROW)
    address: Array = plain ^ (plain >> 3 & pitch - ROW)  # the swizzle
    return address


class _InShared:
    """An operand given by a descriptor. Each pair of lanes stands for one line at a time."""

    def __init__(self, operand: Operand, type_name: str, lines: int, is_a: bool) -> None:
        self.descriptor = reader(operand, S64)
        self.type_name, self.lines, self.is_a = type_name, lines, is_a

    def rows(self, batch: Batch) -> list[Place]:
        descriptor = same_rows(np.where(batch.mask, self.descriptor(batch), 0))
        batch.forbid(
            descriptor >> 49 & 7 != 0,
            "The simulator does not support a wgmma descriptor with a base offset.",
        )
        own = batch.thread % _WARPGROUP // WARP * _WARP_LINES if self.is_a else 0
        places = []
        for first in range(0, self.lines, WARP // 2):
            line = first + batch.lane // 2
            address = _address(descriptor, own + line, batch.lane % 2)
            mask = batch.mask & (line < self.lines)
            places += locate(batch, "shared", address, ROW, "load", mask, quiet=True)
        return places

    def by_line(self, values: list[Array]) -> Array:
        """(warps, lines, ...), from a (blocks, threads, ...) array for each of the `rows`."""
        warps = values[0].shape[0] * values[0].shape[1] // WARP
        parts = [each.reshape(warps, WARP // 2, -1) for each in values]
        return np.concatenate(parts, axis=1)[:, : self.lines]

    def matrix(self, batch: Batch, rows: list[Place]) -> Array:
        words = [each.data.view(U32).reshape(-1, 4)[each.offset // ROW] for each in rows]
        return fragments.values(self.by_line(words), self.type_name)


def _in_registers(
    batch: Batch, registers: list[Array], type_name: str, length: int, run: int
) -> Array:
    """(warps, 16, length): a fragment's elements."""
    elements = fragments.unpack(batch, registers, type_name)
    bits = fragments.collect(elements, fragments.tiled(_WARP_LINES, length, run))
    return fragments.values(bits, type_name).reshape(-1, _WARP_LINES, length)


def _per_warp(batch: Batch, values: Array) -> Array:
    return batch.lanes(values)[:, :1, None]


class _Product:
    """One `wgmma.mma_async`, decoded."""

    def __init__(self, instruction: Instruction) -> None:
        self.n, self.k = map(int, re.findall(r"m64n(\d+)k(\d+)", instruction.opcode)[0])
        self.d_type, self.a_type, b_type = instruction.types
        self.d, self.a, b, adds, *options = instruction.operands
        if any(options[2:]):
            raise Unsupported("a wgmma that transposes an operand")
        self.sign = -1 if options[:2].count(-1) == 1 else 1
        self.saturates = "satfinite" in instruction.modifiers
        self.adds = reader(adds, PRED)
        self.sums, self.writes = readers(self.d, U32), results(instruction, U32)
        self.layout = fragments.tiled(_WARP_LINES, self.n, 2)
        self.shared = [_InShared(b, b_type, self.n, is_a=False)]
        self.held = readers(self.a, U32) if isinstance(self.a, tuple) else []
        if not self.held:
            self.shared.append(_InShared(self.a, self.a_type, _WARP_LINES, is_a=True))

    def __call__(self, batch: Batch) -> None:
        require_whole_warps(batch)
        batch.forbid(
            batch.thread // _WARPGROUP >= math.prod(batch.context.launch.block) // _WARPGROUP,
            f"wgmma needs a whole warpgroup of {_WARPGROUP} threads, and this block has too few.",
        )
        rows = [operand.rows(batch) for operand in self.shared]
        if batch.races:
            self._check_reads(batch, rows)
        if batch.products:
            batch.products.start([place for places in rows for place in places])

        b, *a = (each.matrix(batch, at) for each, at in zip(self.shared, rows, strict=True))
        if self.held:
            held = [read(batch) for read in self.held]
            a = [_in_registers(batch, held, self.a_type, self.k, self.k // 8)]
        total = self.sign * a[0] @ b.swapaxes(1, 2)
        if (adds := self.adds(batch)).any():
            sums = _in_registers(batch, [read(batch) for read in self.sums], self.d_type, self.n, 2)
            total += np.where(_per_warp(batch, adds), sums, 0)
        elements = self._spread(rounded(total, self.d_type, self.saturates))
        registers = fragments.pack(batch, elements, self.d_type)
        for write, value in zip(self.writes, registers, strict=True):
            write(batch, value)

    def _spread(self, matrices: Array) -> Array:
        """(warps, 32, elements): each lane's part of D."""
        return matrices.reshape(len(matrices), -1).take(self.layout, axis=1)

    def _check_reads(self, batch: Batch, rows: list[list[Place]]) -> None:
        """A line that nothing wrote spoils only its own row or column, which may never be used."""
        assert batch.races is not None and batch.unset is not None
        races, unset, spoilt = batch.races, batch.unset, np.zeros((1, 1, 1), np.int64)
        for operand, places in zip(self.shared, rows, strict=True):
            marks = [unset.multiplied(place, races.start_read(place, ROW)) for place in places]
            if any(each.any() for each in marks):
                lines = operand.by_line(list(map(batch.full, marks))).max(axis=2)
                spoilt = np.maximum(spoilt, lines[:, :, None] if operand.is_a else lines[:, None])
        if not (spoilt.any() or unset.marks):
            return
        registers = [each for each in vector(self.d) if isinstance(each, Register)]
        fresh = [spoilt[0]] * len(registers)
        if spoilt.any():
            elements = self._spread(np.broadcast_to(spoilt, (len(spoilt), _WARP_LINES, self.n)))
            fresh = list(
                np.moveaxis(elements.reshape(*batch.shape, len(registers), -1).max(3), 2, 0)
            )
        adds = self.adds(batch)
        for register, mark in zip(registers, fresh, strict=True):
            unset.set(register, np.maximum(mark, unset.of(register) * adds), batch.mask)


decodes(
    r"wgmma\.mma_async\.sync\.aligned\.m64n\d+(k16(\.f(16|32)\.f16\.f16|\.f32\.bf16\.bf16)"
    r"|k8\.f32\.tf32\.tf32|k32(\.satfinite)?\.s32(\.[su]8){2}(\.satfinite)?)"
)(_Product)


@decodes(r"wgmma\.commit_group\.sync\.aligned")
def _commit(instruction: Instruction) -> Step:
    return lambda batch: batch.products.commit() if batch.products else None


@decodes(r"wgmma\.wait_group\.sync\.aligned")
def _wait(instruction: Instruction) -> Step:
    allowed = instruction.operands[0]
    assert isinstance(allowed, int)
    return lambda batch: batch.products.wait(allowed) if batch.products else None


@decodes(r"fence\.proxy\.async(\.shared::(cta|cluster))?")
def _fence(instruction: Instruction) -> Step:
    return lambda batch: batch.products.fence() if batch.products else None


@decodes(r"wgmma\.fence\.sync\.aligned|setmaxnreg\.(inc|dec)\.sync\.aligned\.u32")
def _about_registers(instruction: Instruction) -> Step:
    """Registers are always up to date here, and there is no end of them."""
    return lambda batch: None
