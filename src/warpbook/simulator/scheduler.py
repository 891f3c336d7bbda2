"""Runs a kernel's basic blocks on a batch of thread blocks.

Threads that are at the same place form a group, which is a mask. A branch splits a group, and
groups that reach the same place merge. The group that is furthest behind always runs next.
"""

from dataclasses import replace
from functools import reduce
from typing import NoReturn

import numpy as np

from warpbook.simulator.barriers import Barriers
from warpbook.simulator.batch import Batch, Step, same_rows
from warpbook.simulator.budget import Budget
from warpbook.simulator.faults import Fault
from warpbook.simulator.flow import BasicBlock, is_barrier
from warpbook.simulator.instructions.operands import reader
from warpbook.simulator.instructions.warp import absent_members
from warpbook.simulator.kernel import Code, Kernel
from warpbook.simulator.loops import own_line
from warpbook.simulator.syntax import TYPES, Array, Instruction

Groups = dict[int, Array]  # a mask of threads for the rank of each basic block that has some


def _join(groups: Groups, rank: int, mask: Array) -> None:
    groups[rank] = same_rows(groups[rank] | mask) if rank in groups else mask


def _left_to_transfer(batch: Batch) -> None:
    """The step of a branch, exit or barrier."""


class Scheduler:
    """Takes one batch from the kernel's entry until its last thread has exited."""

    def __init__(self, kernel: Kernel, batch: Batch, budget: Budget) -> None:
        self.kernel, self.batch, self.budget = kernel, batch, budget
        self.ready: Groups = {0: batch.live}
        self.gathering: Groups = {}  # at a shuffle or the like, until the rest of the warp comes
        self.polling: Groups = {}  # in a loop that reads a flag; the others get a turn first
        self.barriers = Barriers(batch)
        self.last_turn: dict[tuple[BasicBlock, int], int] = {}  # of each loop, by its end and head

    def run(self) -> None:
        batch = self.batch
        try:
            while self.ready or self._wake():
                rank = min(self.ready)
                code, mask = self.kernel.code[rank], self.ready.pop(rank)
                if code.members and self._others_exist():
                    self._gather(code, mask)
                else:
                    self._execute(code, mask)
        except Fault as fault:
            block, thread = fault.lane
            raise batch.context.sources.fault(
                str(fault),
                batch.instruction.locations,
                batch.block_index(batch.blocks[block]),
                batch.thread_index(thread),
                fault.kind,
                batch.context.sources.asm(batch.instruction),
            ) from None

    def _others_exist(self) -> bool:
        return bool(self.ready or self.gathering or self.polling or self.barriers.waiting)

    def _activate(self, mask: Array) -> None:
        batch = self.batch
        if mask is not batch.mask:
            batch.mask, batch.everyone = mask, bool(mask.all())
        batch.diverged = self._others_exist()

    def _gather(self, code: Code, mask: Array) -> None:
        """Run the threads that have the rest of their warp with them. The others wait for it."""
        assert code.members is not None
        rank = code.block.rank
        if rank in self.gathering:
            mask = mask | self.gathering.pop(rank)
        early = mask & absent_members(self.batch, code.members(self.batch), mask)
        if early.any():
            self.gathering[rank] = early
            mask = mask & ~early
        if mask.any():
            self._execute(code, mask)

    def _wake(self) -> bool:
        """Nothing is ready, so let waiting threads go on. False once all have exited."""
        while not self.ready and self._others_exist():
            for block, mask in self.barriers.release():
                self._continue(block, block.following, mask)
            stuck = not self.ready and not self.polling
            for rank in sorted(self.gathering):
                self.ready[rank] = self.ready.get(rank, False) | self.gathering.pop(rank)
            if stuck and self.ready:
                self._break_deadlock()
            elif stuck:
                self.barriers.report_deadlock()
            while self.polling:
                _join(self.ready, *self.polling.popitem())
        return bool(self.ready)

    def _break_deadlock(self) -> None:
        """The lanes that a warp waits for have exited, or wait elsewhere: go on without them.

        `__syncwarp()` in both arms of a branch is correct, so all such lanes meet first. A shuffle
        that needs a value from an absent lane will say so itself.
        """
        if "warp_mask" in self.batch.context.checks:
            self._check_no_member_is_at_a_barrier()
        if self.batch.races:
            arrived = np.zeros((1, 1), bool)
            for rank, mask in self.ready.items():
                if self.kernel.code[rank].block.instructions[0].name == "bar":
                    arrived = arrived | mask
            if arrived.any():
                self.batch.races.order_warps(arrived)
        self.gathering, self.ready = self.ready, {}
        for rank in sorted(self.gathering):
            self._execute(self.kernel.code[rank], self.gathering.pop(rank))

    def _check_no_member_is_at_a_barrier(self) -> None:
        batch, here = self.batch, reduce(np.logical_or, self.ready.values())
        for rank, mask in self.ready.items():
            code = self.kernel.code[rank]
            assert code.members is not None
            waiting = mask & absent_members(batch, code.members(batch), here)
            batch.instruction = code.block.instructions[0]
            if waiting.any() and "aligned" not in batch.instruction.modifiers:  # those say more
                raise Fault(
                    "This lane waits for the lanes in its mask, but some are in another branch and "
                    "wait at a __syncthreads(), so a GPU may hang. Let the whole warp run this "
                    "line, or name only the lanes that do.",
                    batch.first(waiting),
                    "warp_mask",
                )

    def _execute(self, code: Code, mask: Array) -> None:
        batch, observer = self.batch, self.batch.context.observer
        self._activate(mask)
        if observer or batch.unset:
            active = batch.lanes(mask) if observer else mask
            unwritten = batch.unset
            control: list[tuple[Instruction, Step]]
            control = [(code.control, _left_to_transfer)] if code.control else []
            for batch.instruction, step in code.steps + control:
                if observer:
                    observer.instruction(batch.instruction, active)
                if unwritten and unwritten.marks:
                    unwritten.follow(batch.instruction)
                if batch.products and batch.products.pending:
                    batch.products.follow(batch.instruction)
                step(batch)
        else:
            for batch.instruction, step in code.steps:
                step(batch)
        batch.executed += len(code.block.instructions)
        if code.control:
            batch.instruction = code.control
            self._transfer(code, mask)
        else:
            self._continue(code.block, code.block.following, mask)

    def _transfer(self, code: Code, mask: Array) -> None:
        """Run the branch, exit or barrier at the end of a basic block."""
        batch, block, instruction = self.batch, code.block, self.batch.instruction
        if code.guard:
            guard = code.guard(batch)
            if not guard.all():
                taken = mask & guard
                if not taken.any():
                    self._continue(block, block.following, mask)
                    return
                if (rest := mask & ~guard).any():
                    self._continue(block, block.following, same_rows(rest))
                    mask = same_rows(taken)
        if instruction.name == "bra":
            self._continue(block, block.targets[0], mask)
        elif instruction.name == "brx":
            index = reader(instruction.operands[0], TYPES["u32"])(batch)
            batch.forbid(mask & (index >= len(block.targets)), "`brx.idx` jumps past its table.")
            for case in np.unique(batch.full(index)[batch.full(mask)]):
                self._continue(block, block.targets[case], same_rows(mask & (index == case)))
        elif is_barrier(instruction):
            if not self.barriers.arrive(block, mask):
                self._continue(block, block.following, mask)
        else:
            batch.live = same_rows(batch.live & ~mask)

    def _continue(self, source: BasicBlock, target: BasicBlock | None, mask: Array) -> None:
        assert target is not None  # the last instruction of a kernel is always `exit`
        loops = target.rank <= source.rank
        if loops:
            self.last_turn[source, target.rank] = self.batch.executed
            if self.budget.is_spent(self.batch.executed):
                self._report_endless_loop(source.rank, target.rank, mask)
        _join(self.polling if loops and source.polls else self.ready, target.rank, mask)

    def _report_endless_loop(self, end: int, head: int, mask: Array) -> NoReturn:
        """Blame the outermost loop around this one that still turns: those inside it do end."""
        batch = self.batch
        turning = [
            (block.rank, -start)
            for (block, start), when in self.last_turn.items()
            if start <= head and block.rank >= end and 2 * when >= batch.executed
        ]
        last, first = max(turning)
        blocks = self.kernel.code[-first : last + 1]
        loop = [each for code in blocks for each in code.block.instructions]
        batch.instruction = replace(loop[-1], locations=own_line(loop, self.kernel.sources))
        raise Fault(
            f"This loop is still running after {batch.executed:,} instructions. Does its "
            "condition ever become false? If the kernel is only long, launch it inside "
            f"`with wb.simulator.limits(instructions={10 * batch.executed:_}):`.",
            batch.first(mask),
        )
