"""Checks the `wgmma` products that are under way.

The simulator works a product out at once. On a GPU it runs on until its warp waits for it, so until
then nothing may use its accumulators or overwrite its operands.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from warpbook.simulator import flow
from warpbook.simulator.faults import Fault
from warpbook.simulator.syntax import Array, Instruction, Register

if TYPE_CHECKING:
    from warpbook.simulator.access import Place
    from warpbook.simulator.batch import Batch

ROW = 16  # bytes. wgmma reads shared memory in such rows.

_ADVICE = (
    "A wgmma.wait_group is missing or leaves too many groups pending, or it was never committed."
)


@dataclass
class _Product:
    instruction: Instruction
    mask: Array  # the threads that have not waited for it
    group: Array  # for each thread, how many groups it had committed before
    rows: list[Place]  # of its operands
    registers: set[Register]  # its accumulators, and copies of them


class Products:
    """The unfinished products of one batch."""

    def __init__(self, batch: Batch) -> None:
        self.batch = batch
        self.pending: list[_Product] = []
        self.registers: set[Register] = set()  # those of all pending products
        self.commits: Array = np.zeros((1, 1), np.int64)
        shape = (batch.shape[0], batch.context.shared.stride // ROW)
        self.readers = np.zeros(shape, np.int32)  # of each row
        self.unfenced = np.full(shape, -1, np.int32)  # the store, until a proxy fence follows it

    def start(self, rows: list[Place]) -> None:
        """The running threads start a product that reads these rows."""
        batch = self.batch
        for place in rows:
            self._check_fenced(place)
            np.add.at(self.readers.reshape(-1), self._index(place), 1)
        registers = set(flow.registers_of(batch.instruction)[0])
        self.pending.append(_Product(batch.instruction, batch.mask, self.commits, rows, registers))
        self.registers |= registers

    def commit(self) -> None:
        self.commits = self.commits + self.batch.mask

    def wait(self, allowed: int) -> None:
        """The running threads wait until only their last `allowed` groups are pending."""
        batch, instruction = self.batch, self.batch.instruction
        assert batch.races is not None
        for product in self.pending:
            due = product.mask & batch.mask & (product.group < self.commits - allowed)
            if due.any():
                product.mask, batch.instruction = product.mask & ~due, product.instruction
                for place in product.rows:
                    done = replace(place, mask=place.mask & due, everyone=False)
                    np.subtract.at(self.readers.reshape(-1), self._index(done), 1)
                    batch.races.finish_read(done, ROW)
        batch.instruction = instruction
        self.pending = [product for product in self.pending if product.mask.any()]
        self.registers = set().union(*(product.registers for product in self.pending))

    def follow(self, instruction: Instruction) -> None:
        """Check an instruction that is about to run. The compiler adds moves, so those may."""
        written, read = flow.registers_of(instruction)
        if instruction.name == "wgmma" or self.registers.isdisjoint(written + read):
            return
        for product in reversed(self.pending):
            early = product.mask & self.batch.mask
            if not early.any():
                continue
            if product.registers.isdisjoint(read):
                product.registers.difference_update(written)
            elif instruction.name == "mov":
                product.registers.update(written)
                self.registers.update(written)
            else:
                raise Fault(
                    f"This thread uses an accumulator of the wgmma at {self._line(product)}, which "
                    f"may still be running. {_ADVICE}",
                    self.batch.first(early),
                    "shared_race",
                )

    def overwrite(self, place: Place, width: int, needs_fence: bool = True) -> None:
        """Check and note a write to shared memory. A bulk copy needs no fence after it."""
        index = self._index(place)[:, None] + np.arange(max(width // ROW, 1))
        self.unfenced.reshape(-1)[index] = self.batch.instruction.index if needs_fence else -1
        if self.pending and (is_read := self.readers.take(index) > 0).any():
            row = int(index[is_read][0])
            product = next(
                each
                for each in self.pending
                for rows in each.rows
                if row in self._index(replace(rows, mask=rows.mask & each.mask, everyone=False))
            )
            raise Fault(
                f"Shared-memory race (write after read): this thread writes {self._where(row)}, "
                f"which the wgmma at {self._line(product)} may still be reading. Each warp that "
                "reads it needs a wgmma.wait_group, and then a barrier, before this write.",
                self._lane(place, np.logical_or.reduce(is_read, axis=1)),
                "shared_race",
            )

    def fence(self) -> None:
        """A proxy fence by any thread counts for its whole block."""
        self.unfenced[self.batch.full(self.batch.mask).any(axis=1)] = -1

    def _check_fenced(self, place: Place) -> None:
        context, index = self.batch.context, self._index(place)
        if (unfenced := self.unfenced.take(index) >= 0).any():
            row = int(index[unfenced][0])
            store = context.launch.instructions[self.unfenced.flat[row]]
            raise Fault(
                f"This wgmma reads {self._where(row)}, and may miss what was stored there at "
                f"{context.sources.name(store.locations)}. Each thread that stores an operand must "
                'run asm volatile("fence.proxy.async;" ::: "memory"); before the barrier.',
                self._lane(place, unfenced),
                "shared_race",
            )

    def _index(self, place: Place) -> Array:
        """The row that each lane of an access touches."""
        return place.select(self.batch, place.offset) // ROW

    def _lane(self, place: Place, wrong: Array) -> tuple[int, int]:
        block, thread = np.argwhere(self.batch.full(place.mask))[wrong.argmax()].tolist()
        return block, thread

    def _where(self, row: int) -> str:
        return self.batch.context.shared.describe(row % self.readers.shape[1] * ROW)

    def _line(self, product: _Product) -> str:
        return self.batch.context.sources.name(product.instruction.locations)
