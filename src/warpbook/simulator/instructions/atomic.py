"""Atomic updates. Lanes that meet at one address take their turns in the order of their index."""

from collections.abc import Callable

import numpy as np

from warpbook.simulator.access import locate
from warpbook.simulator.batch import Batch, Step
from warpbook.simulator.instructions.floating import join_pair, split_pair
from warpbook.simulator.instructions.load_store import QUALIFIERS, space_of
from warpbook.simulator.instructions.operands import address_reader, reader, results
from warpbook.simulator.instructions.registry import decodes
from warpbook.simulator.syntax import Array, Instruction, Register

_UPDATES: dict[str, Callable[..., Array]] = {
    "add": np.add,
    "min": np.minimum,
    "max": np.maximum,
    "and": np.bitwise_and,
    "or": np.bitwise_or,
    "xor": np.bitwise_xor,
    "exch": lambda old, new: new,
    "inc": lambda old, limit: np.where(old >= limit, 0, old + 1),
    "dec": lambda old, limit: np.where((old == 0) | (old > limit), limit, old - 1),
}
_NAMES = "|".join([*_UPDATES, "cas"])


def _add_pairs(old: Array, new: Array) -> Array:
    return join_pair(*map(np.add, split_pair(old), split_pair(new)))


def _take_turns(
    update: Callable[..., Array], elements: Array, index: Array, operands: list[Array]
) -> Array:
    """Apply every lane's update, and return what each lane found."""
    order = np.argsort(index, kind="stable")
    _, starts, counts = np.unique(index[order], return_index=True, return_counts=True)
    found = np.empty(len(index), elements.dtype)
    if isinstance(update, np.ufunc) and len(starts) < counts.max():
        # Few addresses with long queues: a running total serves a whole queue.
        for lanes in np.split(order, starts[1:]):
            at = index[lanes[:1]]
            queue = np.concatenate([elements[at], operands[0][lanes]])
            totals = update.accumulate(queue, dtype=elements.dtype)
            found[lanes], elements[at] = totals[:-1], totals[-1]
        return found
    for turn in range(counts.max()):
        lanes = order[starts[counts > turn] + turn]
        found[lanes] = old = elements[index[lanes]]
        elements[index[lanes]] = update(old, *(operand[lanes] for operand in operands))
    return found


def _compare_and_swap(elements: Array, index: Array, expected: Array, new: Array) -> Array:
    """Like `_take_turns`, but all lanes up to the next that changes a value go at once.

    In a CAS loop one lane of thousands succeeds, and each of the others would cost a turn.
    """
    found, lanes = np.empty(len(index), elements.dtype), np.arange(len(index))
    while len(lanes):
        found[lanes] = old = elements[index[lanes]]
        changing = lanes[(old == expected[lanes]) & (old != new[lanes])]
        if not len(changing):
            break
        addresses, first = np.unique(index[changing], return_index=True)
        winners = changing[first]
        elements[addresses] = new[winners]
        queue = np.searchsorted(addresses, index[lanes]).clip(max=len(addresses) - 1)
        lanes = lanes[(addresses[queue] == index[lanes]) & (lanes > winners[queue])]
    return found


@decodes(rf"(atom|red){QUALIFIERS}\.add\.noftz\.f16x2")
@decodes(rf"(atom|red){QUALIFIERS}\.({_NAMES})(\.noftz)?{QUALIFIERS}\.[bsuf](16|32|64)")
def _atomic(instruction: Instruction) -> Step:
    dtype, space = instruction.dtype, space_of(instruction)
    name = next((each for each in instruction.modifiers if each in _UPDATES), "cas")
    update = _add_pairs if "f16x2" in instruction.modifiers else _UPDATES.get(name)
    result = instruction.operands[0]
    target, *sources = instruction.operands[instruction.name == "atom" :]
    address = address_reader(target)
    reads = [reader(source, dtype) for source in sources[: 2 if name == "cas" else 1]]
    is_used = isinstance(result, Register) and result.is_read
    writes = results(instruction, dtype) if is_used else []
    releases = not {"release", "acq_rel"}.isdisjoint(instruction.modifiers)

    def step(batch: Batch) -> None:
        if batch.races and releases:
            batch.races.order.fence()
        found = np.zeros(batch.shape, dtype)
        for place in locate(batch, space, address(batch), dtype.itemsize, "atomic", scalar=True):
            if batch.races:
                batch.races.atomic(place, dtype.itemsize, is_used)
            elements, index = place.elements(dtype)
            index = place.select(batch, index)
            operands = [place.select(batch, read(batch)) for read in reads]
            if update is None:
                found[batch.full(place.mask)] = _compare_and_swap(elements, index, *operands)
            elif isinstance(update, np.ufunc) and not is_used:
                update.at(elements, index, operands[0])
            else:
                found[batch.full(place.mask)] = _take_turns(update, elements, index, operands)
        for write in writes:
            write(batch, found)

    return step
