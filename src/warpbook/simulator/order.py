"""Which accesses the kernel's own synchronisation puts before which.

Time ticks at each access, barrier and fence of a launch. What one thread knows of another is a
time: the other's accesses before it are ordered before all that this thread does from now on.
"""

import array

import numpy as np

from warpbook.simulator.batch import Batch, same_rows
from warpbook.simulator.syntax import WARP, Array, Instruction


class Timeline:
    """The time of one launch, and what outlasts a batch: what its blocks have handed over."""

    def __init__(self) -> None:
        self.instructions = array.array("I", [0])  # what ran at each time. Time 0 is "never".
        self.between_blocks = Handover()


class Handover:
    """A fence and then an atomic hand a thread's accesses to whoever reads an atomic after that."""

    _KNOWN, _SINCE, _KNOWN_BEFORE = range(3)

    def __init__(self) -> None:
        self.fenced: Array | None = None  # (blocks, threads) of the batch: what a fence covers
        self.sent = np.zeros((0, 0, 3), np.int32)  # for each block and thread

    def fence(self, known: Array) -> None:
        self.fenced = known if self.fenced is None else np.maximum(self.fenced, known)

    def send(self, blocks: range, known: Array, now: int) -> None:
        """Threads that have this knowledge run an atomic."""
        assert self.fenced is not None
        if len(self.sent) < blocks.stop:
            self.sent.resize((blocks.stop, known.shape[1], 3), refcheck=False)
        sent = self.sent[blocks.start : blocks.stop]
        known = np.broadcast_to(np.minimum(self.fenced, known), sent.shape[:2])
        news = known > sent[..., self._KNOWN]
        sent[news, self._KNOWN_BEFORE] = sent[news, self._KNOWN]
        sent[news, self._KNOWN], sent[news, self._SINCE] = known[news], now

    def received(self, block: Array, thread: Array, asked: Array, is_ahead: Array) -> Array:
        """What an atomic at the time `asked` learnt of these threads.

        Within one instruction, it came after the atomics of the threads that are ahead of it.
        """
        known, since, before = self.sent[np.minimum(block, len(self.sent) - 1), thread].T
        learnt = np.where(since < asked + is_ahead, known, np.minimum(before, asked))
        return np.where(block < len(self.sent), learnt, 0)


