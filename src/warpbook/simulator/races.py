"""Finds races on shared and global memory, and the words that nothing wrote.

Running threads in lock-step hides a missing barrier, and running blocks in turn hides that they
have no order. So the order of execution proves nothing. Instead each access is compared with the
`history` of its words, and `order` says whether the kernel has put those accesses before it.
"""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from warpbook.simulator import idioms, race_report
from warpbook.simulator.access import Place
from warpbook.simulator.batch import Batch
from warpbook.simulator.history import TIME_BITS, TIME_MASK, Earlier, History, Words
from warpbook.simulator.instructions.operands import PRED, reader
from warpbook.simulator.memory import GROUP_SCRATCH, WINDOW_BITS
from warpbook.simulator.order import Order, Timeline
from warpbook.simulator.pointers import Watched
from warpbook.simulator.syntax import Array


class RaceDetector:
    """Checks the accesses of one batch. `arrays` and `timeline` carry over from the one before."""

    def __init__(
        self, batch: Batch, arrays: Mapping[int, Watched], timeline: Timeline, loads: idioms.Loads
    ) -> None:
        self.batch, self.arrays, self.loads = batch, arrays, loads
        self.order = Order(batch, timeline)
        self.order_block, self.order_warps = self.order.block, self.order.warps
        self.shared = History(batch.context.shared.stride)
        self.scratch = batch.context.shared.arrays.get(GROUP_SCRATCH)
        self.in_block = batch.thread << TIME_BITS
        self.in_grid = (batch.block + batch.blocks.start) * (batch.shape[1] << TIME_BITS)
        self.in_grid = self.in_grid + self.in_block

    def _words(self, place: Place, width: int) -> Words | None:
        """None for memory in which no race is possible, or which is CUDA's own business."""
        if place.space == "shared":
            if (
                self.scratch
                and np.isin(place.select(self.batch, place.address), self.scratch).any()
            ):
                return None
            return Words(self.order, self.shared, place, width, self.in_block, 0)
        if place.region and (array := self.arrays.get(place.region.base >> WINDOW_BITS)):
            return Words(self.order, array.history, place, width, self.in_grid, array.start)
        return None

    def read(self, place: Place, width: int) -> None:
        """Check and record a load."""
        instruction = self.batch.instruction
        if wanted := self.loads.conditions.get(instruction.index):
            mask = place.mask & reader(wanted, PRED)(self.batch)
            place = replace(place, mask=mask, everyone=False)
        if instruction.index in self.loads.polls:
            self.order.tick()
            self.order.ask()
        elif words := self._words(place, width):
            self._check_written(words, at_once=instruction.name != "ld")
            if instruction.index not in self.loads.guesses:
                self._check_writers_before_read(words)
                self._check(words, "read", "update")
                words.add("read")

    def _check_writers_before_read(self, words: Words) -> None:
        writers = words.earlier("write")
        if writers and writers[0].racing.any():
            # Of several threads that wrote the same value, each may read it back.
            high, low = writers[0], writers[-1]
            own = words.stamp >> TIME_BITS
            between = (low.records >> TIME_BITS < own) & (own < high.records >> TIME_BITS)
            self._report(words, "read", "write", high, low.racing & ~between)

    def write(self, place: Place, values: list[Array]) -> None:
        """Make a store, and check and record it."""
        batch, dtype, count = self.batch, values[0].dtype, len(values)
        modifiers = batch.instruction.modifiers
        words = self._words(place, count * dtype.itemsize)
        if words is None:
            place.write(batch, values)
        elif "release" in modifiers or "relaxed" in modifiers:
            self._update(words)
            place.write(batch, values)
        else:
            self._check_write(words, values)
            place.write(batch, values)
            if words.add("write"):
                self._check_collisions(words, values, place.read(dtype, count))
            if "volatile" in modifiers:
                self.order.signal(place.space)

    def _check_write(self, words: Words, values: list[Array]) -> None:
        self._check_not_in_flight(words, "writes")
        repeats: Array = np.zeros(1, bool)  # another thread has written the same value already
        for writer in words.earlier("write"):
            if writer.racing.any():
                old = words.place.read(values[0].dtype, len(values))
                self._report(words, "write", "write", writer, words.differ(old, values))
                repeats = repeats | writer.racing
        for update in words.earlier("update"):
            self._report(words, "write", "update", update, ~self._drew_later(words, update.records))
        for read in words.earlier("read"):
            self._report(words, "write", "read", read, ~repeats)

    def _drew_later(self, words: Words, updates: Array) -> Array:
        """Whoever draws the last ticket from a counter may reset it, even without a fence."""
        asked, time = self.order.asked_at(words.block, words.thread), updates & TIME_MASK
        instructions = np.asarray(self.order.timeline.instructions)
        is_later = time < asked + (updates < words.stamp)
        return np.logical_and(is_later, instructions[time] == instructions[asked])

    def _check_collisions(self, words: Words, given: list[Array], final: list[Array]) -> None:
        """Two lanes of this very store may have written different values to one word."""
        if any(((a != b) & words.place.mask).any() for a, b in zip(given, final, strict=True)):
            for writer in words.earlier("write"):
                self._report(words, "write", "write", writer, words.differ(given, final))

    def atomic(self, place: Place, width: int, is_read: bool) -> None:
        """Check and record an atomic update, which races only with plain accesses."""
        if words := self._words(place, width):
            self._check_written(words, at_once=True)
            self._update(words)
        else:
            self.order.tick()
            self.order.signal(place.space)
        if is_read:
            self.order.ask()

    def _update(self, words: Words) -> None:
        self._check(words, "update", "write")
        self._check(words, "update", "read")
        words.add("update")
        self.order.signal(words.place.space)

    def start_copy(self, place: Place, width: int) -> None:
        """A `cp.async` may land at any time from now until its thread waits for it."""
        if words := self._words(place, width):
            self._check(words, "write", "read")
            words.put("copy", words.stamp)

    def start_bulk_copy(self, place: Place, width: int) -> None:
        """A bulk copy may land at any time from now until a thread waits at its mbarrier."""
        if words := self._words(place, width):
            self._check_not_in_flight(words, "writes")
            for did in ("read", "write", "update"):
                self._check(words, "write", did)
            words.put("copy", words.stamp)

    def finish_bulk_copy(self, place: Place, width: int) -> None:
        """It counts as a write that the thread which ordered it makes now."""
        if words := self._words(place, width):
            words.put("copy", 0)
            words.add("write")

    def start_read(self, place: Place, width: int) -> Array:
        """Check a read by `wgmma`. Returns the threads for which some of it is unwritten."""
        words = self._words(place, width)
        assert words is not None
        self._check_not_in_flight(words, "reads")
        self._check(words, "read", "write")
        self._check(words, "read", "update")
        return np.logical_or.reduce(words.by_lane(_unwritten(words)), axis=2)

    def finish_read(self, place: Place, width: int) -> None:
        """The read lasted until now."""
        if words := self._words(place, width):
            words.add("read")

    def finish_copy(self, place: Place, width: int) -> None:
        """The wait is over. The caller goes on to record the copy as a write."""
        if words := self._words(place, width):
            words.put("copy", 0)

    def _check_written(self, words: Words, at_once: bool) -> None:
        """Fault on an unwritten word, either at once or when its value is used."""
        self._check_not_in_flight(words, "reads")
        region = words.place.region
        if self.batch.unset is None or (region and not region.starts_unset):
            return
        if (missing := _unwritten(words)).any():
            self.batch.unset.loaded(words.place, words.width, words.by_lane(missing), at_once)

    def _check_not_in_flight(self, words: Words, verb: str) -> None:
        if "shared_race" in self.batch.context.checks:
            for records in words.history.records.get("copy", ()):
                if (copies := records.take(words.index)).any():
                    raise race_report.in_flight(words, verb, copies)

    def _check(self, words: Words, does: str, did: str) -> None:
        for each in words.earlier(did):
            self._report(words, does, did, each)

    def _report(
        self, words: Words, does: str, did: str, earlier: Earlier, where: Array | None = None
    ) -> None:
        racing = earlier.racing if where is None else earlier.racing & where
        if racing.any() and f"{words.place.space}_race" in self.batch.context.checks:
            region = words.place.region
            aliases = self.arrays[region.base >> WINDOW_BITS].names if region else []
            raise race_report.race(words, does, did, Earlier(earlier.records, racing), aliases)


def _unwritten(words: Words) -> Array:
    missing = np.ones(len(words.index), bool)
    for kind in ("write", "update"):
        for each in words.earlier(kind)[:1]:
            missing &= each.records == 0
        if not missing.any():
            break
    return missing
