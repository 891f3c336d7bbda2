"""Finds the arrays in which a race is possible. Most arrays are only read, and need no history."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from warpbook.simulator import flow
from warpbook.simulator.history import WIDEST_WORD, History
from warpbook.simulator.instructions.operands import U64, vector
from warpbook.simulator.memory import PARAMETER_WINDOW, WINDOW_BITS, Region
from warpbook.simulator.syntax import Address, Instruction, Operand, Register, Symbol

# For "load", "store" and "atomic", where their pointers come from: the address of a variable or of
# a kernel's parameter, or None for a pointer that was itself in memory and so could point anywhere.
Origins = Mapping[str, set[int | None]]


def origins(code: Sequence[Instruction]) -> Origins:
    """Trace each address back through the arithmetic that made it."""
    setters: dict[Register, list[Instruction]] = defaultdict(list)
    bases: dict[str, list[Operand]] = {"load": [], "store": [], "atomic": []}
    for instruction in code:
        for register in flow.registers_of(instruction)[0]:
            if register.dtype.itemsize == 8:
                setters[register].append(instruction)
        for place, operand in enumerate(instruction.operands):
            if isinstance(operand, Address) and "param" not in instruction.opcode:
                op = "load" if place else "store"
                bases["atomic" if instruction.name in ("atom", "red") else op].append(operand.base)
    return {op: set(_trace(operands, setters)) for op, operands in bases.items()}


def _trace(
    operands: list[Operand], setters: Mapping[Register, list[Instruction]]
) -> Iterator[int | None]:
    seen = set()
    while operands:
        operand = operands.pop()
        operand = operand.base if isinstance(operand, Address) else operand
        if isinstance(operand, Symbol):
            yield operand.address
        elif isinstance(operand, tuple):  # put together from halves
            yield None
        elif isinstance(operand, Register) and operand not in seen:
            seen.add(operand)
            for setter in setters.get(operand, ()):
                if setter.name in ("ld", "ldu", "atom"):
                    if setter.types[-1].endswith("64"):  # a narrower value is an index
                        yield _parameter(setter, operand)
                elif setter.name not in ("mul", "shl"):  # those make indices
                    operands += setter.operands[1:]


def _parameter(load: Instruction, register: Register) -> int | None:
    source = load.operands[1]
    assert isinstance(source, Address)
    if not (isinstance(source.base, Symbol) and source.base.space == "param"):
        return None
    return source.base.address + source.offset + 8 * vector(load.operands[0]).index(register)


class Watched(NamedTuple):
    """The history of an array, which it shares with the arrays that overlap it."""

    history: History
    start: int  # the address, in this array's window, of the history's first word
    names: list[str]  # of all those arrays


def watch(found: Origins, regions: Mapping[int, Region]) -> dict[int, Watched]:
    """A history for each window whose array is stored to, or is both updated and read."""
    arrays = {window: each for window, each in regions.items() if each.space == "global"}
    windows = {op: _windows(found[op], regions) for op in found}
    watched = {}
    for group in _overlapping(arrays):
        members = [arrays[window] for window in group]
        ops = {op for op in windows if not windows[op].isdisjoint(group)}
        may_race = "store" in ops or {"load", "atomic"} <= ops
        if may_race or any(each.starts_unset for each in members):
            first = members[0].data.ctypes.data - members[0].base % WIDEST_WORD
            history = History(
                max(each.data.ctypes.data + len(each.data) for each in members) - first
            )
            for window, each in zip(group, members, strict=True):
                start = each.base - (each.data.ctypes.data - first)
                watched[window] = Watched(history, start, [each.name for each in members])
    return watched


def _windows(addresses: Iterable[int | None], regions: Mapping[int, Region]) -> set[int]:
    parameters, windows = regions[PARAMETER_WINDOW], set()
    for address in addresses:
        if address is None:
            return set(regions)
        if address >> WINDOW_BITS == PARAMETER_WINDOW:
            address = int(parameters.data[address - parameters.base :][:8].view(U64)[0])
        windows.add(address >> WINDOW_BITS)
    return windows


def _overlapping(regions: Mapping[int, Region]) -> list[list[int]]:
    """The windows in groups that share the host's memory, each from its lowest address up."""
    groups: list[list[int]] = []
    end = 0
    for window in sorted(regions, key=lambda window: regions[window].data.ctypes.data):
        data = regions[window].data
        if data.ctypes.data >= end:
            groups.append([])
        groups[-1].append(window)
        end = max(end, data.ctypes.data + len(data))
    return groups
