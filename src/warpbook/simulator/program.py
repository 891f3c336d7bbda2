"""A loaded PTX module: its variables, and the launch of its kernels."""

import gc
import math
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar

import numpy as np

from warpbook.names import plain_name
from warpbook.simulator import memory, pointers
from warpbook.simulator.batch import Batch, Context
from warpbook.simulator.budget import Budget
from warpbook.simulator.faults import CHECKS, Sources, ignorable
from warpbook.simulator.instructions.operands import constant
from warpbook.simulator.kernel import Kernel
from warpbook.simulator.memory import GlobalMemory, Region, SharedLayout, window_base
from warpbook.simulator.observer import Observer, Outline
from warpbook.simulator.order import Timeline
from warpbook.simulator.parser import Declaration, parse_module, parse_number
from warpbook.simulator.products import Products
from warpbook.simulator.races import RaceDetector
from warpbook.simulator.scheduler import Scheduler
from warpbook.simulator.syntax import WARP, Array, Dim3, Symbol, Unsupported
from warpbook.simulator.unwritten import UnwrittenValues

# A batch is large enough that NumPy's cost per call fades, and small enough to stay in the cache.
BATCH_THREADS = 16384
BATCH_BYTES = 128 << 20

_POINTER = re.compile(r"(?:(0x[0-9A-Fa-f]+)\()?(?:generic\()?([A-Za-z_$][\w$]*)\)?(?:\+(\d+))?\)?")

_unset: ContextVar[Sequence[Array]] = ContextVar("unset", default=())


@contextmanager
def unset(arrays: Iterable[Array]) -> Iterator[None]:
    """Take these arguments to hold junk: a checked launch must write an element before using it."""
    token = _unset.set(list(arrays))
    try:
        yield
    finally:
        _unset.reset(token)


class Program:
    """The simulator's counterpart of a module loaded on a GPU.

    `sources` maps the file names in the PTX to their text, so that a fault can quote its line.
    """

    def __init__(self, ptx: str, sources: Mapping[str, str] | None = None) -> None:
        self._module = parse_module(ptx)
        self._sources = Sources(sources)
        self._kernels: dict[str, Kernel] = {}
        self._symbols: dict[str, Symbol] = {}
        self._regions: dict[int, Region] = {}
        variables = [each for each in self._module.variables.values() if each.space != "shared"]
        for window, each in enumerate(variables, memory.FIRST_ARRAY_WINDOW):
            base, data = window_base(window), np.zeros(each.size, np.uint8)
            self._symbols[each.name] = Symbol(each.name, each.space, each.size, each.align, base)
            self._regions[window] = Region(f"`{plain_name(each.name)}`", each.space, base, data)
        for each in variables:
            self._initialise(each)

    def variable(self, name: str) -> Array:
        """The bytes of a `__device__` or `__constant__` variable. Kernels see writes to them."""
        if name not in self._symbols:
            raise KeyError(f"no variable named {name!r}; the module has {sorted(self._symbols)}")
        return self._regions[self._symbols[name].address >> memory.WINDOW_BITS].data

    def launch(
        self,
        name: str,
        grid: Dim3,
        block: Dim3,
        args: Sequence[Array | np.generic],
        shared_mem: int = 0,
        *,
        check: bool = True,
        ignore: Iterable[str] = (),
        observer: Observer | None = None,
    ) -> None:
        """Run a kernel. An array is passed as a pointer, and a NumPy scalar as its bytes.

        Bounds and alignment are always checked. `check` adds the `CHECKS` that are not in `ignore`.
        """
        checks = frozenset(CHECKS if check else ()) - ignorable(ignore)
        kernel = self._kernel(name)
        global_memory = self._bind(name, kernel, args)
        shared = SharedLayout(kernel.shared, shared_mem)
        arrays = {
            region.name: range(region.base, region.base + len(region.data))
            for region in global_memory.regions.values()
            if region.space != "param"
        }
        shared_bytes = sum(symbol.size for symbol in kernel.shared) + shared_mem
        launch = Outline(
            name, grid, block, shared_bytes, kernel.instructions, arrays, shared.arrays
        )
        context = Context(
            launch, global_memory, shared, kernel.local_bytes, self._sources, checks, observer
        )
        if observer:
            observer.launch(launch)
        try:
            with np.errstate(all="ignore"):  # overflow and NaN are the kernel's own business
                _run(kernel, context)
        except Unsupported as error:
            raise self._sources.unsupported(error, kernel.instructions[0].locations) from None
        if observer:
            observer.finish()

    def _kernel(self, name: str) -> Kernel:
        if name not in self._kernels:
            kernels = {key: each for key, each in self._module.functions.items() if each.is_kernel}
            if name not in kernels:
                raise KeyError(f"no kernel named {name!r}; the module has {sorted(kernels)}")
            with _collector_paused():
                kernel = Kernel(self._module, kernels[name], self._symbols, self._sources)
            self._kernels[name] = kernel
        return self._kernels[name]

    def _initialise(self, variable: Declaration) -> None:
        elements = self.variable(variable.name).view(variable.dtype)
        for i, text in enumerate(variable.values):
            value: int | float | np.generic
            if text in self._module.functions:
                value = self._module.function_address(text)
            elif pointer := _POINTER.fullmatch(text):
                # In a struct, a pointer is spelled a byte at a time: 0xFF00(generic(x)).
                byte, target = int(pointer[1] or "-1", 0), self._symbols.get(pointer[2])
                address = (target.address if target else 0) + int(pointer[3] or 0)
                value = (address & byte) // (byte & -byte)
            else:
                value = parse_number(text)
            elements[i] = constant(value, variable.dtype)[0, 0]

    def _bind(self, name: str, kernel: Kernel, args: Sequence[Array | np.generic]) -> GlobalMemory:
        """Give each array an address, and write the arguments into parameter memory."""
        if len(args) != len(kernel.parameters):
            raise TypeError(f"`{name}` takes {len(kernel.parameters)} arguments, not {len(args)}")
        regions = dict(self._regions)
        addresses: dict[tuple[int, int, bool], int] = {}  # the same array twice is one pointer
        base, values = window_base(memory.PARAMETER_WINDOW), bytearray(kernel.parameter_bytes)
        for position, (parameter, arg) in enumerate(zip(kernel.parameters, args, strict=True)):
            label = f"args[{position}]"
            if isinstance(arg, np.ndarray):
                if not (arg.flags.c_contiguous or arg.flags.f_contiguous):
                    raise ValueError(f"{label} of `{name}` is not contiguous")
                key = (arg.ctypes.data, arg.nbytes, arg.flags.writeable)
                if key not in addresses:
                    window = memory.FIRST_ARRAY_WINDOW + len(regions)
                    addresses[key] = window_base(window) + arg.ctypes.data % 16
                    data = np.asarray(arg).ravel("K").view(np.uint8)
                    is_unset = any(np.may_share_memory(arg, each) for each in _unset.get())
                    regions[window] = Region(
                        label, "global", addresses[key], data, arg.itemsize, is_unset
                    )
                arg = np.uint64(addresses[key])
            if arg.nbytes != parameter.size:
                raise TypeError(f"{label} of `{name}` needs {parameter.size} bytes: {arg!r}")
            start = parameter.address - base
            values[start : start + parameter.size] = arg.tobytes()
        data = np.frombuffer(values, np.uint8)
        regions[memory.PARAMETER_WINDOW] = Region("the kernel's parameters", "param", base, data)
        return GlobalMemory(regions)


