"""What parsed PTX is made of: types, operands and instructions."""

from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
DType: TypeAlias = np.dtype[Any]
Dim3: TypeAlias = tuple[int, int, int]

WARP = 32
CLOCKS = ("%clock", "%clock64", "%globaltimer")  # they count instructions: there is no time here

TYPES: dict[str, DType] = {
    "pred": np.dtype(bool),
    **{f"{kind}{8 * size}": np.dtype(f"u{size}") for kind in "bu" for size in (1, 2, 4, 8)},
    **{f"s{8 * size}": np.dtype(f"i{size}") for size in (1, 2, 4, 8)},
    **{f"f{8 * size}": np.dtype(f"f{size}") for size in (2, 4, 8)},
    # NumPy lacks these, so they travel as their bits.
    "bf16": np.dtype("u2"),
    **dict.fromkeys(("f16x2", "bf16x2", "tf32"), np.dtype("u4")),
}


class Unsupported(Exception):
    """PTX that the simulator does not run. Whoever knows the source line makes it a fault."""


class Location(NamedTuple):
    """A line of CUDA source. `file` is spelled as in the PTX's `.file` directive."""

    file: str
    line: int


@dataclass(eq=False, slots=True)
class Register:
    """One declared register. `flow` fills in the last three fields."""

    name: str
    dtype: DType
    slot: int = -1
    temporary: bool = False  # its value never leaves one basic block
    is_read: bool = False


@dataclass(eq=False, slots=True)
class Symbol:
    """A variable in memory. As an operand, it stands for its address."""

    name: str
    space: str
    size: int
    align: int
    address: int = 0


@dataclass(eq=False, slots=True)
class Label:
    """A place in the code, or the table of such places that `brx.idx` picks from."""

    index: int = -1
    table: tuple["Label", ...] = ()


@dataclass(frozen=True, slots=True)
class Address:
    """`[base+offset]`."""

    base: Register | Symbol | int
    offset: int


@dataclass(frozen=True, slots=True)
class Not:
    """`!predicate`."""

    register: Register


# A tuple is `{a, b}` or `a|b`. None is `_`, a result that is thrown away.
Operand: TypeAlias = (
    "Register | Symbol | Label | Address | Not | int | float | np.generic"
    " | tuple[Operand, ...] | None"
)


@dataclass(eq=False, slots=True)
class Instruction:
    """One PTX instruction of a kernel."""

    index: int  # position in the kernel, with the functions it calls spliced in
    opcode: str  # such as "ld.shared.v4.f32"
    text: str  # the whole statement
    locations: tuple[Location, ...]  # its own line, then each line that it was inlined at
    operands: tuple[Operand, ...] = ()
    guard: Register | Not | None = None
    in_asm: bool = False  # it comes from an `asm` statement

    @property
    def name(self) -> str:
        """The opcode without its modifiers: "ld"."""
        return self.opcode.partition(".")[0]

    @property
    def modifiers(self) -> list[str]:
        """The rest of the opcode: ["shared", "v4", "f32"]."""
        return self.opcode.split(".")[1:]

    @property
    def types(self) -> list[str]:
        """The modifiers that are types: ["f32"]."""
        return [modifier for modifier in self.modifiers if modifier in TYPES]

    @property
    def dtype(self) -> DType:
        """The first of those types."""
        return TYPES[self.types[0]]