class Order:
    """What each thread of one batch knows of the others."""

    def __init__(self, batch: Batch, timeline: Timeline) -> None:
        self.batch, self.timeline = batch, timeline
        self.block_met = np.ones((1, 1), np.int64)  # when the whole block last met
        self.lanes_met: Array | None = None  # (blocks, threads, 32): each thread and each lane
        self.warps_met: Array | None = None  # (blocks, warps, warps), by numbered barriers
        self.learnt: Array | None = None  # (blocks, threads, threads), from those that signal
        self.asked: Array | None = None  # (blocks, threads): when each last read an atomic
        self.within_blocks, self.between_blocks = Handover(), timeline.between_blocks
        self.between_blocks.fenced = None

    @property
    def now(self) -> int:
        return len(self.timeline.instructions) - 1

    def tick(self) -> int:
        self.timeline.instructions.append(self.batch.instruction.index)
        return self.now

    def instruction_at(self, time: int) -> Instruction:
        return self.batch.context.launch.instructions[self.timeline.instructions[time]]

    @property
    def rows(self) -> int:
        """1 for as long as all the blocks have synchronised alike."""
        if len(self.within_blocks.sent):
            return self.batch.shape[0]
        times = (self.block_met, self.lanes_met, self.warps_met, self.learnt, self.asked)
        return max(len(each) for each in times if each is not None)

    def block(self, mask: Array, whole: bool) -> None:
        """The threads in `mask` pass a barrier, which is for the `whole` block or some warps."""
        now = self.tick()
        if whole:
            met = np.where(mask.any(axis=1, keepdims=True), now, self.block_met)
            self.block_met = same_rows(met)
        else:
            self.warps_met = _meet(self.warps_met, self.batch.warps_in(mask), now)
            self._share_learnt(mask, self.batch.shape[1])
        self._share_answers(mask, self.batch.shape[1])

    def warps(self, mask: Array, members: Array | None = None) -> None:
        """The threads in `mask` pass a `__syncwarp(members)`."""
        present = self.batch.by_warp(mask)
        pairs = present[..., :, None] & present[..., None, :]
        if members is not None:
            pairs = pairs & (self.batch.by_warp(members)[..., None] >> np.arange(WARP) & 1 == 1)
        earlier = 0 if self.lanes_met is None else self.lanes_met
        self.lanes_met = np.where(pairs.reshape(len(pairs), -1, WARP), self.tick(), earlier)
        self._share_learnt(mask, WARP)
        self._share_answers(mask, WARP)

    def publish(self, mask: Array) -> Array:
        """The threads in `mask` signal and go on, as at an mbarrier. Returns what they know."""
        self.tick()
        return self.known_to(mask)

    def learn(self, mask: Array, known: Array) -> None:
        """The threads in `mask` have waited for the signals of threads that knew this."""
        news = mask[..., None] * same_rows(known).astype(np.int32)[:, None, :]
        if news.any():
            self.learnt = same_rows(news if self.learnt is None else np.maximum(self.learnt, news))

    def _share_learnt(self, mask: Array, group: int) -> None:
        """Threads that meet learn what any of them has learnt from a signal."""
        if self.learnt is not None:
            learnt = self.learnt * mask[..., None]
            most = learnt.reshape(len(learnt), -1, group, learnt.shape[2]).max(axis=2)
            self.learnt = np.where(mask[..., None], most.repeat(group, axis=1), self.learnt)

    def _share_answers(self, mask: Array, group: int) -> None:
        """Threads that meet learn what any of them has learnt from an atomic."""
        if self.asked is not None:
            asked = np.where(mask, self.asked, 0)
            latest = asked.reshape(len(asked), -1, group).max(axis=2).repeat(group, axis=1)
            self.asked = same_rows(np.where(mask, latest, self.asked))

    def known_to(self, mask: Array) -> Array:
        """(blocks or 1, threads): the most that any thread in `mask` knows of each thread."""
        batch = self.batch
        known = np.where(mask, self.now, self.block_met * mask.any(axis=1, keepdims=True))
        if self.lanes_met is not None:
            met = np.where(mask[..., None], self.lanes_met, 0)
            met = met.reshape(len(met), -1, WARP, WARP).max(axis=2)
            known = np.maximum(known, met.reshape(len(met), -1))
        if self.warps_met is not None:
            met = np.where(batch.warps_in(mask)[..., None], self.warps_met, 0).max(axis=1)
            known = np.maximum(known, met.repeat(WARP, axis=1))
        if self.learnt is not None:
            known = np.maximum(known, (self.learnt * mask[..., None]).max(axis=1))
        return known

    def fence(self) -> None:
        """The running threads pass a fence, which may be for their own block only."""
        self.tick()
        known = self.known_to(self.batch.mask)
        self.within_blocks.fence(known)
        if "cta" not in self.batch.instruction.modifiers:
            self.between_blocks.fence(known)

    def signal(self, space: str) -> None:
        """The running threads change a word that others may be watching."""
        batch = self.batch
        if self.within_blocks.fenced is not None:
            known = self.known_to(batch.mask)
            self.within_blocks.send(range(batch.shape[0]), known, self.now)
            if space == "global" and self.between_blocks.fenced is not None:
                self.between_blocks.send(batch.blocks, known, self.now)

    def ask(self) -> None:
        """The running threads read such a word."""
        earlier = 0 if self.asked is None else self.asked
        self.asked = same_rows(np.where(self.batch.mask, self.now, earlier))

    def asked_at(self, block: Array, thread: Array) -> Array:
        if self.asked is None:
            return np.zeros_like(thread)
        return self.asked[block % len(self.asked), thread]

    def unordered(self, block: Array, thread: Array, other: Array, time: Array) -> Array:
        """Whether nothing orders an access of `other`, at `time`, before `thread` of its block."""
        met = self.block_met[block, 0] if len(self.block_met) > 1 else self.block_met[0, 0]
        unordered: Array = (time >= met) & (other != thread)
        if self.lanes_met is not None and unordered.any():
            met = self.lanes_met[block % len(self.lanes_met), thread, other % WARP]
            unordered &= (other // WARP != thread // WARP) | (time >= met)
        if self.warps_met is not None and unordered.any():
            row = block % len(self.warps_met)
            unordered &= time >= self.warps_met[row, thread // WARP, other // WARP]
        if self.learnt is not None and unordered.any():
            unordered &= time >= self.learnt[block % len(self.learnt), thread, other]
        if len(self.within_blocks.sent) and unordered.any():
            asked = self.asked_at(block, thread)
            unordered &= time >= self.within_blocks.received(block, other, asked, other < thread)
        return unordered

    def unordered_across(
        self, block: Array, thread: Array, other_block: Array, other: Array, time: Array
    ) -> Array:
        """The same for a thread of another block, which is numbered through the whole grid."""
        if not len(self.between_blocks.sent):
            return time > 0
        is_ahead = other_block < block + self.batch.blocks.start
        asked = self.asked_at(block, thread)
        known = self.between_blocks.received(other_block, other, asked, is_ahead)
        return time >= np.maximum(known, 1)


def _meet(met: Array | None, present: Array, now: int) -> Array:
    """Record that the `present` warps met. Each learns all that any of the others had seen."""
    if met is None:
        met = np.zeros((1, present.shape[1], present.shape[1]), np.int64)
    seen = np.where(present[:, :, None], met, 0).max(axis=1)
    return np.where(present[:, :, None], np.where(present, now, seen)[:, None, :], met)
