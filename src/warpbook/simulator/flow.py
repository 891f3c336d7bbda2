"""Cuts a kernel into basic blocks, orders them, and gives each register a slot."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import pairwise

from warpbook.simulator.syntax import Address, DType, Instruction, Label, Not, Operand, Register

_JUMPS = ("bra", "brx", "ret", "exit")
_MATRIX = ("mma", "wmma", "wgmma", "ldmatrix", "stmatrix", "movmatrix")
_WARP_WIDE = ("shfl", "vote", "match", "redux", "elect", *_MATRIX)
_NO_RESULT = ("bra", "brx", "nanosleep", "setmaxnreg")
_POLLING = {"cas", "exch", "volatile", "acquire", "relaxed", "cv"}


@dataclass(eq=False)
class BasicBlock:
    """Instructions that a thread runs from first to last without waiting or branching."""

    instructions: list[Instruction]
    following: "BasicBlock | None" = None
    targets: list["BasicBlock"] = field(default_factory=list)  # where its branch may go
    rank: int = 0  # of the blocks that threads are waiting to run, the lowest goes first
    polls: bool = False  # it ends a loop that may be waiting for another thread

    @property
    def successors(self) -> list["BasicBlock"]:
        last = self.instructions[-1]
        falls_through = last.name not in _JUMPS or last.guard is not None
        return [self.following, *self.targets] if falls_through and self.following else self.targets


def is_barrier(instruction: Instruction) -> bool:
    """Whether this is `__syncthreads()` or one of its kin."""
    is_numbered = instruction.opcode.startswith("bar") and "warp" not in instruction.opcode
    return is_numbered or is_phase_wait(instruction)


def is_phase_wait(instruction: Instruction) -> bool:
    """Whether this asks an `mbarrier` if a phase is over."""
    return instruction.opcode.startswith(("mbarrier.try_wait", "mbarrier.test_wait"))


def is_warp_wide(instruction: Instruction) -> bool:
    """Whether the lanes of a warp wait for each other before they run this."""
    return instruction.name in _WARP_WIDE or instruction.opcode == "bar.warp.sync"


def is_control(instruction: Instruction) -> bool:
    """Whether the scheduler runs this instruction itself, at the end of a basic block."""
    return instruction.name in _JUMPS or is_barrier(instruction)


def basic_blocks(code: list[Instruction]) -> list[BasicBlock]:
    """The blocks that can be reached, by rank. The first is the kernel's entry."""
    starts = {0, len(code)}
    for instruction in code:
        if is_control(instruction):
            starts.add(instruction.index + 1)
            starts.update(label.index for label in _labels(instruction))
        elif is_warp_wide(instruction):
            starts.add(instruction.index)
    at = {start: BasicBlock(code[start:stop]) for start, stop in pairwise(sorted(starts))}
    for block in at.values():
        block.following = at.get(block.instructions[-1].index + 1)
        block.targets = [at[label.index] for label in _labels(block.instructions[-1])]
    blocks = _order(at[0], set(at.values()))
    for rank, block in enumerate(blocks):
        block.rank = rank
    for block in blocks:
        head = min((successor.rank for successor in block.successors), default=len(blocks))
        loop = (each for member in blocks[head : block.rank + 1] for each in member.instructions)
        block.polls = any(map(_may_poll, loop))
    return blocks


def _may_poll(instruction: Instruction) -> bool:
    """Whether this could be how a loop reads a flag. `atomicAdd(flag, 0)` is one way."""
    only_reads = instruction.name == "atom" and instruction.operands[-1] in (0, -1)
    return only_reads or not _POLLING.isdisjoint(instruction.modifiers)


def _labels(instruction: Instruction) -> tuple[Label, ...]:
    label = instruction.operands[-1] if instruction.operands else None
    return (label.table or (label,)) if isinstance(label, Label) else ()


def _order(entry: BasicBlock, members: set[BasicBlock]) -> list[BasicBlock]:
    """Put each block after all that lead to it, and whatever follows a loop after the whole loop.

    Threads that are behind always run first, so in this order those that took different ways
    meet again as early as they can. The order of the text will not do: the compiler moves
    blocks out of line. Leaving out the edges back to `entry` opens up the loop that it heads.
    """
    ordered = []
    for component in _components(entry, members - {entry}):
        ordered += _order(component[0], set(component)) if len(component) > 1 else component
    return ordered