@contextmanager
def _collector_paused() -> Iterator[None]:
    """Decoding makes millions of objects and no garbage. Searching them would double its time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def _run(kernel: Kernel, context: Context) -> None:
    """Run the grid, batch by batch. The first batch shows how long the whole will take."""
    blocks, size = math.prod(context.launch.grid), _blocks_per_batch(kernel, context)
    context.memory.journal = memory.Journal() if blocks > size else None
    watched = pointers.watch(kernel.pointers, context.memory.regions) if context.check else {}
    timeline = Timeline()
    for start in range(0, blocks, size):
        budget = Budget()
        batch = Batch(context, range(start, min(start + size, blocks)))
        batch.registers = kernel.fresh_registers(batch)
        if context.check:
            batch.races = RaceDetector(batch, watched, timeline, kernel.loads)
            batch.unset = UnwrittenValues(batch, kernel.unset_slots)
        if "shared_race" in context.checks and kernel.has_wgmma:
            batch.products = Products(batch)
        if context.observer:
            context.observer.batch(batch.blocks)
        Scheduler(kernel, batch, budget).run()
        # These and the batch refer to each other, and would outlive their turn.
        batch.races = batch.unset = batch.products = None
        batch.mbarriers.clear()
        if context.memory.journal is not None:
            if refusal := budget.refusal(plain_name(context.launch.kernel), size, blocks):
                context.memory.journal.undo()
                raise refusal
            context.memory.journal = None


def _blocks_per_batch(kernel: Kernel, context: Context) -> int:
    threads = math.prod(context.launch.block)
    threads += -threads % WARP
    per_thread = sum(dtype.itemsize for dtype in kernel.slots) + kernel.local_bytes
    per_block = threads * per_thread + context.shared.stride * (10 if context.check else 1)
    return max(1, min(BATCH_THREADS // threads, BATCH_BYTES // per_block))
