"""How a tool such as the tracer listens to a launch.

Blocks run in batches. Per-lane arrays have the shape (warps, 32): the warps of the batch's first
block, then those of its second, with each block padded to whole warps by lanes that are never
active. An observer may keep the arrays, but must not write to them.
"""

from dataclasses import dataclass
from typing import Protocol

from warpbook.simulator.syntax import Array, Dim3, Instruction


@dataclass(frozen=True)
class Outline:
    """What is about to run."""

    kernel: str
    grid: Dim3
    block: Dim3
    shared_bytes: int  # static and dynamic, per block
    instructions: list[Instruction]  # `Instruction.index` is the position in this list
    arrays: dict[str, range]  # the global addresses of each argument and variable, by name
    shared_arrays: dict[str, range]  # the same for shared memory


@dataclass(frozen=True)
class Access:
    """One instruction's visit to one memory space.

    `cp.async` makes two, a global load and a shared store. `ldmatrix` is a 16-byte load by the
    lanes that supply a row's address: the first 8, 16 or 32.
    """

    space: str  # "global", "shared", "local" or "const"
    op: str  # "load", "store" or "atomic"
    width: int  # bytes per lane
    addresses: Array  # (warps, 32) int64, -1 for a lane that takes no part


class Observer(Protocol):
    """Hears everything that a launch executes, in order."""

    def launch(self, launch: Outline) -> None:
        """A launch begins."""

    def batch(self, blocks: range) -> None:
        """These blocks run next. They are numbered through the grid with x changing fastest."""

    def instruction(self, instruction: Instruction, active: Array) -> None:
        """The lanes in `active`, (warps, 32) bool, reach an instruction. Its guard may be false.

        Successive calls pass the very same array for as long as the lanes stay the same.
        """

    def access(self, instruction: Instruction, access: Access) -> None:
        """The instruction just announced touches memory."""

    def barrier(self, instruction: Instruction, active: Array) -> None:
        """The lanes in `active` pass a block-wide barrier."""

    def finish(self) -> None:
        """The launch has run to its end. Not called after a fault, a refusal or Ctrl-C."""
