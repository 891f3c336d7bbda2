"""An NVIDIA GPU, through CuPy."""

import functools
import weakref
from collections.abc import Sequence, Set
from typing import Any

from warpbook.errors import KernelFault, SetupError
from warpbook.runtime import backend, nvrtc, transfers
from warpbook.runtime.base import Array, Device, Dim3, Start
from warpbook.runtime.compiler import Compiled
from warpbook.runtime.driver import find_card

# CUDA's codes for an illegal address, a time-out, a failed assert, a stack error, an illegal
# instruction, a misaligned address, a wrong address space, a wild jump and a failed launch.
_FAULT_CODES = {700, 702, 710, 714, 715, 716, 717, 718, 719}
_OUT_OF_MEMORY_CODE = 2  # when CUDA itself has no room, for a graph or a kernel's code


@functools.cache
def import_cupy() -> Any:
    try:
        import cupy

        cupy.cuda.runtime.getDeviceProperties(cupy.cuda.runtime.getDevice())
    except Exception as error:  # a broken install fails in many ways
        raise SetupError(
            f"This machine has a GPU, but CuPy cannot use it ({type(error).__name__}: {error}). "
            "`warpbook doctor` gives the command that mends it. To work without the GPU, set "
            "WARPBOOK_DEVICE=simulator."
        ) from error
    return cupy


class Gpu(Device):
    name = "gpu"

    def __init__(self, index: int) -> None:
        self.xp = import_cupy()
        nvrtc.version_for(find_card(index))
        if backend.current().NAME != nvrtc.NAME:
            raise SetupError(
                "WARPBOOK_COMPILER is clang, which compiles only for the simulator. Unset it, or "
                "set WARPBOOK_DEVICE=simulator."
            )
        self.index = index
        card = self.xp.cuda.Device(index)
        self.capability = int(card.compute_capability)
        self.sm_count = card.attributes["MultiProcessorCount"]
        self.max_shared_bytes = card.attributes["MaxSharedMemoryPerBlockOptin"]
        self._modules: weakref.WeakKeyDictionary[Compiled, Any] = weakref.WeakKeyDictionary()

    def function(self, compiled: Compiled, symbol: str) -> Any:
        """CuPy's handle of a kernel."""
        return self._module(compiled).get_function(symbol)

    def variable(self, compiled: Compiled, name: str) -> Array:
        variable = compiled.variables[name]
        pointer = self._module(compiled).get_global(variable.symbol)
        memory = self.xp.cuda.UnownedMemory(pointer.ptr, variable.nbytes, pointer, self.index)
        return self.xp.ndarray((variable.nbytes,), "uint8", self.xp.cuda.MemoryPointer(memory, 0))

    def _module(self, compiled: Compiled) -> Any:
        if compiled not in self._modules:
            # A cubin, not PTX, so that an older driver never has to read a newer compiler's PTX.
            self._modules[compiled] = self.xp.RawModule(path=str(compiled.cubin_path))
        return self._modules[compiled]

    def bind(self, compiled: Compiled, symbol: str, check: bool, ignore: Set[str]) -> Start:
        function = self.function(compiled, symbol)
        allowed = function.max_dynamic_shared_size_bytes

        def start(grid: Dim3, block: Dim3, args: Sequence[Any], shared_mem: int) -> None:
            nonlocal allowed
            if shared_mem > allowed:
                allow_shared_memory(function, shared_mem)
                allowed = shared_mem
            function(grid, block, args, shared_mem=shared_mem)

        return start

    def adopt(self, array: Array) -> Array:
        return transfers.upload(self.xp, array)


def allow_shared_memory(function: Any, nbytes: int) -> None:
    """Past 48 KB in all, a kernel has to opt in. Every load of one cubin shares this limit."""
    if nbytes > function.max_dynamic_shared_size_bytes:  # so it must never be lowered
        function.max_dynamic_shared_size_bytes = nbytes


def explain(error: BaseException) -> Exception | None:
    """For CUDA's out-of-memory and fault errors, one that says what to do next."""
    status = getattr(error, "status", None)
    if type(error).__name__ == "OutOfMemoryError" or status == _OUT_OF_MEMORY_CODE:
        return MemoryError(
            f"The GPU ran out of memory ({error}). Use a smaller batch, or free the memory that "
            "other arrays and programs hold."
        )
    if status in _FAULT_CODES:
        return KernelFault(
            f"A kernel faulted on the GPU ({error}). CUDA refuses all further work from this "
            "process, so restart it. To find the line, make the same launch inside "
            '`with wb.device("simulator"):`.'
        )
    return None
