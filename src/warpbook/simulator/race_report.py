"""Puts a race into words: both threads, both lines, and the remedy that fits."""

from collections.abc import Sequence

from warpbook.simulator import idioms
from warpbook.simulator.faults import Fault
from warpbook.simulator.history import TIME_MASK, Earlier, Words
from warpbook.simulator.syntax import WARP, Array, Instruction

_PAST = {"read": "read", "write": "wrote", "update": "updated"}
_BULK_COPY = "cp.async.bulk"
_WAIT_FOR_BULK_COPY = "Wait at the copy's mbarrier first, with the parity of the copy's phase."
_NO_ORDER = "Blocks run in no order, and __syncthreads() holds only the threads of one block."


class _Pair:
    """The present access to one word, and an earlier one."""

    def __init__(self, words: Words, records: Array, i: int) -> None:
        self.batch = batch = words.order.batch
        self.lane = int(words.block[i]), int(words.thread[i])
        self.block, self.thread = (int(each[i]) for each in words.author(records))
        self.is_foreign = self.block != batch.blocks[self.lane[0]]
        self.instruction = words.order.instruction_at(int(records[i]) & TIME_MASK)
        self.where = (words.place.region or batch.context.shared).describe(words.address(i))
        rivals = words.stamp[words.index == words.index[i]] ^ records[i]
        self.is_in_step = bool((rivals <= TIME_MASK).any())  # the other is at this word right now

    def other(self, verb: str = "") -> str:
        batch = self.batch
        block = batch.block_index(self.block)
        who = f"thread {batch.thread_index(self.thread)}"
        if self.is_foreign:
            who += f" of block {block}"
        return " ".join(filter(None, [who, verb, "at", self.line(self.instruction)]))

    def line(self, instruction: Instruction) -> str:
        return self.batch.context.sources.name(instruction.locations)


def race(words: Words, does: str, did: str, earlier: Earlier, aliases: Sequence[str]) -> Fault:
    """The fault for the first racing word. One between blocks goes first: no barrier mends it."""
    foreign = earlier.racing & words.is_foreign(earlier.records)
    pair = _Pair(
        words, earlier.records, int((foreign if foreign.any() else earlier.racing).argmax())
    )
    kind = " after ".join("read" if each == "read" else "write" for each in (does, did))
    verb = "overwrites" if does == "write" and did != "read" else f"{does}s"
    overlap = f" {' and '.join(aliases)} overlap in memory." if len(aliases) > 1 else ""
    unparted = "" if pair.is_foreign else ", with no barrier between them"
    return Fault(
        f"{words.place.space.capitalize()}-memory race ({kind}): this thread {verb} {pair.where}, "
        f"which {pair.other(_PAST[did])}{unparted}.{overlap} {_advice(words, pair, does, did)}",
        pair.lane,
        f"{words.place.space}_race",
    )


def _advice(words: Words, pair: _Pair, does: str, did: str) -> str:
    instruction, code = pair.batch.instruction, pair.batch.context.launch.instructions
    if pair.instruction.opcode.startswith(_BULK_COPY):
        return _WAIT_FOR_BULK_COPY
    if instruction.opcode.startswith(_BULK_COPY) or pair.instruction.name == "wgmma":
        return (
            "A barrier or an mbarrier must lie between the two, after any wgmma.wait_group that "
            "ends the reading."
        )
    same_line = pair.line(instruction) == pair.line(pair.instruction)
    both_write = instruction.name == "st" and pair.is_in_step and did != "update"
    if both_write and did == "write":
        return (
            "Both threads write it on this line, so check the index and give each its own element. "
            "If they must share one, let one thread write, or use an atomic such as atomicAdd."
        )
    if both_write or (same_line and did == "write" and idioms.is_written_back(instruction, code)):
        return (
            "Both threads write it on this line, so use an atomic such as atomicAdd, let one "
            "thread write, or give each its own element."
        )
    if pair.is_foreign and "update" in (does, did) and "write" in (does, did):
        return f"{_NO_ORDER} Set it before the launch, or in a second launch."
    if pair.is_foreign and words.order.asked is not None:
        return (
            f"{_NO_ORDER} Use a second launch. Or hand it over with a __threadfence() and then an "
            "atomic, which the other block reads before it goes on."
        )
    if pair.is_foreign and same_line:
        return f"{_NO_ORDER} Write to a second array, and leave any next step to a second launch."
    if pair.is_foreign:
        return f"{_NO_ORDER} Leave what must come later to a second launch."
    if "volatile" in instruction.modifiers and pair.thread // WARP == pair.lane[1] // WARP:
        return (
            "The lanes of a warp need not run in step, and `volatile` does not make them. Put "
            "a __syncwarp() between each read and write, or use shuffles."
        )
    if same_line and did == "read" and words.place.space == "global":
        return "Read into a variable, call __syncthreads(), and only then write."
    return "Is a __syncthreads() missing?"


def in_flight(words: Words, verb: str, copies: Array) -> Fault:
    """The fault for a word that an asynchronous copy has yet to deliver."""
    pair = _Pair(words, copies, int(copies.argmax()))
    copy, advice = "bulk copy", _WAIT_FOR_BULK_COPY
    if not pair.instruction.opcode.startswith(_BULK_COPY):
        copy = "cp.async"
        advice = (
            "A cp.async.wait_group is missing or leaves too many groups pending, or the copy was "
            "never committed."
        )
    return Fault(
        f"This thread {verb} {pair.where}, which is unwritten until the {copy} of "
        f"{pair.other()} has been waited for. {advice}",
        pair.lane,
        "shared_race",
    )
