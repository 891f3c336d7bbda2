"""The observer behind `wb.trace`: counts for every instruction, addresses for a few blocks."""

import functools
import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields, replace

import numpy as np

from warpbook.simulator import banks, sectors
from warpbook.simulator.banks import IDLE
from warpbook.simulator.observer import Access, Outline
from warpbook.simulator.syntax import WARP, Array, Dim3, Instruction

SAMPLE_BYTES = 32 << 20  # of addresses, for one launch
_BYTES_AROUND_A_SAMPLE = 300  # the Python objects that hold it

Block = int | Sequence[int]  # a place in the grid's order (-1 is the last), or a blockIdx


@dataclass(frozen=True)
class Counts:
    """What some instructions did. One warp's turn counts once, however many lanes take part."""

    instructions: int = 0
    barriers: int = 0  # once for each block that passes

    global_loads: int = 0
    load_sectors: int = 0
    load_sectors_needed: int = 0
    global_stores: int = 0
    store_sectors: int = 0
    store_sectors_needed: int = 0

    shared_loads: int = 0
    load_wavefronts: int = 0
    load_wavefronts_ideal: int = 0
    shared_stores: int = 0
    store_wavefronts: int = 0
    store_wavefronts_ideal: int = 0
    shared_cycles: int = 0

    local_loads: int = 0
    local_stores: int = 0
    atomics: int = 0  # each also counts as a store
    atomic_turns: int = 0  # for each atomic, the most lanes that update one address
    global_atomic_lanes: int = 0

    active_lanes: int = 0  # summed over `instructions`

    @property
    def active_share(self) -> float:
        """The share of a warp's lanes that run an instruction, on average."""
        return self.active_lanes / (WARP * self.instructions) if self.instructions else 1.0

    @property
    def sectors(self) -> int:
        return self.load_sectors + self.store_sectors

    @property
    def sectors_needed(self) -> int:
        return self.load_sectors_needed + self.store_sectors_needed

    @property
    def wavefronts(self) -> int:
        return self.load_wavefronts + self.store_wavefronts

    @property
    def wavefronts_ideal(self) -> int:
        return self.load_wavefronts_ideal + self.store_wavefronts_ideal

    @property
    def local_accesses(self) -> int:
        return self.local_loads + self.local_stores

    def __repr__(self) -> str:
        values = ((field.name, getattr(self, field.name)) for field in fields(self))
        return f"Counts({', '.join(f'{name}={value}' for name, value in values if value)})"


def is_block(block: object) -> bool:
    indices = block if isinstance(block, tuple | list) else [block]
    return 1 <= len(indices) <= 3 and all(isinstance(each, int | np.integer) for each in indices)


def block_number(block: Block, grid: Dim3) -> int | None:
    """A block's place in the grid's order, or None if this grid has no such block."""
    if not is_block(block):
        raise TypeError(f"block is {block!r}; it must be a number or (x, y, z)")
    if not isinstance(block, Sequence):
        return int(block) % math.prod(grid) if -math.prod(grid) <= block < math.prod(grid) else None
    x, y, z = [*block, 0, 0][:3]
    inside = all(0 <= index < size for index, size in zip((x, y, z), grid, strict=True))
    return int(x + grid[0] * (y + grid[1] * z)) if inside else None


