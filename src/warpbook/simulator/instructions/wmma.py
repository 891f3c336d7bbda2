"""`wmma`, the instructions behind <mma.h>: a warp loads, multiplies and stores whole matrices."""

import re
from typing import NamedTuple

import numpy as np

from warpbook.simulator.access import locate
from warpbook.simulator.batch import Batch, Step
from warpbook.simulator.instructions import fragments
from warpbook.simulator.instructions.load_store import load, space_of, store
from warpbook.simulator.instructions.operands import (
    S32,
    S64,
    address_reader,
    reader,
    readers,
    results,
)
from warpbook.simulator.instructions.registry import decodes
from warpbook.simulator.instructions.tensor import require_whole_warps, rounded
from warpbook.simulator.syntax import WARP, Array, Instruction, Operand

_FORM = r"(\.(sync|aligned|row|col|m16n16k16|m32n8k16|m8n32k16|m16n16k8|m8n8k4))+"
_IN_MEMORY = rf"{_FORM}(\.(global|shared|shared::cta))?\.(f16|bf16|tf32|f32|f64|[su]8|s32)"


class _Fragment(NamedTuple):
    """One of the matrices of D = A·B + C."""

    rows: int
    columns: int
    type_name: str
    layout: Array  # (32, elements): where each is in the matrix, counted row by row

    @classmethod
    def of(cls, instruction: Instruction, role: str, type_name: str) -> "_Fragment":
        m, n, k = map(int, re.findall(r"m(\d+)n(\d+)k(\d+)", instruction.opcode)[0])
        rows, columns = {"a": (m, k), "b": (k, n)}.get(role, (m, n))
        run = max(4 // fragments.element_bytes(type_name), 1) if role in "ab" else 2
        if role == "b" or (role != "a" and n == 32):  # its lines are columns
            by_column = np.arange(rows * columns).reshape(rows, columns).T
            layout = by_column.take(fragments.tiled(columns, rows, run, across_first=n == 16))
        else:
            layout = fragments.tiled(rows, columns, run)
        return cls(rows, columns, type_name, layout)


class _Registers:
    """Reads a fragment from the registers of an operand."""

    def __init__(self, operand: Operand, fragment: _Fragment) -> None:
        self.fragment = fragment
        self.reads = readers(operand, fragments.register_type(fragment.type_name))

    def bits(self, batch: Batch) -> Array:
        """(warps, rows * columns)."""
        registers = [read(batch) for read in self.reads]
        elements = fragments.unpack(batch, registers, self.fragment.type_name)
        return fragments.collect(elements, self.fragment.layout)

    def matrix(self, batch: Batch) -> Array:
        rows, columns, type_name, _ = self.fragment
        return fragments.values(self.bits(batch), type_name).reshape(-1, rows, columns)


class _Result:
    """Writes a fragment to the registers of the first operand."""

    def __init__(self, instruction: Instruction, fragment: _Fragment) -> None:
        self.fragment = fragment
        self.writes = results(instruction, fragments.register_type(fragment.type_name))

    def write(self, batch: Batch, matrices: Array) -> None:
        """A and B of halves always have 8 registers, so the smaller shapes repeat themselves."""
        elements = matrices.reshape(len(matrices), -1).take(self.fragment.layout, axis=1)
        registers = fragments.pack(batch, elements, self.fragment.type_name)
        for i, write in enumerate(self.writes):
            write(batch, registers[i % len(registers)])


class _Memory:
    """A matrix in memory, which a warp visits a tile at a time, as a GPU does."""

    def __init__(self, instruction: Instruction, fragment: _Fragment, address: Operand) -> None:
        index = np.arange(fragment.rows * fragment.columns).reshape(fragment.rows, -1)
        index = index.T if "col" in instruction.modifiers else index
        length, given = index.shape[1], instruction.operands[2:]
        self.space, self.address = space_of(instruction), address_reader(address)
        self.stride = reader(given[0] if given else length, S32)
        self.dtype = np.dtype(f"u{fragments.element_bytes(fragment.type_name)}")
        self.alignment = min(16, length * self.dtype.itemsize)

        most = 2 if instruction.modifiers[1] in "cd" else max(4 // self.dtype.itemsize, 1)
        self.run = min(most, length // 4)
        self.width = self.run * self.dtype.itemsize
        tiles = np.arange(index.size).reshape(len(index), -1, 4, self.run).swapaxes(0, 1)
        places = tiles.reshape(-1, WARP, self.run)
        self.lines, self.along = np.divmod(places[..., 0], length)  # (visits, 32)
        self.elements = index.take(places)  # (visits, 32, run)

    def addresses(self, batch: Batch) -> list[Array]:
        """Each lane's address in each visit."""
        require_whole_warps(batch)
        start, stride = self.address(batch), self.stride(batch).astype(S64) * self.dtype.itemsize
        if batch.context.check:
            self._check(batch, start, stride)
        return [
            start + lines[batch.lane] * stride + along[batch.lane] * self.dtype.itemsize
            for lines, along in zip(self.lines, self.along, strict=True)
        ]

    def _check(self, batch: Batch, start: Array, stride: Array) -> None:
        for each in (start, stride):
            by_warp = batch.by_warp(each)
            batch.forbid(
                (by_warp != by_warp[..., :1]).reshape(len(each), -1),
                "The lanes of a warp give wmma different pointers or strides. The warp moves one "
                "matrix together, so work them out from the warp's number, not the thread's.",
            )
        batch.forbid(
            (start | stride) % self.alignment != 0,
            f"Misaligned wmma matrix: each row or column must start at a multiple of "
            f"{self.alignment} bytes. So the array's start, the first element's index and the "
            f"stride must all be multiples of {self.alignment // self.dtype.itemsize} elements.",
        )


@decodes(rf"wmma\.load\.[abc]{_IN_MEMORY}")
def _load(instruction: Instruction) -> Step:
    fragment = _Fragment.of(instruction, instruction.modifiers[1], instruction.types[0])
    memory = _Memory(instruction, fragment, instruction.operands[1])
    result = _Result(instruction, fragment)

    def step(batch: Batch) -> None:
        warps = batch.shape[0] * batch.shape[1] // WARP
        matrices = np.empty((warps, fragment.rows * fragment.columns), memory.dtype)
        for address, elements in zip(memory.addresses(batch), memory.elements, strict=True):
            places = locate(batch, memory.space, address, memory.width, "load")
            for i, value in enumerate(load(batch, places, memory.dtype, memory.run)):
                matrices[:, elements[:, i]] = batch.lanes(value)
        result.write(batch, matrices)

    return step


@decodes(rf"wmma\.store\.d{_IN_MEMORY}")
def _store(instruction: Instruction) -> Step:
    fragment = _Fragment.of(instruction, "d", instruction.types[0])
    memory = _Memory(instruction, fragment, instruction.operands[0])
    source = _Registers(instruction.operands[1], fragment)

    def step(batch: Batch) -> None:
        matrices = source.bits(batch)
        for address, elements in zip(memory.addresses(batch), memory.elements, strict=True):
            values = [matrices.take(each, axis=1).reshape(batch.shape) for each in elements.T]
            for place in locate(batch, memory.space, address, memory.width, "store"):
                store(batch, place, values)

    return step


@decodes(
    rf"wmma\.mma{_FORM}((\.f16|\.f32){{2}}|\.f32(\.bf16|\.tf32){{2}}\.f32|(\.rn)?(\.f64){{4}}(\.rn)?"
    r"|\.s32(\.[su]8){2}\.s32(\.satfinite)?)"
)
def _multiply_accumulate(instruction: Instruction) -> Step:
    """As for `mma`, the products and their sum are exact, and only the result is cut."""
    types = instruction.types
    if len(types) == 2:
        types = [types[0], "f16", "f16", types[1]]
    result = _Result(instruction, _Fragment.of(instruction, "d", types[0]))
    a, b, c = (
        _Registers(operand, _Fragment.of(instruction, role, type_name))
        for operand, role, type_name in zip(instruction.operands[1:], "abc", types[1:], strict=True)
    )
    saturates = "satfinite" in instruction.modifiers

    def step(batch: Batch) -> None:
        require_whole_warps(batch)
        total = a.matrix(batch) @ b.matrix(batch) + c.matrix(batch)
        result.write(batch, rounded(total, types[0], saturates))

    return step
