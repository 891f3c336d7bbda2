"""The instructions that set up an `mbarrier` and arrive at it. Waits are in `phase_waits`."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from warpbook.simulator.access import locate
from warpbook.simulator.batch import Batch, Step
from warpbook.simulator.instructions.async_copy import land_copies
from warpbook.simulator.instructions.load_store import load, store
from warpbook.simulator.instructions.operands import S32, U64, address_reader, reader, results
from warpbook.simulator.instructions.registry import decodes
from warpbook.simulator.mbarriers import Mbarrier, mbarriers_at
from warpbook.simulator.syntax import Array, Instruction, Operand

QUALIFIERS = r"(\.(release|acquire|relaxed|cta|cluster|shared|shared::cta|shared::cluster))*"

Finder: TypeAlias = Callable[[Batch], list[tuple[Mbarrier, Array]]]


def finder(instruction: Instruction, operand: Operand, starts: bool = False) -> Finder:
    """Finds the barriers that the running threads name, each with its threads.

    To the race checks, starting a barrier is a write to its 8 bytes, and any other use a read.
    """
    address, space = address_reader(operand), "shared" if ".shared" in instruction.opcode else ""

    def find(batch: Batch) -> list[tuple[Mbarrier, Array]]:
        op = "store" if starts else "load"
        places = locate(batch, space or "generic", address(batch), 8, op, quiet=True, scalar=True)
        for place in places:
            if place.space != "shared":
                batch.forbid(place.mask, "An mbarrier must be in shared memory.")
        found = list(mbarriers_at(batch, places[0].address, batch.mask))
        if starts:
            store(batch, places[0], [np.zeros((1, 1), U64)])
        else:
            for barrier, mask in found:
                barrier.require_ready(mask)
            load(batch, places, U64, 1)
        return found

    return find


@decodes(rf"mbarrier\.init{QUALIFIERS}\.b64")
def _initialise(instruction: Instruction) -> Step:
    find = finder(instruction, instruction.operands[0], starts=True)
    arrivals = reader(instruction.operands[1], S32)

    def step(batch: Batch) -> None:
        for barrier, mask in find(batch):
            barrier.start(mask, arrivals(batch))

    return step


@decodes(rf"mbarrier\.inval{QUALIFIERS}\.b64")
def _invalidate(instruction: Instruction) -> Step:
    find = finder(instruction, instruction.operands[0])

    def step(batch: Batch) -> None:
        for barrier, mask in find(batch):
            barrier.stop(mask)

    return step


@decodes(rf"mbarrier\.expect_tx{QUALIFIERS}\.b64")
def _expect(instruction: Instruction) -> Step:
    find, size = finder(instruction, instruction.operands[0]), reader(instruction.operands[1], S32)

    def step(batch: Batch) -> None:
        for barrier, mask in find(batch):
            barrier.expect(mask, size(batch))

    return step


@decodes(rf"mbarrier\.arrive(_drop)?(\.expect_tx|\.noComplete)?{QUALIFIERS}\.b64")
def _arrive(instruction: Instruction) -> Step:
    """The result is a token for a later wait. Here that is the number of the phase."""
    find, (write,) = finder(instruction, instruction.operands[1]), results(instruction, U64)
    expects, leaves = "expect_tx" in instruction.modifiers, "arrive_drop" in instruction.modifiers
    (given,) = instruction.operands[2:] or (1,)
    size, count = reader(given, S32), reader(1 if expects else given, S32)

    def step(batch: Batch) -> None:
        token = np.zeros((1, 1), U64)
        for barrier, mask in find(batch):
            token = np.where(mask, barrier.phase.astype(U64), token)
            if expects:
                barrier.expect(mask, size(batch))
            barrier.arrive(mask, count(batch), leaves)
        write(batch, token)

    return step


@decodes(rf"cp\.async\.mbarrier\.arrive(\.noinc)?{QUALIFIERS}\.b64")
def _arrive_after_copies(instruction: Instruction) -> Step:
    """The phase cannot end before this thread's `cp.async` have landed, so they land now."""
    find = finder(instruction, instruction.operands[0])
    count = reader(int("noinc" in instruction.modifiers), S32)

    def step(batch: Batch) -> None:
        land_copies(batch, before_group=np.inf)
        for barrier, mask in find(batch):
            barrier.arrive(mask, count(batch))

    return step