class Tracer:
    """Listens to one launch. Its memory does not grow with the grid, nor past SAMPLE_BYTES."""

    def __init__(self, blocks: Iterable[Block]) -> None:
        self._wanted = list(blocks)
        self.instructions: list[Instruction] = []
        self.arrays: dict[str, dict[str, range]] = {}  # by space, then by name
        self.samples: dict[int, list[tuple[Instruction, Access]]] = {}  # by block, in order
        self.cut_short: set[int] = set()  # blocks that made more accesses than were kept
        self.finished = False
        self._executed: list[int] = []
        self._lanes: list[int] = []
        self._counts: dict[int, Counter[str]] = defaultdict(Counter)
        self._room: dict[int, int] = {}
        self._blocks = range(0)
        self._active: Array | None = None
        self._active_warps = self._active_lanes = 0

    def total(self, instructions: Iterable[Instruction]) -> Counts:
        total: Counter[str] = Counter()
        for instruction in instructions:
            total["instructions"] += self._executed[instruction.index]
            total["active_lanes"] += self._lanes[instruction.index]
            total.update(self._counts.get(instruction.index))
        return Counts(**total)

    def launch(self, launch: Outline) -> None:
        self.instructions = launch.instructions
        self.arrays = {
            "shared": launch.shared_arrays,
            "global": launch.arrays,
            "const": launch.arrays,
        }
        self._executed = [0] * len(launch.instructions)
        self._lanes = [0] * len(launch.instructions)
        numbers = (block_number(block, launch.grid) for block in self._wanted)
        self.samples = {number: [] for number in numbers if number is not None}
        self._room = {number: SAMPLE_BYTES // len(self.samples) for number in self.samples}

    def finish(self) -> None:
        self.finished = True

    def batch(self, blocks: range) -> None:
        self._blocks = blocks

    def instruction(self, instruction: Instruction, active: Array) -> None:
        if active is not self._active:
            self._active, self._active_warps = active, _rows_with_any(active)
            self._active_lanes = int(np.count_nonzero(active))
        self._executed[instruction.index] += self._active_warps
        self._lanes[instruction.index] += self._active_lanes

    def barrier(self, instruction: Instruction, active: Array) -> None:
        by_block = active.reshape(len(self._blocks), -1)
        self._counts[instruction.index]["barriers"] += _rows_with_any(by_block)

    def access(self, instruction: Instruction, access: Access) -> None:
        by_block = access.addresses.reshape(len(self._blocks), -1, WARP)
        for block in self.samples:
            if block in self._blocks:
                self._keep(block, instruction, access, by_block[block - self._blocks.start])
        if access.space == "const":
            return
        # Blocks nearly always agree on their shared addresses, and then one can stand for all.
        if access.space != "global" and (by_block == by_block[0]).all():
            pattern = np.asarray(by_block[0], np.int64).tobytes()
            costs = _costs_of_block(access.space, access.op, access.width, pattern)
            copies = len(by_block)
        else:
            costs, copies = _costs(access), 1
        counts = self._counts[instruction.index]
        for name, count in costs.items():
            counts[name] += count * copies

    def _keep(self, block: int, instruction: Instruction, access: Access, addresses: Array) -> None:
        if block in self.cut_short or addresses.max() == IDLE:
            return
        self._room[block] -= addresses.nbytes + _BYTES_AROUND_A_SAMPLE
        if self._room[block] < 0:
            self.cut_short.add(block)
        else:  # a copy, because a view would keep the whole batch's addresses alive
            self.samples[block].append((instruction, replace(access, addresses=addresses.copy())))


@functools.lru_cache(maxsize=1024)  # a loop comes back to the same shared addresses
def _costs_of_block(space: str, op: str, width: int, pattern: bytes) -> dict[str, int]:
    return _costs(Access(space, op, width, np.frombuffer(pattern, np.int64).reshape(-1, WARP)))


def _costs(access: Access) -> dict[str, int]:
    """What an access adds to each field of `Counts`."""
    addresses, op = access.addresses, "load" if access.op == "load" else "store"
    warps = _rows_with_any(addresses != IDLE)
    costs = {f"{access.space}_{op}s": warps}
    if access.op == "atomic":
        costs.update(atomics=warps, atomic_turns=_longest_queues(addresses))
        if access.space == "global":
            costs["global_atomic_lanes"] = int(np.count_nonzero(addresses != IDLE))
    if access.space == "global":
        names = [f"{op}_sectors", f"{op}_sectors_needed"]
        costs.update(zip(names, sectors.cost(addresses, access.width), strict=True))
    elif access.space == "shared":
        names = [f"{op}_wavefronts", f"{op}_wavefronts_ideal", "shared_cycles"]
        costs.update(zip(names, banks.cost(addresses, access.width, op), strict=True))
    return costs


def _longest_queues(addresses: Array) -> int:
    """The most lanes at one address, summed over warps."""
    ordered, lane = np.sort(addresses, axis=1), np.arange(WARP)
    is_first = np.diff(ordered, axis=1, prepend=IDLE) != 0
    ahead = lane - np.maximum.accumulate(lane * is_first, axis=1)
    return int(np.where(ordered == IDLE, 0, ahead + 1).max(axis=1).sum())


def _rows_with_any(mask: Array) -> int:
    return int(np.count_nonzero(mask.any(axis=1)))
