"""What a trace knows about one launch: its counts by source line, and its lanes' addresses."""

import functools
import math
from collections import Counter, defaultdict
from dataclasses import dataclass

from warpbook.runtime.base import Array
from warpbook.runtime.lines import Line, Lines, short_name
from warpbook.runtime.occupancy import Occupancy, occupancy
from warpbook.runtime.simulated import Launch
from warpbook.simulator import Instruction, Location, banks, sectors
from warpbook.simulator.syntax import WARP
from warpbook.simulator.trace import Block, Counts, Tracer, block_number

_SPACES = ("global", "shared", "local", "const")
_OPS = ("load", "store", "atomic")


@dataclass(frozen=True, eq=False)
class WarpAccess:
    """One warp's turn at one memory instruction."""

    location: Location
    instruction: str
    space: str
    op: str
    width: int  # bytes a lane
    addresses: Array  # (32,) in bytes, -1 for an idle lane
    array: str  # the one that the first active lane points into: "args[0]", or a shared name
    start: int  # the address of that array

    @property
    def offsets(self) -> Array:
        """Each lane's bytes from the start of the array, and -1 for an idle lane."""
        return self.addresses - self.start * (self.addresses != banks.IDLE)

    @property
    def cost(self) -> banks.BankCost | sectors.SectorCost | None:
        """Wavefronts in shared memory, sectors in global memory."""
        warp = self.addresses.reshape(1, WARP)
        if self.space == "shared":
            return banks.cost(warp, self.width, self.op)
        return sectors.cost(warp, self.width) if self.space == "global" else None

    def __repr__(self) -> str:
        offsets = " ".join("-" if each == banks.IDLE else str(each) for each in self.offsets)
        what = f"{self.width}-byte {self.space} {self.op} at {short_name(self.location)}"
        return f"<{what}, bytes into {self.array}: {offsets}>"


class Record:
    """One traced launch. Counts cover the whole grid, and addresses only the sampled blocks.

    `line` is a line's number (in the kernel's own file, unless `file` names a header) or a piece of
    its text. A line that calls a function includes what that function does.
    """

    def __init__(self, launch: Launch, tracer: Tracer) -> None:
        self.compiled, self.kernel = launch.compiled, launch.symbol
        self.grid, self.block, self.shared_mem = launch.grid, launch.block, launch.shared_mem
        self.blocks = math.prod(self.grid)
        self.resources = self.compiled.resources(self.kernel)
        self._tracer = tracer

    @property
    def finished(self) -> bool:
        """False if a fault or a refusal stopped the launch, so that its counts are partial."""
        return self._tracer.finished

    @property
    def occupancy(self) -> Occupancy | None:
        return occupancy(self.compiled, self.kernel, math.prod(self.block), self.shared_mem)

    @property
    def totals(self) -> Counts:
        return self._tracer.total(self._tracer.instructions)

    def counts(self, line: Line, file: str | None = None) -> Counts:
        """The counts of one line, or of all the lines that hold a piece of text."""
        return self._tracer.total(self._at(line, file))

    def by_line(self, file: str | None = None) -> dict[Location, Counts]:
        """The counts of each line that ran. They add up to the totals, unless `file` picks one."""
        file = file and self._lines.file(file)
        charged = defaultdict(list)
        for instruction in self._tracer.instructions:
            if location := self._lines.charge(instruction.locations, file):
                charged[location].append(instruction)
        counts = {location: self._tracer.total(charged[location]) for location in sorted(charged)}
        return {location: each for location, each in counts.items() if each.instructions}

    def opcodes(self, line: Line | None = None, file: str | None = None) -> Counter[str]:
        """How often a warp ran each PTX opcode, such as "fma.rn.f32"."""
        opcodes: Counter[str] = Counter()
        for instruction in self._at(line, file):
            opcodes[instruction.opcode] += self._tracer.total([instruction]).instructions
        return +opcodes

    def accesses(
        self,
        line: Line | None = None,
        file: str | None = None,
        *,
        space: str | None = None,
        op: str | None = None,
        warp: int = 0,
        block: Block | None = None,
    ) -> list[WarpAccess]:
        """One warp's accesses, in the order that it made them. `block` is the first sampled one."""
        for name, value, choices in (("space", space, _SPACES), ("op", op, _OPS)):
            if value not in (None, *choices):
                raise ValueError(f"{name} is {value!r}; it must be one of {', '.join(choices)}")
        warps = math.ceil(math.prod(self.block) / WARP)
        if warp not in range(warps):
            raise ValueError(f"warp is {warp!r}; the block has warps 0 to {warps - 1}")
        chosen = set(self._at(line, file))
        return [
            self._describe(instruction, each.space, each.op, each.width, each.addresses[int(warp)])
            for instruction, each in self._tracer.samples[self._sampled(block)]
            if instruction in chosen
            and space in (None, each.space)
            and op in (None, each.op)
            and each.addresses[int(warp)].max() != banks.IDLE
        ]

    def access(
        self,
        line: Line | None = None,
        file: str | None = None,
        *,
        space: str | None = None,
        op: str | None = None,
        warp: int = 0,
        block: Block | None = None,
        occurrence: int = 0,
    ) -> WarpAccess:
        """One of `accesses`: the first, unless `occurrence` picks a later one."""
        found = self.accesses(line, file, space=space, op=op, warp=warp, block=block)
        cut_short = self._sampled(block) in self._tracer.cut_short
        if occurrence not in range(0 if cut_short else -len(found), len(found)):
            kind = " ".join(filter(None, (space, op, "accesses")))
            where = "" if line is None else f" at line {line!r}"
            kept = ", in the part of this long launch whose addresses were kept" * cut_short
            raise ValueError(
                f"There is no occurrence {occurrence!r}: warp {warp} of block "
                f"{self._sampled(block)} made {len(found)} {kind}{where}{kept}"
            )
        return found[occurrence]

    @functools.cached_property
    def _lines(self) -> Lines:
        return Lines(self.compiled.sources, (each.locations for each in self._tracer.instructions))

    def _at(self, line: Line | None, file: str | None) -> list[Instruction]:
        wanted = self._lines.select(line, file)
        return [each for each in self._tracer.instructions if wanted(each.locations)]

    def _sampled(self, block: Block | None) -> int:
        samples = self._tracer.samples
        number = min(samples, default=0) if block is None else block_number(block, self.grid)
        if number is None:
            raise ValueError(f"block is {block!r}, but the grid is {self.grid}")
        if number not in samples:
            raise ValueError(
                f"Addresses were kept for blocks {sorted(samples)} only. For this one, launch "
                f"inside `with wb.trace(blocks=[{block or 0!r}])`."
            )
        return number

    def _describe(
        self, instruction: Instruction, space: str, op: str, width: int, addresses: Array
    ) -> WarpAccess:
        arrays = self._tracer.arrays.get(space, {})
        first = int(addresses[addresses != banks.IDLE][0])
        owners = ((name, span.start) for name, span in arrays.items() if first in span)
        array, start = next(owners, (f"{space} memory", 0))
        location = self._lines.innermost(instruction.locations)
        return WarpAccess(location, instruction.text, space, op, width, addresses, array, start)
