"""The address spaces, and where each array lies in them.

Each array has a window of 2**40 addresses to itself and sits in the middle of it. So the high
bits of an address say which array was meant, even when the index is far out of bounds.
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from warpbook.simulator.syntax import Array, Symbol

WINDOW_BITS = 40
SHARED_WINDOW, LOCAL_WINDOW, PARAMETER_WINDOW, FIRST_ARRAY_WINDOW = 1, 2, 3, 4
MAX_LOCAL_BYTES = 512 << 10  # for each thread, on every GPU
# A GPU sets shared memory aside in which tiles of more than one warp meet.
GROUP_SCRATCH, GROUP_SCRATCH_BYTES = "cooperative_groups", 288
_SHARED_GAP = 1024  # between shared arrays, to catch overruns. It moves nothing to another bank.


def window_base(window: int) -> int:
    """The address in the middle of a window."""
    return (2 * window + 1) << (WINDOW_BITS - 1)


GENERIC_BASE = {"shared": window_base(SHARED_WINDOW), "local": window_base(LOCAL_WINDOW)}


@dataclass(frozen=True)
class Region:
    """An argument's array, a `__device__` or `__constant__` variable, or the parameters."""

    name: str
    space: str
    base: int
    data: Array  # uint8, a view of the host's memory
    itemsize: int = 1
    starts_unset: bool = False  # it holds junk until the kernel writes it

    def describe(self, address: int) -> str:
        unit = "byte" if self.itemsize == 1 else "element"
        return f"{unit} {(address - self.base) // self.itemsize} of {self.name}"


class Journal:
    """A copy of each page of global memory before its first write, to take a launch back."""

    PAGE = 1 << 14

    def __init__(self) -> None:
        self.is_saved: dict[int, Array] = {}  # a flag for each page, by the id of a region's data
        self.pages: list[tuple[Array, Array]] = []

    def save(self, data: Array, offsets: Array) -> None:
        if id(data) not in self.is_saved:
            self.is_saved[id(data)] = np.zeros(len(data) // self.PAGE + 1, bool)
        is_saved, pages = self.is_saved[id(data)], offsets // self.PAGE
        for number in np.unique(pages[~is_saved[pages]]):
            is_saved[number] = True
            page = data[number * self.PAGE :][: self.PAGE + 16]  # a vector may reach past its end
            self.pages.append((page, page.copy()))

    def undo(self) -> None:
        for page, old in reversed(self.pages):
            page[:] = old


@dataclass
class GlobalMemory:
    """The regions by window, and a journal for as long as the launch may yet be refused."""

    regions: dict[int, Region]
    journal: Journal | None = None


def pack(symbols: Iterable[Symbol], start: int = 0, gap: int = 0) -> int:
    """Give the symbols addresses one after another, and return the first free one."""
    for symbol in symbols:
        symbol.address = start + -start % symbol.align
        start = symbol.address + symbol.size + gap
    return start


def place_shared(symbols: Iterable[Symbol]) -> None:
    """Lay out shared memory. All `extern` arrays begin at one address, after the others."""
    symbols = list(symbols)
    end = pack((symbol for symbol in symbols if symbol.size), gap=_SHARED_GAP)
    align = max((symbol.align for symbol in symbols if not symbol.size), default=16)
    for symbol in symbols:
        if not symbol.size:
            symbol.address = end + -end % max(align, 16)


class SharedLayout:
    """Which addresses of a block's shared memory belong to which array."""

    def __init__(self, symbols: Iterable[Symbol], dynamic_bytes: int) -> None:
        self.dynamic_bytes = dynamic_bytes
        self.arrays: dict[str, range] = {}
        for symbol in symbols:
            name = _source_name(symbol.name)
            self.arrays[symbol.name if name in self.arrays else name] = range(
                symbol.address, symbol.address + (symbol.size or dynamic_bytes)
            )
        end = max((span.stop for span in self.arrays.values()), default=0)
        self.stride = end + -end % 16 + 16
        self.room = np.zeros(self.stride, np.int32)  # bytes from an address to its array's end
        for span in self.arrays.values():
            self.room[span.start : span.stop] = np.arange(len(span), 0, -1)

    def nearest(self, address: int) -> tuple[str, range]:
        """The array that an address is in, or was most likely meant to be in."""
        return min(
            self.arrays.items(),
            key=lambda item: max(item[1].start - address, address - item[1].stop + 1),
            default=("shared memory", range(0)),
        )

    def describe(self, address: int) -> str:
        name, span = self.nearest(address)
        return f"byte {address - span.start} of shared `{name}`"


def _source_name(symbol: str) -> str:
    """`tile` for `_ZZ6kernelE4tile`, the mangled name of a variable inside a function."""
    for match in reversed(list(re.finditer(r"E(\d+)(?=\D)", symbol))):
        name, rest = symbol[match.end() :][: int(match[1])], symbol[match.end() + int(match[1]) :]
        if len(name) == int(match[1]) and re.fullmatch(r"(_+\d+_?)?(\$\d+)?", rest):
            return name
    return symbol
