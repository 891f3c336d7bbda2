"""What the dense kernels ask of a shape and of a card."""

from collections.abc import Iterable, Mapping

from warpbook.ops.call import check_size
from warpbook.runtime.devices import Device, current_device

MAX_AXIS = 2**30  # leaves a 32-bit loop counter room to step past the end
HOPPER = 90
OLDEST_CARDS = {"fused_mma": 75, "byte_planes": 80, "splitk_tensor": 80, "f4x4": 80}


class CardTooOld(ValueError):
    """The kernel that was asked for by name uses instructions that this card lacks."""


def check_axes(shapes: Mapping[str, tuple[int, ...]]) -> None:
    for name, shape in shapes.items():
        check_size(name, shape)
        if max(shape) > MAX_AXIS:
            raise ValueError(
                f"{name} has shape {shape}; the kernels take at most {MAX_AXIS:,} along one axis. "
                "Split the work into several calls."
            )


def require_tensor_cores(device: Device, kernel: str) -> None:
    if not _can_run(device, kernel):
        hopper = "9.0, as the H100 and H200 have"
        needs = f"{OLDEST_CARDS[kernel] / 10} or later" if kernel in OLDEST_CARDS else hopper
        way_out = "'auto' runs on any card."
        if device.name == "simulator":
            way_out += ' `wb.device("simulator", capability=90)` runs any kernel.'
        raise CardTooOld(
            f"kernel is {kernel!r}, which needs compute capability {needs}; this card has "
            f"{device.capability / 10}. {way_out}"
        )


def runnable(kernels: Iterable[str]) -> list[str]:
    """Those of the kernels that the current device can run."""
    return [kernel for kernel in kernels if _can_run(current_device(), kernel)]


def _can_run(device: Device, kernel: str) -> bool:
    if kernel == "fused_wgmma":  # later cards dropped the instruction
        return device.capability == HOPPER
    return device.capability >= OLDEST_CARDS.get(kernel, 0)
