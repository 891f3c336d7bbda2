"""Finds where each lane's address points, and checks its bounds and alignment."""

from dataclasses import dataclass

import numpy as np

from warpbook.simulator.batch import Batch
from warpbook.simulator.faults import Fault
from warpbook.simulator.memory import GENERIC_BASE, LOCAL_WINDOW, SHARED_WINDOW, WINDOW_BITS, Region
from warpbook.simulator.observer import Access
from warpbook.simulator.syntax import Array, DType

_ALIGN_SCALAR = "An address counts bytes: is the index multiplied by the size of an element?"
_ALIGN_VECTOR = (
    "A vector access needs its index, the row length and the array's start all to be multiples of "
    "the vector's size."
)
_VERBS = {"load": "read", "store": "write", "atomic": "atomic update"}


@dataclass(slots=True)
class Place:
    """Where in one piece of memory the lanes of an access land, once checked."""

    space: str
    data: Array  # uint8
    skew: int  # the address of data[0], modulo 16
    offset: Array  # into data; 0 for a lane outside the mask
    address: Array  # within the space
    mask: Array
    everyone: bool
    region: Region | None = None  # None in shared and local memory

    def elements(self, dtype: DType) -> tuple[Array, Array]:
        """The memory as an array of `dtype`, and each lane's index into that."""
        size = dtype.itemsize
        start = -self.skew % size
        stop = start + (len(self.data) - start) // size * size
        return self.data[start:stop].view(dtype), self.offset >> (size.bit_length() - 1)

    def read(self, dtype: DType, count: int) -> list[Array]:
        elements, index = self.elements(dtype)
        return [elements[i:].take(index) for i in range(count)]

    def select(self, batch: Batch, values: Array) -> Array:
        """The values of the lanes that take part, in a row."""
        values = batch.full(values)
        return values.ravel() if self.everyone else values[batch.full(self.mask)]

    def write(self, batch: Batch, values: list[Array]) -> None:
        elements, index = self.elements(values[0].dtype)
        index = self.select(batch, index)
        for i, value in enumerate(values):
            elements[i:][index] = self.select(batch, value)


def locate(
    batch: Batch,
    space: str,
    address: Array,
    width: int,
    op: str,
    mask: Array | None = None,
    *,
    quiet: bool = False,
    scalar: bool = False,
) -> list[Place]:
    """Check an access of `width` bytes a lane, and tell the observer unless `quiet`.

    There is one place unless the lanes point into different arrays. `mask` replaces the batch's.
    `scalar` says that those bytes are one value, and not a vector.
    """
    everyone = batch.everyone and mask is None
    mask = batch.mask if mask is None else mask
    if space in GENERIC_BASE:
        places = [_on_chip(batch, space, address, width, op, mask, everyone)]
    else:
        places = _by_window(batch, address, width, op, mask, everyone)
    observer = batch.context.observer
    for place in places:
        misaligned = place.address & (width - 1)
        if misaligned.any() and (wrong := (misaligned != 0) & place.mask).any():
            lane = batch.first(wrong)
            advice = _ALIGN_SCALAR if scalar else _ALIGN_VECTOR
            raise Fault(
                f"Misaligned {width}-byte {_VERBS[op]} of {place.space} memory: the address is "
                f"{batch.full(misaligned)[lane]} bytes past a multiple of {width}. {advice}",
                lane,
            )
    if observer and not quiet:
        for space in dict.fromkeys(place.space for place in places if place.space != "param"):
            addresses = np.full((1, 1), -1)
            for place in places:
                if place.space == space:
                    addresses = np.where(place.mask, place.address, addresses)
            observer.access(batch.instruction, Access(space, op, width, batch.lanes(addresses)))
    return places


def _by_window(
    batch: Batch, address: Array, width: int, op: str, mask: Array, everyone: bool
) -> list[Place]:
    places = []
    windows = address >> WINDOW_BITS
    while everyone or mask.any():
        lane = (0, 0) if everyone else batch.first(mask)
        window = int(batch.full(windows)[lane])
        inside = windows == window
        whole = everyone and bool(inside.all())
        here = mask if whole else mask & inside
        if window in (SHARED_WINDOW, LOCAL_WINDOW):
            space = "shared" if window == SHARED_WINDOW else "local"
            within = address - GENERIC_BASE[space]
            places.append(_on_chip(batch, space, within, width, op, here, whole))
        elif region := batch.context.memory.regions.get(window):
            places.append(_in_region(batch, region, address, width, op, here, whole))
        else:
            pointer = int(batch.full(address)[lane])
            raise Fault(
                f"Out-of-bounds {_VERBS[op]} at address {pointer % 2**64:#x}, which is in no "
                "argument's array. The pointer is "
                + ("null." if abs(pointer) < 2**32 else "uninitialised, or its index is huge."),
                lane,
            )
        if whole:
            break
        mask, everyone = mask & ~inside, False
    return places


def _in_region(
    batch: Batch, region: Region, address: Array, width: int, op: str, mask: Array, everyone: bool
) -> Place:
    offset = address - region.base
    if not everyone:
        offset = np.where(mask, offset, 0)
    last = len(region.data) - width
    if last < 0 or offset.view(np.uint64).max() > last:
        lane = batch.first(((offset < 0) | (offset > last)) & mask)
        byte, size = int(batch.full(offset)[lane]), region.itemsize
        element = (byte if byte < 0 else max(byte, len(region.data))) // size
        unit = "byte" if size == 1 else "element"
        hint = "Is a bounds check missing, or off by one?"
        if 2**32 - 2**20 <= element < 2**32:
            hint = f"The index is {element - 2**32}, wrapped round: threadIdx.x is unsigned."
        raise Fault(
            f"Out-of-bounds {_VERBS[op]} of {unit} {element} of {region.name}, which has "
            f"{len(region.data) // size} {unit}s. {hint}",
            lane,
        )
    if op != "load":
        if region.space != "global" or not region.data.flags.writeable:
            raise Fault(f"Write to {region.name}, which is read-only.", batch.first(mask))
        if journal := batch.context.memory.journal:
            journal.save(region.data, offset)
    skew = region.base % 16
    return Place(region.space, region.data, skew, offset, address, mask, everyone, region)


def _on_chip(
    batch: Batch, space: str, address: Array, width: int, op: str, mask: Array, everyone: bool
) -> Place:
    """Shared memory has a row for each block, and local memory one for each thread."""
    offset = address if everyone else np.where(mask, address, 0)
    layout = batch.context.shared
    data: Array
    if space == "shared":
        data, row = batch.shared, batch.block
        outside = (layout.room.take(offset, mode="clip") < width) | (offset < 0)
    else:
        data, row = batch.local, batch.block * batch.shape[1] + batch.thread
        outside = (offset < 0) | (offset > data.shape[-1] - width)
    if outside.any() and (outside := outside & mask).any():
        lane = batch.first(outside)
        byte = int(batch.full(offset)[lane].astype(np.int32))  # so an unsigned -1 reads as -1
        if space == "shared":
            size = len(layout.nearest(byte)[1])
            where = f"{layout.describe(byte)}, which has {size} bytes"
            hint = "Check the index, and the launch's shared_mem if the array is extern."
        else:
            where = f"byte {byte} of the thread's {data.shape[-1]} bytes of local memory"
            hint = "Check the index into the local array."
        raise Fault(f"Out-of-bounds {width}-byte {_VERBS[op]} at {where}. {hint}", lane)
    offset = offset + row * data.shape[-1]
    return Place(space, data.reshape(-1), 0, offset, address, mask, everyone)
