"""Load .cu files: anyone's with checked launches, and the workbook's own with fast ones."""

import functools
import numbers
import os
import warnings
from collections.abc import Iterable, Sequence
from typing import Any

from warpbook import simulator
from warpbook.errors import CompileWarning
from warpbook.paths import KERNELS
from warpbook.runtime import arguments, signature, sources, unset
from warpbook.runtime.compiler import Compiled, Defines, compile_file
from warpbook.runtime.devices import Device, current_device
from warpbook.runtime.diagnostics import Message, Refusal
from warpbook.runtime.kernel import Dims, Kernel
from warpbook.runtime.program import Program
from warpbook.runtime.streams import CallersStream
from warpbook.runtime.variables import Variables


def load(
    path: str | os.PathLike[str],
    check: bool = True,
    *,
    defines: Defines | None = None,
    ignore: Iterable[str] = (),
) -> "Module":
    """Compile a .cu file. `module["name"](grid, block, args, shared_mem=0)` launches a kernel.

    The file may be a whole program, whose host code is passed over. On the simulator its kernels
    are checked unless `check` is False; `ignore` names the checks to leave out. `defines` are
    macros, as with the compiler's -D.
    """
    return Module(sources.read_file(path), check, defines, ignore)


class Module:
    """A compiled file. Each launch goes to the device that is current at that moment."""

    def __init__(
        self,
        unit: sources.Sources,
        check: bool = True,
        defines: Defines | None = None,
        ignore: Iterable[str] = (),
    ) -> None:
        self._unit, self._defines = unit, dict(defines or {})
        self._check, self._ignore = check, simulator.ignorable(ignore)
        self._programs: dict[str, Program] = {}
        self._kernels: dict[tuple[Device, str], tuple[Kernel, list[signature.Parameter]]] = {}
        self._exposed: dict[Kernel, Kernel] = {}
        self._warned: set[Message] = set()
        self._program(current_device())
        self._variables = Variables(self._program)

    def __repr__(self) -> str:
        return f"<module {self._unit.main}>"

    def __getitem__(self, name: str) -> "CheckedKernel":
        """A kernel by its C++ name: `scale`, `mine::scale` or `scale<float, 4>`."""
        if not isinstance(name, str):
            raise TypeError(f"A kernel is looked up by its name, as text, and not by {name!r}")
        self._find(current_device(), name)
        return CheckedKernel(self, name)

    @property
    def variables(self) -> Variables:
        """The `__constant__` and `__device__` variables, to set and to read by name."""
        return self._variables

    def _program(self, device: Device) -> Program:
        if device.arch not in self._programs:
            program = self._programs[device.arch] = Program(self._unit, device.arch, self._defines)
            self._warn(program.warnings(program.compiled))
        return self._programs[device.arch]

    def _warn(self, messages: list[Message]) -> None:
        for each in messages:
            if each not in self._warned:
                self._warned.add(each)
                # The place is in the text. A Python frame's would only mislead.
                warnings.warn_explicit(each.text, CompileWarning, "<compiler>", each.line)

    def _find(self, device: Device, name: str) -> tuple[Kernel, list[signature.Parameter]]:
        if (device, name) not in self._kernels:
            program = self._program(device)
            try:
                symbol, parameters = signature.describe(program.unit, name, device.arch)
                compiled = program.compiled
                if symbol not in compiled.entries:  # a template that nothing has instantiated
                    compiled = program.instantiate(name)
            except Refusal as refusal:
                if "<" in name:  # the instantiation itself may be what fails
                    raise program.explain(refusal) from None
                raise KeyError(program.no_such_kernel(name)) from None
            if symbol not in compiled.entries:
                raise KeyError(program.no_such_kernel(name))
            self._warn(program.warnings(compiled))
            kernel = Kernel(device, compiled, symbol, self._check, self._ignore)
            self._kernels[device, name] = kernel, parameters
        return self._kernels[device, name]

    def _to_run(self, kernel: Kernel, name: str) -> Kernel:
        """The kernel or, if it may use a variable that nothing set, the form that shows it."""
        device, symbol = kernel.device, kernel.symbol
        if device.name != "simulator" or not self._check or "unset_value" in self._ignore:
            return kernel
        if kernel not in self._exposed:
            compiled = unset.exposed(self._program(device).unit, device.arch, name, symbol)
            self._exposed[kernel] = (
                Kernel(device, compiled, symbol, True, self._ignore) if compiled else kernel
            )
        return self._exposed[kernel]


class CheckedKernel:
    def __init__(self, module: Module, name: str) -> None:
        self._module = module
        self._name = name

    def __repr__(self) -> str:
        return f"<kernel {self._name}>"

    def __call__(self, grid: Dims, block: Dims, args: Sequence[Any], shared_mem: int = 0) -> None:
        if not isinstance(args, tuple | list):
            raise TypeError(f"args must be a tuple, such as (x,), not {type(args).__name__}")
        if not isinstance(shared_mem, numbers.Integral):
            raise TypeError(f"shared_mem is {shared_mem!r}; it must be a whole number of bytes")
        with CallersStream(args):
            kernel, parameters = self._module._find(current_device(), self._name)
            if len(args) != len(parameters):
                labels = ", ".join(parameter.label for parameter in parameters)
                raise TypeError(
                    f"{self._name} takes {len(parameters)} arguments, not {len(args)}: {labels}"
                )
            grid, block = kernel.geometry(grid, block, shared_mem)
            sizes = [size for _, size in kernel.compiled.entries[kernel.symbol].parameters]
            checked = list(map(arguments.check_argument, args, parameters, sizes))
            kernel = self._module._to_run(kernel, self._name)
            self._module.variables._before_launch(kernel.device, kernel.compiled, kernel.symbol)
            with arguments.on_device(kernel.device, checked, parameters) as moved:
                kernel(grid, block, moved, int(shared_mem))


def own_kernel(file: str, name: str, **defines: object) -> Kernel:
    """An `extern "C"` kernel of a file under kernels/, on the current device, loaded once."""
    return _own_kernel(current_device(), file, name, tuple(defines.items()))


@functools.cache
def _own_kernel(device: Device, file: str, name: str, defines: tuple[Any, ...]) -> Kernel:
    return Kernel(device, _own_file(device.arch, file, defines), name)


@functools.cache
def _own_file(arch: str, file: str, defines: tuple[Any, ...]) -> Compiled:
    return compile_file(KERNELS / file, arch, dict(defines))
