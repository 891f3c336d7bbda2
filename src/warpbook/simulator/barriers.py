"""`__syncthreads()` and the numbered barriers: who waits, and when they may go on."""

from dataclasses import dataclass
from functools import reduce
from typing import NoReturn

import numpy as np

from warpbook.simulator.batch import Batch, same_rows
from warpbook.simulator.faults import Fault
from warpbook.simulator.flow import BasicBlock, is_phase_wait
from warpbook.simulator.instructions.operands import reader, writer
from warpbook.simulator.phase_waits import PhaseWaits
from warpbook.simulator.syntax import TYPES, WARP, Array, Instruction


@dataclass
class _Arrival:
    """Threads that came to one barrier instruction with one barrier number."""

    block: BasicBlock
    number: int
    expected: Array | None  # how many threads the barrier is for; None for the whole block
    mask: Array
    waits: bool  # `bar.arrive` counts, but does not wait
    known: Array  # what such threads had done by then, for the race checks

    @property
    def instruction(self) -> Instruction:
        return self.block.instructions[-1]


class Barriers:
    """The threads of a batch that have arrived at a barrier which is not yet complete."""

    def __init__(self, batch: Batch) -> None:
        self.batch = batch
        self.arrivals: list[_Arrival] = []
        self.votes: Array = np.zeros((1, 1), bool)  # for `__syncthreads_count` and its kin
        self.phases = PhaseWaits(batch)

    @property
    def waiting(self) -> bool:
        return bool(self.phases.waits) or any(arrival.waits for arrival in self.arrivals)

    def arrive(self, block: BasicBlock, mask: Array) -> bool:
        """Count these threads in at the barrier that ends `block`. True if they must wait."""
        batch, instruction = self.batch, block.instructions[-1]
        if is_phase_wait(instruction):
            self.phases.ask(block, mask)
            return True
        operands = instruction.operands
        if "red" in instruction.modifiers:
            self.votes = np.where(mask, reader(operands[-1], TYPES["pred"])(batch), self.votes)
            operands = operands[1:-1]
        numbers, *count = (reader(operand, TYPES["u32"])(batch) for operand in operands)
        waits = "arrive" not in instruction.modifiers
        for number in np.unique(numbers).tolist():
            here = mask if numbers.size == 1 else mask & (numbers == number)
            known = np.zeros((1, 1), np.int64)
            if batch.races and not waits:
                known = batch.races.order.publish(here)
            for arrival in self.arrivals:
                if (arrival.block, arrival.number) == (block, number):
                    arrival.mask = same_rows(arrival.mask | here)
                    arrival.known = np.maximum(arrival.known, known)
                    break
            else:
                if here.any():
                    expected = np.where(here, count[0], 0).max() if count else None
                    self.arrivals.append(_Arrival(block, number, expected, here, waits, known))
        return waits

    def release(self) -> list[tuple[BasicBlock, Array]]:
        """Open each barrier that is complete, and return the threads that were waiting at it."""
        batch, released = self.batch, self.phases.answer()
        for number in sorted({arrival.number for arrival in self.arrivals}):
            arrivals = [arrival for arrival in self.arrivals if arrival.number == number]
            arrived = reduce(np.logical_or, (arrival.mask for arrival in arrivals))
            complete: Array = np.logical_and.reduce(arrived | ~batch.live, axis=1, keepdims=True)
            expected = arrivals[0].expected
            if expected is not None:
                warps = batch.warps_in(arrived) & ~batch.warps_in(batch.live & ~arrived)
                complete = complete | (warps.sum(axis=1, keepdims=True) * WARP >= expected)
            elif "divergent_barrier" in batch.context.checks:
                self._check_same_place(arrivals, complete)
            passing = same_rows(arrived & complete)
            if not passing.any():
                continue
            self._order(arrivals, passing, whole=expected is None)
            for arrival in arrivals:
                mask = same_rows(arrival.mask & complete)
                arrival.mask = arrival.mask & ~complete
                if arrival.waits and mask.any():
                    self._pass(arrival.instruction, mask)
                    released.append((arrival.block, mask))
        self.arrivals = [arrival for arrival in self.arrivals if arrival.mask.any()]
        return released

    def _order(self, arrivals: list[_Arrival], passing: Array, whole: bool) -> None:
        """Those that only signalled learn nothing, and pass on nothing that they did since."""
        if races := self.batch.races:
            signals = [arrival for arrival in arrivals if not arrival.waits]
            for signal in signals:
                passing = passing & ~signal.mask
            races.order.block(passing, whole)
            for signal in signals:
                races.order.learn(passing, signal.known)

    def report_deadlock(self) -> NoReturn:
        """Every live thread waits at a barrier, and none of those is complete."""
        if self.phases.waits:
            self.phases.report_deadlock()
        waiting = [arrival for arrival in self.arrivals if arrival.waits]
        if "divergent_barrier" in self.batch.context.checks:
            whole = [arrival for arrival in waiting if arrival.expected is None]
            self._check_same_place(whole, np.ones((1, 1), bool))
        self.batch.instruction = waiting[0].instruction
        raise Fault(
            "This barrier waits for more threads than will ever arrive.",
            self.batch.first(waiting[0].mask),
        )

    def _check_same_place(self, arrivals: list[_Arrival], blocks: Array) -> None:
        batch = self.batch
        for i, one in enumerate(arrivals):
            for other in arrivals[i + 1 :]:
                split = one.mask & other.mask.any(axis=1, keepdims=True) & blocks
                if split.any():
                    block, thread = batch.first(split)
                    rival = batch.thread_index(int(batch.full(other.mask)[block].argmax()))
                    batch.instruction = one.instruction
                    raise Fault(
                        f"Divergent barrier: this thread waits here, while thread {rival} waits "
                        f"at {batch.context.sources.name(other.instruction.locations)}. All the "
                        "threads of a block must reach the same __syncthreads(), so move it out "
                        "of the branch or loop that depends on the thread.",
                        (block, thread),
                        "divergent_barrier",
                    )

    def _pass(self, instruction: Instruction, mask: Array) -> None:
        batch = self.batch
        if batch.context.observer:
            batch.context.observer.barrier(instruction, batch.lanes(mask))
        if "red" in instruction.modifiers:
            count = (self.votes & mask).sum(axis=1, keepdims=True, dtype=np.uint32)
            if "popc" in instruction.modifiers:
                result = count
            elif "or" in instruction.modifiers:
                result = count > 0
            else:
                result = count == mask.sum(axis=1, keepdims=True)
            batch.mask, batch.everyone, batch.diverged = mask, bool(mask.all()), True
            writer(instruction.operands[0], result.dtype, guarded=True)(batch, result)
