"""Instructions in which the lanes of a warp talk to each other: shuffles, votes and reductions."""

import numpy as np

from warpbook.simulator.batch import Batch, Step
from warpbook.simulator.instructions.operands import PRED, S32, U32, Reader, reader, results
from warpbook.simulator.instructions.registry import decodes
from warpbook.simulator.syntax import WARP, Array, Instruction

_LANE_BITS = np.uint32(1) << np.arange(WARP, dtype=U32)
_REDUCTIONS: dict[str, np.ufunc] = {
    "add": np.add,
    "min": np.minimum,
    "max": np.maximum,
    "and": np.bitwise_and,
    "or": np.bitwise_or,
    "xor": np.bitwise_xor,
}


def ballot(batch: Batch, predicate: Array) -> Array:
    """For each thread, a bit for each lane of its warp in which `predicate` holds."""
    bits = np.packbits(batch.by_warp(predicate), axis=2, bitorder="little")
    return np.ascontiguousarray(bits).view(U32)[..., 0].repeat(WARP, axis=1)


def member_mask(instruction: Instruction) -> Reader:
    """Reads the lanes that run a warp-wide instruction together."""
    whole_warp = "aligned" in instruction.modifiers
    members = reader(-1 if whole_warp else instruction.operands[-1], U32)
    if instruction.guard is None:
        return members
    guard = reader(instruction.guard, PRED)
    return lambda batch: members(batch) * guard(batch)


def absent_members(batch: Batch, members: Array, mask: Array) -> Array:
    """The threads whose `members` include a live lane that is not in `mask`."""
    return members & ballot(batch, batch.live & ~mask) != 0


def _present_members(batch: Batch, members: Array) -> Array:
    """The members that are here, after checking that each running thread names itself."""
    if "warp_mask" in batch.context.checks:
        batch.forbid(
            members >> batch.lane.astype(U32) & 1 == 0,
            "This lane runs a warp-wide instruction whose mask leaves it out. The mask must name "
            "every lane that takes part.",
            "warp_mask",
        )
    return members if batch.everyone else members & ballot(batch, batch.mask)


@decodes(r"shfl\.sync\.(up|down|bfly|idx)\.b32")
def _shuffle(instruction: Instruction) -> Step:
    mode = instruction.modifiers[1]
    value, distance, bounds = (reader(operand, S32) for operand in instruction.operands[1:4])
    members, writes = reader(instruction.operands[4], U32), results(instruction, S32, PRED)

    def step(batch: Batch) -> None:
        lane, b, c = batch.lane, distance(batch) & 31, bounds(batch)
        segment = c >> 8 & 31  # the lane bits that stay fixed when the width is under 32
        limit = lane & segment | c & 31 & ~segment
        if mode == "idx":
            source = lane & segment | b & ~segment
        else:
            source = lane - b if mode == "up" else lane + b if mode == "down" else lane ^ b
        in_range = source >= limit if mode == "up" else source <= limit
        source = np.where(in_range, source, lane)
        thread = batch.thread - lane + source
        if batch.unset:
            present = _present_members(batch, members(batch))
            batch.unset.shuffled(lambda marks: _exchange(batch, marks, thread))
            batch.unset.undefined(present >> source & 1 == 0, "warp_mask", _absent_source, source)
        values = _exchange(batch, value(batch), thread)
        for write, result in zip(writes, (values, in_range), strict=False):
            write(batch, result)

    return step


def _exchange(batch: Batch, values: Array, thread: Array) -> Array:
    """For each thread, the value of another in its block."""
    if values.shape[1] == 1:
        return values
    if len(thread) == 1:
        return values.take(thread[0], axis=1)
    return np.take_along_axis(batch.full(values), thread, axis=1)


def _absent_source(lane: int) -> str:
    return (
        f"This shuffle reads from lane {lane}, which is outside its mask, has exited or is in "
        "another branch, so the result is undefined. Let the whole warp run the shuffle, and give "
        "the idle lanes a harmless value."
    )


@decodes(r"vote\.sync\.((all|any|uni)\.pred|ballot\.b32)")
def _vote(instruction: Instruction) -> Step:
    mode, (write,) = instruction.modifiers[1], results(instruction, instruction.dtype)
    predicate, members = reader(instruction.operands[1], PRED), reader(instruction.operands[2], U32)

    def step(batch: Batch) -> None:
        voters = _present_members(batch, members(batch))
        ayes = ballot(batch, predicate(batch)) & voters
        everyone, nobody = ayes == voters, ayes == 0
        outcomes = {"ballot": ayes, "all": everyone, "any": ~nobody, "uni": everyone | nobody}
        write(batch, outcomes[mode])

    return step


@decodes(r"activemask\.b32")
def _active_mask(instruction: Instruction) -> Step:
    (write,) = results(instruction, U32)
    return lambda batch: write(batch, ballot(batch, batch.mask))


@decodes(r"elect\.sync")
def _elect(instruction: Instruction) -> Step:
    """The lowest lane wins."""
    members, (leader, is_leader) = (
        reader(instruction.operands[1], U32),
        results(instruction, U32, PRED),
    )

    def step(batch: Batch) -> None:
        present = _present_members(batch, members(batch))
        lowest = np.log2(present & -present).astype(U32)
        leader(batch, lowest)
        is_leader(batch, lowest == batch.lane)

    return step


@decodes(r"match\.(any|all)\.sync\.b(32|64)")
def _match(instruction: Instruction) -> Step:
    value = reader(instruction.operands[1], instruction.dtype)
    members, writes = reader(instruction.operands[2], U32), results(instruction, U32, PRED)

    def step(batch: Batch) -> None:
        present, values = _present_members(batch, members(batch)), batch.by_warp(value(batch))
        equal = (values[..., :, None] == values[..., None, :]) @ _LANE_BITS
        peers = equal.reshape(len(values), -1) & present
        unanimous = peers == present
        outcome = (peers,) if "any" in instruction.modifiers else (peers * unanimous, unanimous)
        for write, result in zip(writes, outcome, strict=False):
            write(batch, result)

    return step


@decodes(rf"redux\.sync\.({'|'.join(_REDUCTIONS)})\.[bsu]32")
def _reduce(instruction: Instruction) -> Step:
    dtype, name = instruction.dtype, instruction.modifiers[1]
    value, members = reader(instruction.operands[1], dtype), reader(instruction.operands[2], U32)
    (write,), limits = results(instruction, dtype), np.iinfo(dtype)
    neutral = dtype.type({"min": limits.max, "max": limits.min, "and": limits.max}.get(name, 0))

    def step(batch: Batch) -> None:
        present = batch.by_warp(_present_members(batch, members(batch)))
        if (present == present[..., :1]).all():
            present = present[..., :1]  # one reduction serves the whole warp
        values = batch.by_warp(value(batch))[..., None, :]
        terms = np.where(present[..., None] & _LANE_BITS, values, neutral)
        totals = _REDUCTIONS[name].reduce(terms, axis=3, dtype=dtype)
        write(batch, totals.repeat(WARP // totals.shape[2], axis=2).reshape(len(totals), -1))

    return step


@decodes(r"bar\.warp\.sync")
def _synchronise(instruction: Instruction) -> Step:
    """The scheduler has gathered the lanes already. What is left is to order their accesses."""
    members = reader(instruction.operands[0], U32)

    def step(batch: Batch) -> None:
        present = _present_members(batch, members(batch))
        if batch.races:
            batch.races.order_warps(batch.mask, present)

    return step
