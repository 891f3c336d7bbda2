"""Turns what went wrong in a batch into a `KernelFault` that names the user's line."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import PureWindowsPath

from warpbook.errors import KernelFault
from warpbook.simulator.syntax import Dim3, Instruction, Location, Unsupported

# The kinds of fault that a launch can be told to ignore.
CHECKS = (
    "shared_race",
    "global_race",
    "unset_value",
    "division_by_zero",
    "divergent_barrier",
    "warp_mask",
)


def ignorable(names: str | Iterable[str]) -> frozenset[str]:
    """These names, if each is one of `CHECKS`."""
    listed = list(names) if isinstance(names, Iterable) and not isinstance(names, str) else [names]
    for name in listed:
        if name not in CHECKS:
            raise ValueError(f"ignore has {name!r}; the checks are {', '.join(CHECKS)}")
    return frozenset(listed)


class Fault(Exception):
    """Raised by a running instruction. The scheduler adds the source line."""

    def __init__(self, message: str, lane: tuple[int, int], kind: str | None = None) -> None:
        super().__init__(message)
        self.kind = kind  # one of CHECKS
        self.lane = lane  # (block within the batch, thread within the block)


class Sources:
    """The text of the files that a module was compiled from, where it is known."""

    def __init__(self, texts: Mapping[str, str] | None) -> None:
        self.texts = texts or {}

    def own(self, locations: Sequence[Location]) -> list[Location]:
        """The lines that the user can open: not those in CUDA's built-in headers."""
        known = [location for location in locations if location.file in self.texts]
        return known or list(locations) or [Location("<ptx>", 0)]

    def blame(self, locations: Sequence[Location]) -> Location:
        """The innermost line that is in the same file as the kernel itself."""
        own = self.own(locations)
        return next(location for location in own if location.file == own[-1].file)

    def name(self, locations: Sequence[Location]) -> str:
        """Such as "ptx.cuh:12, called from tiled.cu:40"."""
        # A Windows path splits at either kind of slash.
        names = (f"{PureWindowsPath(file).name}:{line}" for file, line in self.own(locations))
        return ", called from ".join(dict.fromkeys(names))

    def text(self, location: Location) -> str:
        """A line of source, or "" if it is unknown."""
        lines = self.texts.get(location.file, "").splitlines()
        return "".join(lines[location.line - 1 : location.line]).strip()

    def asm(self, instruction: Instruction) -> str:
        """The instruction's text if it is in an `asm` of the user's. CUDA's functions have many."""
        file = instruction.locations[0].file if instruction.locations else ""
        is_own = instruction.in_asm and instruction.opcode in self.texts.get(file, "")
        return instruction.text if is_own else ""

    def fault(
        self,
        message: str,
        locations: Sequence[Location],
        block: Dim3 | None = None,
        thread: Dim3 | None = None,
        kind: str | None = None,
        asm: str = "",
    ) -> KernelFault:
        """The error for `message`, with the line of source quoted under it."""
        file, line = self.blame(locations)
        who = f", block {block}, thread {thread}" if block else ""
        message = f"{self.name([Location(file, line)])}{who}: {message}"
        text = self.text(Location(file, line))
        if text and not (asm and locations[0] == (file, line)):  # an asm's line may be its last
            message += f"\n    {text}"
        if asm:
            message += f"\n    inside the asm statement: {asm};"
        if len(set(self.own(locations))) > 1:
            message += f"\n    (at {self.name(locations)})"
        return KernelFault(message, file, line, block=block, thread=thread, kind=kind)

    def unsupported(self, error: Unsupported, locations: Sequence[Location]) -> KernelFault:
        """The error for PTX that only a GPU can run."""
        return self.fault(f"The simulator does not support {error}.", locations, kind="unsupported")
