"""Loads and stores."""

import numpy as np

from warpbook.simulator.access import Place, locate
from warpbook.simulator.batch import Batch, Step
from warpbook.simulator.instructions.operands import address_reader, readers, results, unsigned
from warpbook.simulator.instructions.registry import decodes
from warpbook.simulator.syntax import Address, Array, DType, Instruction, Symbol

_SPACES = ("global", "shared", "local", "const", "param")
# Every store is visible at once and there are no caches, so ordering and hints change nothing.
QUALIFIERS = (
    rf"(\.({'|'.join(_SPACES)}|shared::cta|param::\w+|weak|volatile|relaxed|acquire|release|acq_rel"
    r"|cta|gpu|sys|nc|ca|cg|cs|lu|cv|wb|wt|L[12]::\w+))*"
)
_SHAPE = r"(\.v[24])?\.[bsuf](8|16|32|64)"


def space_of(instruction: Instruction) -> str:
    """The space that an instruction names, or "generic"."""
    names = (modifier.partition("::")[0] for modifier in instruction.modifiers)
    space = next((name for name in names if name in _SPACES), "generic")
    for operand in instruction.operands:
        if isinstance(operand, Address) and isinstance(operand.base, Symbol):
            return operand.base.space  # the parameters of a device function are in local memory
    return space


def load(batch: Batch, places: list[Place], dtype: DType, count: int) -> list[Array]:
    """Read `count` neighbouring values for each lane."""
    values = [np.zeros((1, 1), dtype)] * count
    for place in places:
        if batch.unset and place.space == "local":
            batch.unset.loaded_locally(place, dtype, count)
        elif batch.races:
            batch.races.read(place, count * dtype.itemsize)
        found = place.read(dtype, count)
        if place is not places[0]:
            found = [np.where(place.mask, *pair) for pair in zip(found, values, strict=True)]
        values = found
    return values


def store(batch: Batch, place: Place, values: list[Array]) -> None:
    """Write neighbouring values for each lane."""
    if batch.products and place.space == "shared":
        batch.products.overwrite(place, len(values) * values[0].itemsize)
    if batch.races:
        batch.races.write(place, values)
    else:
        place.write(batch, values)


@decodes(rf"ldu?{QUALIFIERS}{_SHAPE}")
def _load(instruction: Instruction) -> Step:
    dtype, space = instruction.dtype, space_of(instruction)
    address, writes = address_reader(instruction.operands[1]), results(instruction, dtype)
    width, quiet = len(writes) * dtype.itemsize, "param" in instruction.opcode
    scalar = len(writes) == 1

    def step(batch: Batch) -> None:
        places = locate(batch, space, address(batch), width, "load", quiet=quiet, scalar=scalar)
        for write, value in zip(writes, load(batch, places, dtype, len(writes)), strict=True):
            write(batch, value)

    def step_for_argument(batch: Batch) -> None:
        """All threads read the same, so the value keeps the shape (1, 1) under any mask."""
        everyone, batch.everyone = batch.everyone, True
        step(batch)
        batch.everyone = everyone

    operand = instruction.operands[1]
    is_fixed = isinstance(operand, Address) and isinstance(operand.base, Symbol)
    return step_for_argument if space == "param" and is_fixed else step


@decodes(rf"st{QUALIFIERS}{_SHAPE}")
def _store(instruction: Instruction) -> Step:
    dtype, space = instruction.dtype, space_of(instruction)
    address, reads = (
        address_reader(instruction.operands[0]),
        readers(instruction.operands[1], dtype),
    )
    width, quiet = len(reads) * dtype.itemsize, "param" in instruction.opcode
    scalar = len(reads) == 1
    bits, releases = unsigned(dtype), "release" in instruction.modifiers

    def step(batch: Batch) -> None:
        if batch.races and releases:
            batch.races.order.fence()
        values = [read(batch).view(bits) for read in reads]
        places = locate(batch, space, address(batch), width, "store", quiet=quiet, scalar=scalar)
        for place in places:
            if batch.unset:
                batch.unset.stored(place, dtype)
            store(batch, place, values)

    return step
