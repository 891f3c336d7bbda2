"""`cp.async`: copies from global to shared memory that land only when they are waited for.

That is the latest that a GPU may deliver them, so a missing wait shows as stale data.
"""

from dataclasses import dataclass, replace

import numpy as np

from warpbook.simulator.access import Place, locate
from warpbook.simulator.batch import Batch, Step
from warpbook.simulator.instructions.load_store import load, store
from warpbook.simulator.instructions.operands import PRED, U32, Reader, address_reader, reader
from warpbook.simulator.instructions.registry import decodes
from warpbook.simulator.syntax import TYPES, Array, Instruction, Not, Register


@dataclass
class PendingCopy:
    """One `cp.async` that some threads have not yet waited for."""

    instruction: Instruction
    target: Place
    words: list[Array]
    group: Array  # for each thread, how many groups it had committed before


def _source_size(instruction: Instruction, width: int) -> Reader:
    """How many bytes to read. The rest of the target is filled with zeros."""
    extra = instruction.operands[3 : -1 if "L2::cache_hint" in instruction.modifiers else None]
    if not extra:
        return reader(width, U32)
    if isinstance(extra[0], Not) or (isinstance(extra[0], Register) and extra[0].dtype == PRED):
        ignore = reader(extra[0], PRED)
        return lambda batch: np.where(ignore(batch), 0, width)
    return reader(extra[0], U32)


def _fetch(batch: Batch, address: Array, size: Array, width: int) -> list[Array]:
    """The words to copy, with zeros after the first `size` bytes."""
    whole = size == width
    if whole.all():
        places = locate(batch, "global", address, width, "load", scalar=width == 4)
        return load(batch, places, U32, width // 4)
    batch.forbid(size > width, f"This cp.async of {width} bytes has a larger source size.")
    places = locate(batch, "global", address, width, "load", batch.mask & whole, scalar=width == 4)
    words = [np.where(whole, word, 0) for word in load(batch, places, U32, width // 4)]
    partial = batch.mask & ~whole & (size > 0)
    if partial.any():
        batch.forbid(
            partial & (address % width != 0),
            f"Misaligned cp.async: its source address must be a multiple of {width}.",
        )
        for i in range(width - 1):
            wanted = partial & (size > i)
            places = locate(batch, "global", address + i, 1, "load", wanted, quiet=i > 0)
            byte = load(batch, places, TYPES["u8"], 1)[0].astype(U32)
            words[i // 4] = words[i // 4] | np.where(wanted, byte << 8 * (i % 4), 0)
    return words


@decodes(r"cp\.async\.c[ag]\.shared(::cta)?\.global(\.L2::\w+)*")
def _copy(instruction: Instruction) -> Step:
    target, source = (address_reader(operand) for operand in instruction.operands[:2])
    width = instruction.operands[2]
    assert isinstance(width, int)
    size = _source_size(instruction, width)

    def step(batch: Batch) -> None:
        words = _fetch(batch, source(batch), size(batch), width)
        (place,) = locate(batch, "shared", target(batch), width, "store", scalar=width == 4)
        if batch.races:
            batch.races.start_copy(place, width)
        if batch.products:
            batch.products.overwrite(place, width)
        batch.copies.append(PendingCopy(instruction, place, words, batch.commits))

    return step


def _commit_group(batch: Batch) -> None:
    batch.commits = batch.commits + (1 if batch.everyone else batch.mask)


@decodes(r"cp\.async\.commit_group")
def _commit(instruction: Instruction) -> Step:
    return _commit_group


def land_copies(batch: Batch, before_group: Array | float) -> None:
    """Deliver the running threads' copies of the groups before this one."""
    instruction = batch.instruction
    for copy in batch.copies:
        due = copy.target.mask & batch.mask & (copy.group < before_group)
        if due.any():
            landing = replace(copy.target, mask=due, everyone=bool(due.all()))
            copy.target = replace(copy.target, mask=copy.target.mask & ~due, everyone=False)
            batch.instruction = copy.instruction  # a race is the copy's, not the wait's
            if batch.races:
                batch.races.finish_copy(landing, 4 * len(copy.words))
            store(batch, landing, copy.words)
    batch.instruction = instruction
    batch.copies = [copy for copy in batch.copies if (copy.target.mask & batch.live).any()]


@decodes(r"cp\.async\.wait_(group|all)")
def _wait(instruction: Instruction) -> Step:
    allowed = instruction.operands[0] if instruction.operands else 0
    assert isinstance(allowed, int)

    def step(batch: Batch) -> None:
        if not instruction.operands:
            _commit_group(batch)
        land_copies(batch, before_group=batch.commits - allowed)

    return step
