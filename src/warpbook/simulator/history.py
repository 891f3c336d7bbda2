"""Who last wrote, read and updated each word of memory, and when.

Any number of threads may read a word. It is enough to remember the lowest and the highest: if
any reader is in another warp or block than the writer, then one of those two is.
"""

import math
from functools import cached_property
from typing import NamedTuple

import numpy as np

from warpbook.simulator.access import Place
from warpbook.simulator.batch import same_rows
from warpbook.simulator.order import Order
from warpbook.simulator.syntax import Array

# A record is one int64: the thread, then the time. Zero means "never".
TIME_BITS = 30
TIME_MASK = (1 << TIME_BITS) - 1
WIDEST_WORD = 16


class History:
    """The records of one piece of memory, by kind of access: "write", "read" and so on.

    A kind has one (rows, words) array until two threads share a word, and then two: the highest
    thread's records and the lowest's. Shared memory has a row for each block, but as long as all
    blocks use the same addresses, as most do, one row serves them all.
    """

    def __init__(self, size: int) -> None:
        self.word = WIDEST_WORD  # bytes; shrinks when the kernel first makes a narrower access
        self.rows, self.length = 1, -(-size // self.word)
        self.records: dict[str, list[Array]] = {}
        self.reach: dict[str, int] = {}  # for each kind, the words from here on have no records

    def fit(self, rows: int, width: int) -> None:
        """Make room for an access of this width, in which this many blocks differ."""
        parts, copies = self.word // math.gcd(width, self.word), max(rows // self.rows, 1)
        if parts > 1 or copies > 1:
            self.word //= parts
            self.rows, self.length = self.rows * copies, self.length * parts
            self.reach = dict.fromkeys(self.reach, self.rows * self.length)
            for arrays in self.records.values():
                arrays[:] = [each.repeat(parts, axis=1).repeat(copies, axis=0) for each in arrays]

    def of(self, kind: str, stop: int) -> list[Array]:
        """The arrays of one kind, for new records of words before `stop`."""
        self.reach[kind] = max(self.reach.get(kind, 0), stop)
        if kind not in self.records:
            self.records[kind] = [np.zeros((self.rows, self.length), np.int64)]
        return self.records[kind]


class Earlier(NamedTuple):
    """An earlier access to each word, and whether it is unordered with the present one."""

    records: Array
    racing: Array


class Words:
    """The words that one access touches: flat arrays, with an element for each lane and word.

    `threads` numbers the threads, in the high bits of a record. `start` is the history's address.
    """

    def __init__(
        self, order: Order, history: History, place: Place, width: int, threads: Array, start: int
    ) -> None:
        self.order, self.history, self.place, self.width = order, history, place, width
        self.mask, address = place.mask, place.address
        rows = len(threads)
        if place.space == "shared":
            self.mask = same_rows(self.mask)
            if len(address) > 1:
                address = same_rows(np.where(self.mask, address, 0))
            history.fit(max(len(address), len(self.mask), order.rows), width)
            rows = history.rows
        else:
            history.fit(1, width)
        self.shape, self.count = (rows, threads.shape[1]), width // history.word
        index = (address - start) >> history.word.bit_length() - 1
        if history.rows > 1:
            index = index + order.batch.block * history.length
        self.index = self._select(index)
        if self.count > 1:
            self.index = (self.index[:, None] + np.arange(self.count)).ravel()
        # Most often the words rise from lane to lane, so no two lanes meet, and a slice holds them.
        self.rises = len(self.index) > 0 and bool((self.index[1:] > self.index[:-1]).all())
        self.start, self.stop = 0, history.rows * history.length
        if self.rises:
            self.start, self.stop = int(self.index[0]), int(self.index[-1]) + 1
        is_slice = self.rises and self.stop - self.start == len(self.index)
        self._at = slice(self.start, self.stop) if is_slice else self.index
        self.stamp = self._each_word(threads) | order.tick()
        self._earlier: dict[str, list[Earlier]] = {}

    def _select(self, values: Array) -> Array:
        if values.shape != self.shape:
            values = np.broadcast_to(values, self.shape)
        return values.ravel() if self.place.everyone else values[self._full_mask]

    def _each_word(self, values: Array) -> Array:
        values = self._select(values)
        return values.repeat(self.count) if self.count > 1 else values

    @cached_property
    def _full_mask(self) -> Array:
        return np.broadcast_to(self.mask, self.shape)

    @cached_property
    def block(self) -> Array:
        """Each word's block, within the batch."""
        return self._each_word(self.order.batch.block[: self.shape[0]])

    @cached_property
    def thread(self) -> Array:
        return self._each_word(self.order.batch.thread)

    def address(self, i: int) -> int:
        lane = self.block[i], self.thread[i]
        first = int(self.order.batch.full(self.place.address)[lane])
        return first + i % self.count * self.history.word

    def author(self, records: Array) -> tuple[Array, Array]:
        """The block, numbered through the grid, and the thread that made each record."""
        if self.place.space == "shared":
            return self.block + self.order.batch.blocks.start, records >> TIME_BITS
        number = records >> TIME_BITS
        block = number // self.shape[1]
        return block, number - block * self.shape[1]

    def is_foreign(self, records: Array) -> Array:
        """Whether each record is another block's."""
        return np.not_equal(self.author(records)[0], self.block + self.order.batch.blocks.start)

    def earlier(self, kind: str) -> list[Earlier]:
        """The highest thread's accesses of one kind, and perhaps the lowest's."""
        if kind not in self._earlier:
            is_reached = self.start < self.history.reach.get(kind, 0)
            arrays = self.history.records[kind] if is_reached else ()
            found = (each.reshape(-1)[self._at] for each in arrays)
            self._earlier[kind] = [Earlier(each, self._unordered(each)) for each in found]
        return self._earlier[kind]

    def _unordered(self, records: Array) -> Array:
        order = self.order
        if self.place.space == "shared":
            other, time = records >> TIME_BITS, records & TIME_MASK
            return order.unordered(self.block, self.thread, other, time)
        unordered: Array = records ^ self.stamp > TIME_MASK
        if not unordered.any() or not (unordered := unordered & (records != 0)).any():
            return unordered  # as in most kernels, where each element has one owner
        other, time = (records >> TIME_BITS) - self._first_of_block, records & TIME_MASK
        foreign = other.view(np.uint64) >= self.shape[1]
        if not (foreign & unordered).any():
            return unordered & order.unordered(self.block, self.thread, other * ~foreign, time)
        block, other = self.author(records)
        return np.where(
            foreign,
            order.unordered_across(self.block, self.thread, block, other, time),
            order.unordered(self.block, self.thread, other, time),
        )

    @cached_property
    def _first_of_block(self) -> Array:
        return (self.stamp >> TIME_BITS) - self.thread

    def add(self, kind: str) -> bool:
        """Record this access. It replaces those that are ordered before it, and joins the rest.

        False if each word is left with one thread, so that no two lanes can have collided.
        """
        earlier = self.earlier(kind)
        del self._earlier[kind]
        arrays = self.history.of(kind, self.stop)
        if not any(each.racing.any() for each in earlier):
            for records in arrays:
                records.reshape(-1)[self._at] = self.stamp
            if self.rises or (arrays[0].take(self.index) == self.stamp).all():
                return False
            earlier = []
        if len(arrays) == 1:
            arrays.append(arrays[0].copy())
        for i, extreme in enumerate((np.maximum, np.minimum)):
            records = arrays[i].reshape(-1)
            if earlier and not (racing := earlier[i % len(earlier)].racing).all():
                records[self.index[~racing]] = self.stamp[~racing]
            extreme.at(records, self.index, self.stamp)
        return True

    def put(self, kind: str, records: Array | int) -> None:
        self.history.of(kind, self.stop)[0].reshape(-1)[self._at] = records

    def differ(self, one: list[Array], other: list[Array]) -> Array:
        """For each word, whether two sets of values for the lanes differ in it."""
        full = self.order.batch.full
        a, b = (np.stack(list(map(full, each)), -1).view(np.uint8) for each in (one, other))
        unequal = (a != b).reshape(*a.shape[:2], self.count, -1)
        unequal = unequal.any(axis=(0, 3))[None] if self.shape[0] == 1 else unequal.any(axis=3)
        return np.ravel(unequal[self._full_mask])

    def by_lane(self, flags: Array) -> Array:
        """A flag for each word, as (blocks or 1, threads, words)."""
        spread = np.zeros((*self.shape, self.count), bool)
        spread[self._full_mask] = flags.reshape(-1, self.count)
        return spread
