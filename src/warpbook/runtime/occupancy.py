"""How many blocks of a kernel fit on one multiprocessor (SM), and what stops one more."""

from typing import NamedTuple

from warpbook.runtime.compiler import Compiled

_REGISTER_FILES = 4  # an SM has four, and a warp's registers all lie in one
_REGISTERS_PER_FILE = 16384
_REGISTER_UNIT = 256


class Multiprocessor(NamedTuple):
    warps: int
    blocks: int
    shared_kb: int
    reserved_bytes: int = 1024  # of shared memory, which the system takes in each block
    shared_unit: int = 128


# By compute capability, from the technical specifications in the CUDA programming guide.
MULTIPROCESSORS = {
    70: Multiprocessor(64, 32, 96, reserved_bytes=0, shared_unit=256),
    75: Multiprocessor(32, 16, 64, reserved_bytes=0, shared_unit=256),
    80: Multiprocessor(64, 32, 164),
    86: Multiprocessor(48, 16, 100),
    87: Multiprocessor(48, 16, 164),
    89: Multiprocessor(48, 24, 100),
    90: Multiprocessor(64, 32, 228),
    100: Multiprocessor(64, 32, 228),
    103: Multiprocessor(64, 32, 228),
    110: Multiprocessor(48, 24, 228),
    120: Multiprocessor(48, 24, 100),
    121: Multiprocessor(48, 24, 100),
}


class Occupancy(NamedTuple):
    blocks: int
    warps: int
    max_warps: int
    limited_by: str

    @property
    def fraction(self) -> float:
        return self.warps / self.max_warps

    def __str__(self) -> str:
        return (
            f"occupancy {self.fraction:.0%} ({self.warps} of {self.max_warps} warps an SM, "
            f"limited by {self.limited_by})"
        )


def occupancy(
    compiled: Compiled, kernel: str, threads: int, shared_mem: int = 0
) -> Occupancy | None:
    """The most that the resources allow, on the architecture that the kernel was compiled for.

    None for an architecture that is not listed, or from a compiler that counts no registers.
    """
    if threads not in range(1, 1025) or shared_mem < 0:
        raise ValueError(
            f"threads is {threads!r} and shared_mem {shared_mem}; a block has 1 to 1024 threads, "
            "and no less than 0 bytes"
        )
    sm = MULTIPROCESSORS.get(int("".join(filter(str.isdigit, compiled.arch))))
    resources = compiled.resources(kernel)
    if sm is None or resources.registers is None:
        return None
    warps = _round_up(threads, 32) // 32
    shared = _round_up(resources.shared_bytes + shared_mem + sm.reserved_bytes, sm.shared_unit)
    limits = {
        "warps": sm.warps // warps,
        "blocks": sm.blocks,
        "registers": warps_in_registers(resources.registers) // warps,
        "shared memory": sm.shared_kb * 1024 // max(shared, 1),
    }
    cause = min(limits, key=lambda name: limits[name])
    return Occupancy(limits[cause], limits[cause] * warps, sm.warps, cause)


def warps_in_registers(registers: int) -> int:
    """How many warps an SM's register files hold, at this many registers a thread."""
    warp_registers = _round_up(32 * max(registers, 1), _REGISTER_UNIT)
    return _REGISTER_FILES * (_REGISTERS_PER_FILE // warp_registers)


def _round_up(size: int, unit: int) -> int:
    return size + -size % unit
