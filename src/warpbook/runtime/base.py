"""The interface that the GPU and the simulator share."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence, Set
from typing import Any

from warpbook.runtime.compiler import Compiled

Array = Any  # a NumPy or CuPy array
Dim3 = tuple[int, int, int]
Start = Callable[[Dim3, Dim3, Sequence[Any], int], None]  # grid, block, arguments, shared bytes


class Device(ABC):
    name: str  # "gpu" or "simulator"
    xp: Any  # the module whose arrays live on this device: CuPy or NumPy
    capability: int  # 90 for compute capability 9.0
    sm_count: int
    max_shared_bytes: int  # per block, static and dynamic together

    @property
    def arch(self) -> str:
        """The compiler's target. Hopper's own instructions need the "a"."""
        return "sm_90a" if self.capability == 90 else f"sm_{self.capability}"

    @abstractmethod
    def bind(self, compiled: Compiled, symbol: str, check: bool, ignore: Set[str]) -> Start:
        """Load a kernel. The result takes this device's arrays, and NumPy scalars."""

    @abstractmethod
    def variable(self, compiled: Compiled, name: str) -> Array:
        """The bytes of a `__constant__` or `__device__` variable, where kernels see them."""

    @abstractmethod
    def adopt(self, array: Array) -> Array:
        """A NumPy or CuPy array as an array of this device, copied only if it is elsewhere."""
