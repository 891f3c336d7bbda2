"""Recognises loads that look like mistakes in the PTX, and are none in the source."""

from collections.abc import Sequence
from itertools import takewhile

from warpbook.simulator import flow
from warpbook.simulator.syntax import Address, Instruction, Label, Not, Register, Symbol

_NEARBY, _FURTHER = 8, 32  # instructions
_WIDEST_MEMBER = 16  # bytes


class Loads:
    """A kernel's loads that need a rule of their own, by their index."""

    def __init__(self, code: Sequence[Instruction]) -> None:
        loads = [each for each in code if each.name == "ld"]
        self.guesses = _guesses(code)
        self.conditions = {each.index: p for each in loads if (p := _condition(each, code))}
        # The compiler may copy a loop's first turn, so all loads of such a line count.
        waiting = {each.locations for each in loads if _spins(each, code)}
        self.polls = {
            each.index
            for each in loads
            if not {"acquire", "relaxed"}.isdisjoint(each.modifiers)
            or ("volatile" in each.modifiers and each.locations in waiting)
        }


def _spins(load: Instruction, code: Sequence[Instruction]) -> bool:
    """Whether this is `while (*flag == 0);` on a volatile flag, which stands for an atomic."""
    if "volatile" not in load.modifiers:
        return False
    end = next(code[i] for i in range(load.index, len(code)) if flow.is_control(code[i]))
    head = end.operands[-1] if end.name == "bra" and end.guard else None
    if not (isinstance(head, Label) and head.index <= load.index):
        return False
    address, loop = flow.registers_of(load)[1], code[head.index : end.index]
    return not any(
        each.name in ("st", "atom", "red") or set(flow.registers_of(each)[0]).intersection(address)
        for each in loop
    )


def _guesses(code: Sequence[Instruction]) -> set[int]:
    """The loads whose value an `atomicCAS` goes on to verify, so that it may be out of date."""
    wanted = {each.operands[2] for each in code if ".cas" in each.opcode}
    if not wanted:
        return set()
    moves = [each.operands for each in code if each.name == "mov"]
    while more := {source for target, source in moves if target in wanted} - wanted:
        wanted |= more
    return {each.index for each in code if each.name == "ld" and each.operands[0] in wanted}


def _condition(load: Instruction, code: Sequence[Instruction]) -> Register | Not | None:
    """The `p` of `p ? total : 0`, for which the compiler lets every thread load `total`."""
    result, address = load.operands[:2]
    if not (isinstance(address, Address) and isinstance(address.base, Symbol)):
        return None
    start = load.index + 1
    if not any(each.name == "selp" for each in code[start : start + _NEARBY]):
        return None
    if not (isinstance(result, Register) and result.temporary):
        return None
    rest = list(takewhile(lambda each: not flow.is_control(each), code[start:]))
    users = [each for each in rest if result in flow.registers_of(each)[1]]
    if len(users) != 1 or users[0].name != "selp":
        return None
    _, if_true, if_false, predicate = users[0].operands
    between = code[start : users[0].index]
    is_known = not any(predicate in flow.registers_of(each)[0] for each in between)
    if not (is_known and isinstance(predicate, Register)) or if_true is if_false:
        return None
    return predicate if if_true is result else Not(predicate)


def follows_a_member(load: Instruction, code: Sequence[Instruction]) -> bool:
    """Whether the bytes just before are loaded with another type, as a struct's would be."""
    here = load.operands[1]
    assert isinstance(here, Address)
    return any(
        each.name == "ld"
        and isinstance(there := each.operands[1], Address)
        and there.base is here.base
        and 0 < here.offset - there.offset <= _WIDEST_MEMBER
        and each.dtype.itemsize != load.dtype.itemsize
        for each in code[max(load.index - _FURTHER, 0) : load.index + _FURTHER]
    )


def is_written_back(load: Instruction, code: Sequence[Instruction]) -> bool:
    """Whether a store to the same address follows, as in `bins[i] += 1`."""
    after = code[load.index : load.index + _FURTHER]
    return load.name == "ld" and any(
        each.name == "st" and each.operands[0] == load.operands[1] for each in after
    )
