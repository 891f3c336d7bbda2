"""`mbarrier.try_wait` and `test_wait`: threads that ask whether a phase is over.

They get their answer once every other thread has run as far as it can. A thread that would do
nothing with a "no" but ask again gets no answer until it is "yes". So when only such threads are
left, their wait can never end.
"""

import operator
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from typing import NoReturn

from warpbook.simulator import flow
from warpbook.simulator.batch import Batch, same_rows
from warpbook.simulator.faults import Fault
from warpbook.simulator.flow import BasicBlock
from warpbook.simulator.instructions.mbarrier import finder
from warpbook.simulator.instructions.operands import PRED, S64, U32, reader, writer
from warpbook.simulator.mbarriers import Mbarrier
from warpbook.simulator.syntax import Array, Instruction, Not, Operand

# Enough to follow a wait's result to the branch that tests it.
_FOLDS: dict[str, Callable[..., int]] = {
    "mov": int,
    "cvt": int,
    "selp": lambda if_true, if_false, condition: if_true if condition else if_false,
    "setp.eq": operator.eq,
    "setp.ne": operator.ne,
    "not.pred": operator.not_,
    "and": operator.and_,
}


@dataclass
class _Wait:
    block: BasicBlock  # ends with the wait
    barrier: Mbarrier
    phase: Array
    mask: Array


class PhaseWaits:
    """The threads of a batch that have not had their answer."""

    def __init__(self, batch: Batch) -> None:
        self.batch = batch
        self.waits: list[_Wait] = []

    def ask(self, block: BasicBlock, mask: Array) -> None:
        batch, instruction = self.batch, block.instructions[-1]
        _, address, phase, *_ = instruction.operands
        self._activate(mask)
        asked = reader(phase, U32 if "parity" in instruction.modifiers else S64)(batch)
        for barrier, here in finder(instruction, address)(batch):
            self.waits.append(_Wait(block, barrier, asked, here))

    def answer(self) -> list[tuple[BasicBlock, Array]]:
        """The threads that go on, with their result written."""
        answered = []
        for wait in self.waits:
            instruction = wait.block.instructions[-1]
            is_parity = "parity" in instruction.modifiers
            ended = same_rows(wait.mask & wait.barrier.has_ended(wait.phase, is_parity))
            if ended.any():
                wait.barrier.acquire(ended)
            going = ended if _only_spins(wait.block) else wait.mask
            wait.mask = wait.mask & ~going
            if going.any():
                self._activate(going)
                writer(instruction.operands[0], PRED, guarded=True)(self.batch, ended)
                answered.append((wait.block, going))
        self.waits = [wait for wait in self.waits if wait.mask.any()]
        return answered

    def report_deadlock(self) -> NoReturn:
        """A wrong count of bytes stalls other barriers too, so blame that first."""
        wait = max(self.waits, key=lambda each: (each.mask & (each.barrier.missing == 0)).any())
        self.batch.instruction, lane = wait.block.instructions[-1], self.batch.first(wait.mask)
        raise Fault(
            "This wait can never end, as every other thread waits too or has exited: "
            + wait.barrier.describe_lack(lane[0]),
            lane,
        )

    def _activate(self, mask: Array) -> None:
        self.batch.mask, self.batch.everyone, self.batch.diverged = mask, bool(mask.all()), True


@lru_cache(maxsize=64)
def _only_spins(block: BasicBlock) -> bool:
    """Whether every way on from a "no" comes back to the same question, and has no effect."""
    _, question = flow.registers_of(block.instructions[-1])
    first = _after_no(block)
    if first is None or block.following is None:
        return False
    code = block.instructions[:-1] + block.following.instructions
    seen, unvisited = {block}, [first]
    while unvisited:
        if (each := unvisited.pop()) not in seen:
            seen.add(each)
            code += each.instructions
            unvisited += each.successors
    written = {register for each in code for register in flow.registers_of(each)[0]}
    return written.isdisjoint(question) and all(map(_has_no_effect, code))


def _after_no(block: BasicBlock) -> BasicBlock | None:
    """Where the next branch takes a thread whose wait failed, if that alone decides it."""
    test, known = block.following, {block.instructions[-1].operands[0]: 0}
    assert test is not None

    def value(operand: Operand) -> int | None:
        return operand if isinstance(operand, int) else known.get(operand)

    *steps, branch = test.instructions
    for step in steps:
        fold = _FOLDS.get(step.name) or _FOLDS.get(".".join(step.opcode.split(".")[:2]))
        sources = [value(source) for source in step.operands[1:]]
        if fold and step.guard is None and None not in sources:
            known[step.operands[0]] = fold(*sources)
    condition = value(branch.guard.register if isinstance(branch.guard, Not) else branch.guard)
    if branch.name != "bra" or condition is None:
        return None
    return test.targets[0] if bool(condition) != isinstance(branch.guard, Not) else test.following


def _has_no_effect(instruction: Instruction) -> bool:
    if instruction.name in ("bra", "nanosleep"):
        return True
    talks = instruction.name in ("atom", "mbarrier", "bar", "barrier")
    return bool(flow.registers_of(instruction)[0]) and not (talks or flow.is_warp_wide(instruction))
