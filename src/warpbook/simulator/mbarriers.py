"""`mbarrier`: a barrier in shared memory that counts arrivals and copied bytes, phase by phase."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from warpbook.simulator.faults import Fault
from warpbook.simulator.syntax import Array

if TYPE_CHECKING:
    from warpbook.simulator.batch import Batch

MOST_ARRIVALS = 2**20 - 1


@dataclass
class _Delivery:
    """Bytes that are on their way. They land when a thread has seen their phase end."""

    blocks: Array
    phase: Array
    land: Callable[[Array], None]  # takes the blocks in which it is time


class Mbarrier:
    """The barrier at one address. Each count has the shape (blocks, 1)."""

    def __init__(self, batch: Batch, address: int) -> None:
        self.batch, self.name = batch, f"the mbarrier at {batch.context.shared.describe(address)}"
        zeros = np.zeros((batch.shape[0], 1), np.int64)
        self.is_ready: Array = zeros > 0
        self.phase = self.expected = self.missing = self.missing_bytes = zeros
        self.deliveries: list[_Delivery] = []
        # For the race checks: what came before the arrivals so far, and before the last opening.
        self.arrived: Array = np.zeros((1, 1), np.int64)
        self.opened = self.arrived

    def start(self, mask: Array, arrivals: Array) -> None:
        if (wrong := mask & ((arrivals < 1) | (arrivals > MOST_ARRIVALS))).any():
            message = f"An mbarrier must expect from 1 to {MOST_ARRIVALS:,} arrivals."
            raise Fault(message, self.batch.first(wrong))
        count = np.where(mask, arrivals, 0).max(axis=1, keepdims=True)
        here = count > 0
        self.is_ready = self.is_ready | here
        self.expected, self.missing = (
            np.where(here, count, old) for old in (self.expected, self.missing)
        )
        self.phase, self.missing_bytes = self.phase * ~here, self.missing_bytes * ~here

    def stop(self, mask: Array) -> None:
        self.is_ready = self.is_ready & ~mask.any(axis=1, keepdims=True)

    def require_ready(self, mask: Array) -> None:
        if (early := mask & ~self.is_ready).any():
            raise Fault(
                f"This thread uses {self.name}, which is not initialised. One thread must run "
                "mbarrier.init, and a __syncthreads() must follow.",
                self.batch.first(early),
            )

    def expect(self, mask: Array, size: Array) -> None:
        """The phase must also wait for `size` more bytes from each thread, or fewer if negative."""
        self.missing_bytes = self.missing_bytes + _total(mask, size)
        self._open_if_complete()

    def arrive(self, mask: Array, count: Array, leaves: bool = False) -> None:
        """Each thread arrives `count` times. One that `leaves` is not expected in later phases."""
        total = _total(mask, count)
        if (excess := mask & (total > self.missing)).any():
            block, _ = lane = self.batch.first(excess)
            raise Fault(
                f"Too many arrivals: this line makes {self.batch.full(total)[lane]} at "
                f"{self.name}, whose phase lacks only {self.missing[block, 0]} of its "
                f"{self.expected[block, 0]}. Give mbarrier.init the number of threads that arrive.",
                lane,
            )
        self.release(mask)
        self.missing, self.expected = self.missing - total, self.expected - total * leaves
        self._open_if_complete()

    def release(self, mask: Array) -> None:
        """What these threads have done so far comes before the end of this phase."""
        if self.batch.races:
            self.arrived = np.maximum(self.arrived, self.batch.races.order.publish(mask))

    def deliver(self, mask: Array, size: Array, land: Callable[[Array], None]) -> None:
        """Count a copy's bytes at once, but land them as late as a GPU may."""
        blocks = np.logical_or.reduce(self.batch.full(mask), axis=1, keepdims=True)
        self.deliveries.append(_Delivery(blocks, self.phase, land))
        self.expect(mask, -size)

    def has_ended(self, phase: Array, is_parity: bool) -> Array:
        """A parity names the present phase or the one before, whichever it fits."""
        ended: Array = (self.phase ^ phase) & 1 == 1 if is_parity else self.phase > phase
        return ended

    def acquire(self, mask: Array) -> None:
        """These threads have seen that the phases before the present one are over."""
        seen = mask.any(axis=1, keepdims=True)
        for delivery in self.deliveries:
            if (due := delivery.blocks & seen & (delivery.phase < self.phase)).any():
                delivery.blocks = delivery.blocks & ~due
                delivery.land(due)
        self.deliveries = [each for each in self.deliveries if each.blocks.any()]
        if self.batch.races:
            self.batch.races.order.learn(mask, self.opened)

    def describe_lack(self, block: int) -> str:
        """Why the present phase does not end."""
        phase, expected, arrivals, size = (
            int(count[block, 0])
            for count in (self.phase, self.expected, self.missing, self.missing_bytes)
        )
        where = f"phase {phase} of {self.name}"
        if arrivals:
            return (
                f"{where} lacks {arrivals} of its {expected} arrivals. Check the count given to "
                "mbarrier.init, that each of those threads arrives, and this wait's parity."
            )
        return (
            f"{where} was told to expect {abs(size)} bytes {'more' if size > 0 else 'fewer'} than "
            "were copied. The bytes of expect_tx must add up to the sizes of the phase's copies."
        )

    def _open_if_complete(self) -> None:
        complete = self.is_ready & (self.missing == 0) & (self.missing_bytes == 0)
        if complete.any():
            self.phase = self.phase + complete
            self.missing = np.where(complete, self.expected, self.missing)
            self.opened = np.where(complete, self.arrived, self.opened)


def mbarriers_at(batch: Batch, address: Array, mask: Array) -> Iterator[tuple[Mbarrier, Array]]:
    """Each barrier that the threads in `mask` point to, with those that point to it."""
    address, where = np.broadcast_arrays(address, mask)
    distinct = np.unique(address[where]).tolist()
    for each in distinct:
        if each not in batch.mbarriers:
            batch.mbarriers[each] = Mbarrier(batch, each)
        yield batch.mbarriers[each], mask if len(distinct) == 1 else mask & (address == each)


def _total(mask: Array, values: Array) -> Array:
    total: Array = np.where(mask, values, 0).sum(axis=1, keepdims=True, dtype=np.int64)
    return total