def _components(entry: BasicBlock, members: set[BasicBlock]) -> list[list[BasicBlock]]:
    """Tarjan's strongly connected components, sources first, each led by its first block."""
    number, low = {entry: 0}, {entry: 0}
    open_blocks, components = [entry], []
    path = [(entry, reversed(entry.successors))]
    while path:
        block, successors = path[-1]
        successor = next(successors, None)
        if successor is None:
            path.pop()
            if low[block] == number[block]:
                components.append(open_blocks[number[block] :])
                del open_blocks[number[block] :]
                members.difference_update(components[-1])
            else:
                low[path[-1][0]] = min(low[path[-1][0]], low[block])
        elif successor in members and successor in number:
            low[block] = min(low[block], number[successor])
        elif successor in members:
            number[successor] = low[successor] = len(open_blocks)
            open_blocks.append(successor)
            path.append((successor, reversed(successor.successors)))
    return components[::-1]


def assign_slots(blocks: list[BasicBlock], special: Iterable[Register]) -> list[DType]:
    """Give each register its place in the register file, and return the type of each place.

    PTX names a new register for nearly every result. Those that live and die inside one basic
    block share slots, or a long kernel would hold on to gigabytes of dead values.
    """
    home: dict[Register, BasicBlock | None] = dict.fromkeys(special)
    last_use: dict[Register, Instruction] = {}
    for block in blocks:
        for instruction in block.instructions:
            written, read = registers_of(instruction)
            for register in read:
                register.is_read = True
                home.setdefault(register, None)
            for register in written:
                home.setdefault(register, None if instruction.guard else block)
            for register in written + read:
                last_use[register] = instruction
                if home[register] is not block:
                    home[register] = None

    slots: list[DType] = []
    free: dict[DType, list[int]] = defaultdict(list)
    for register, block_or_none in home.items():
        register.temporary = block_or_none is not None
        if not register.temporary:
            register.slot = len(slots)
            slots.append(register.dtype)
    dying: dict[Instruction, list[Register]] = defaultdict(list)
    for register, instruction in last_use.items():
        if register.temporary:
            dying[instruction].append(register)
    for block in blocks:
        for instruction in block.instructions:
            for register in _written(instruction):
                if register.slot < 0 and free[register.dtype]:
                    register.slot = free[register.dtype].pop()
                elif register.slot < 0:
                    register.slot = len(slots)
                    slots.append(register.dtype)
            for register in dying.get(instruction, ()):
                free[register.dtype].append(register.slot)
    return slots


def _has_result(instruction: Instruction) -> bool:
    if not instruction.operands or isinstance(instruction.operands[0], Address):
        return False
    if instruction.opcode.startswith("bar"):
        return "red" in instruction.modifiers
    return instruction.name not in _NO_RESULT


def _written(instruction: Instruction) -> list[Register]:
    return list(_registers(instruction.operands[:1])) if _has_result(instruction) else []


def registers_of(instruction: Instruction) -> tuple[list[Register], list[Register]]:
    """The registers that an instruction writes, and those that it reads."""
    written = _written(instruction)
    only_writes = written and not instruction.opcode.startswith("wgmma")
    sources = instruction.operands[1:] if only_writes else instruction.operands
    return written, list(_registers((*sources, instruction.guard)))


def _registers(operands: tuple[Operand, ...]) -> Iterator[Register]:
    for operand in operands:
        if isinstance(operand, Register):
            yield operand
        elif isinstance(operand, tuple):
            yield from _registers(operand)
        elif isinstance(operand, Not):
            yield operand.register
        elif isinstance(operand, Address) and isinstance(operand.base, Register):
            yield operand.base


def read_before_set(blocks: list[BasicBlock]) -> set[Register]:
    """The registers that some path from the kernel's entry reads before it writes them."""
    needs: dict[BasicBlock, set[Register]] = {block: set() for block in blocks}
    sets: dict[BasicBlock, set[Register]] = {block: set() for block in blocks}
    for block in blocks:
        for instruction in block.instructions:
            written, read = registers_of(instruction)
            needs[block].update(each for each in read if each not in sets[block])
            sets[block].update(() if instruction.guard else written)
    total = -1
    while total < (total := sum(map(len, needs.values()))):
        for block in reversed(blocks):
            for successor in block.successors:
                needs[block] |= needs[successor] - sets[block]
    return needs[blocks[0]]
