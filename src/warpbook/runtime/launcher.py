"""A fixed series of launches, handed straight to the driver.

Everything but a few addresses and the stream is packed once, which makes a launch several times
cheaper for the CPU than CuPy's. It can also ask for what CuPy cannot: that a kernel start while the
one before it is still running. NVIDIA calls that a programmatic dependent launch.
"""

import ctypes
import threading
from collections.abc import Sequence
from typing import Any, NamedTuple

from warpbook.runtime import driver
from warpbook.runtime.base import Array
from warpbook.runtime.gpu import Gpu, allow_shared_memory
from warpbook.runtime.kernel import Dims, Kernel

_SLOT_BYTES = 8  # for each argument. A narrower one is the first bytes of its slot.
OVERLAP_CAPABILITY = 90
_OVERLAP_DRIVER = (12, 3)  # the first CUDA version that can record an early launch in a graph


class Step(NamedTuple):
    """The kernel's arguments are some of the launcher's arrays, by index, and then whole numbers.

    `early` is only for a kernel whose threads all run `griddepcontrol.wait` before they touch
    global memory. A device that cannot overlap launches makes an ordinary one.
    """

    kernel: Kernel
    grid: Dims
    block: Dims
    shared_bytes: int
    arrays: tuple[int, ...]
    numbers: tuple[int, ...]
    early: bool = False


class Launcher:
    """Launches its steps in order, on their kernels' device. A refused launch raises."""

    def __init__(self, steps: Sequence[Step]) -> None:
        self._steps = steps
        self._device = device = steps[0].kernel.device
        self._count = 1 + max(max(step.arrays) for step in steps)  # later arrays are not used
        self._addresses = (ctypes.c_uint64 * self._count)()
        self._lock = threading.Lock()  # the driver reads what is packed here with the GIL released
        self._stream: int | None = None  # the one that is packed
        self.on_gpu = isinstance(device, Gpu)
        if isinstance(device, Gpu):
            self._card = device.index
            self._start = driver.library().cuLaunchKernelEx
            self._packed = [_Packed(device, step, self._addresses) for step in steps]

    def __call__(self, *arrays: Array | None) -> None:
        """On CuPy's current stream. None is a null pointer."""
        if self.on_gpu:
            stream = self._device.xp.cuda.get_current_stream().ptr
            self.at(stream, *(0 if array is None else array.data.ptr for array in arrays))
            return
        for step in self._steps:
            arguments = (*(arrays[index] for index in step.arrays), *step.numbers)
            step.kernel(step.grid, step.block, arguments, step.shared_bytes)

    def at(self, stream: int, *addresses: int) -> None:
        """The same on a GPU, from a stream's handle and the arrays' addresses."""
        cuda = self._device.xp.cuda
        cuda.runtime.setDevice(self._card)  # a new thread has no context until it does this
        with self._lock:
            self._addresses[:] = list(addresses[: self._count])
            if stream != self._stream:
                for packed in self._packed:
                    packed.config.hStream = stream
                self._stream = stream
            for packed in self._packed:
                if status := self._start(*packed.call):
                    raise cuda.driver.CUDADriverError(status)


class _Packed:
    """The arguments of cuLaunchKernelEx in `call`, and the memory that they point to."""

    def __init__(self, device: Gpu, step: Step, addresses: Any) -> None:
        function = device.function(step.kernel.compiled, step.kernel.symbol)
        self.config = _config(step, step.early and _can_overlap(device))
        allow_shared_memory(function, step.shared_bytes)
        self._numbers = (ctypes.c_uint64 * len(step.numbers))(*step.numbers)
        slots = [(addresses, index) for index in step.arrays]
        slots += [(self._numbers, index) for index in range(len(step.numbers))]
        places = [ctypes.addressof(home) + _SLOT_BYTES * index for home, index in slots]
        arguments = (ctypes.c_void_p * len(places))(*places)
        handles = map(ctypes.c_void_p, (self.config.getPtr(), function.kernel.ptr))
        self.call = (*handles, arguments, None)


def _can_overlap(device: Gpu) -> bool:
    card = driver.find_card()
    recent = card is not None and card.driver_cuda >= _OVERLAP_DRIVER
    return recent and device.capability >= OVERLAP_CAPABILITY


def _config(step: Step, early: bool) -> Any:
    """All but the stream."""
    from cuda.bindings.driver import CUlaunchAttribute, CUlaunchAttributeID, CUlaunchConfig

    grid, block = step.kernel.geometry(step.grid, step.block, step.shared_bytes)
    config = CUlaunchConfig()
    config.gridDimX, config.gridDimY, config.gridDimZ = grid
    config.blockDimX, config.blockDimY, config.blockDimZ = block
    config.sharedMemBytes = step.shared_bytes
    if early:
        attribute = CUlaunchAttribute()
        attribute.id = CUlaunchAttributeID.CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION
        attribute.value.programmaticStreamSerializationAllowed = 1
        config.attrs, config.numAttrs = [attribute], 1
    return config
