"""`cp.async.bulk`: one thread has the copy engine move a run of bytes to shared memory.

As with `cp.async`, they land only when they are waited for, so a missing wait shows as stale data.
"""

from dataclasses import replace
from functools import partial

import numpy as np

from warpbook.simulator.access import Place, locate
from warpbook.simulator.batch import Batch, Step, same_rows
from warpbook.simulator.instructions.mbarrier import finder
from warpbook.simulator.instructions.operands import S32, address_reader, reader
from warpbook.simulator.instructions.registry import decodes
from warpbook.simulator.mbarriers import Mbarrier
from warpbook.simulator.syntax import Array, Instruction

UNIT = 16  # bytes. Both addresses and the size are multiples of it.


def _locate_run(
    batch: Batch, space: str, start: Array, size: int, op: str, mask: Array
) -> list[Place]:
    """Check both ends of a run. No lane touches it, so an observer hears nothing."""
    places = locate(batch, space, start, UNIT, op, mask, quiet=True)
    locate(batch, space, start + size - UNIT, UNIT, op, mask, quiet=True)
    return places


class _Copy:
    """The runs, all of one size, that some threads ordered with one instruction."""

    def __init__(self, batch: Batch, target: Array, source: Array, size: int, mask: Array) -> None:
        self.batch, self.instruction, self.size = batch, batch.instruction, size
        (self.target,) = _locate_run(batch, "shared", target, size, "store", mask)
        batch.forbid(
            mask & (batch.context.shared.room.take(target, mode="clip") < size),
            f"This bulk copy of {size} bytes runs from one shared array into another.",
        )
        self.runs: dict[tuple[int, int], Array] = {}  # by block and thread
        for place in _locate_run(batch, "global", source, size, "load", mask):
            if batch.races:
                batch.races.read(place, size)
            for block, thread in np.argwhere(batch.full(place.mask)).tolist():
                start = batch.full(place.offset)[block, thread]
                self.runs[block, thread] = place.data[start : start + size].copy()
        if batch.races:
            batch.races.start_bulk_copy(self.target, size)
        if batch.products:
            batch.products.overwrite(self.target, size, needs_fence=False)

    def land(self, barrier: Mbarrier, blocks: Array) -> None:
        batch, offsets = self.batch, self.batch.full(self.target.offset)
        for (block, thread), run in self.runs.items():
            if blocks[block, 0]:
                self.target.data[offsets[block, thread] :][: self.size] = run
        if batch.races:
            batch.instruction, mask = self.instruction, same_rows(self.target.mask & blocks)
            batch.races.finish_bulk_copy(replace(self.target, mask=mask, everyone=False), self.size)
            barrier.opened = np.maximum(barrier.opened, batch.races.order.publish(mask) * mask)
            barrier.arrived = np.maximum(barrier.arrived, barrier.opened)


@decodes(
    r"cp\.async\.bulk\.shared::(cta|cluster)\.global\.mbarrier::complete_tx::bytes"
    r"(\.L2::cache_hint)?"
)
def _copy(instruction: Instruction) -> Step:
    target, source = map(address_reader, instruction.operands[:2])
    size, find = reader(instruction.operands[2], S32), finder(instruction, instruction.operands[3])

    def step(batch: Batch) -> None:
        sizes = size(batch)
        batch.forbid(
            (sizes < 0) | (sizes % UNIT != 0),
            f"The size of a bulk copy must be a multiple of {UNIT} bytes, and not negative.",
        )
        for barrier, threads in find(batch):
            for each in set(np.where(threads, sizes, 0).flat) - {0}:
                mask = same_rows(threads & (sizes == each))
                copy = _Copy(batch, target(batch), source(batch), int(each), mask)
                barrier.deliver(mask, sizes, partial(copy.land, barrier))

    return step
