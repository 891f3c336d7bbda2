"""Decodes an instruction, once, into a closure that runs it on a batch.

Each module of this package registers a decoder for the opcodes of one family.
"""

from warpbook.simulator.batch import Batch, Step
from warpbook.simulator.instructions import (  # noqa: F401 (importing them registers them)
    async_copy,
    atomic,
    bits,
    bulk_copy,
    compare,
    convert,
    floating,
    integer,
    libm,
    load_store,
    mbarrier,
    system,
    tensor,
    warp,
    wgmma,
    wmma,
)
from warpbook.simulator.instructions.operands import Reader, reader
from warpbook.simulator.instructions.registry import find_decoder
from warpbook.simulator.syntax import TYPES, Instruction


def decode(instruction: Instruction) -> Step:
    """The closure for an instruction. Raises `Unsupported` if there is none."""
    step = find_decoder(instruction.opcode)(instruction)
    if instruction.guard is None:
        return step
    return _guarded(step, reader(instruction.guard, TYPES["pred"]))


def _guarded(step: Step, guard: Reader) -> Step:
    """`@p instruction`: narrow the mask for this one step."""

    def guarded_step(batch: Batch) -> None:
        condition = guard(batch)
        if condition.all():
            step(batch)
        elif (mask := batch.mask & condition).any():
            before = batch.mask, batch.everyone, batch.diverged
            batch.mask, batch.everyone, batch.diverged = mask, False, True
            step(batch)
            batch.mask, batch.everyone, batch.diverged = before

    return guarded_step
