"""A reader's source file, compiled: as it is if that works, and else without its host code."""

import functools
import re
from dataclasses import replace

from warpbook.errors import CompileError
from warpbook.names import plain_name
from warpbook.runtime import cache, diagnostics
from warpbook.runtime.compiler import Compiled, Defines, compile_unit, with_macros
from warpbook.runtime.diagnostics import Message, Refusal
from warpbook.runtime.host_code import HostCode
from warpbook.runtime.sources import Sources


class Program:
    """A source file for one architecture. `unit` is the text that was compiled in the end."""

    def __init__(self, source: Sources, arch: str, defines: Defines | None = None) -> None:
        self.arch = arch
        self._source, self._defines = source, defines
        self._host: HostCode | None = None
        self.unit = with_macros(source, defines)
        try:
            compiled = compile_unit(self.unit, arch)
        except Refusal:
            self._host = HostCode(source, arch, defines)
            compiled = None
        self._compiled = compiled or self._compile_device_code(self._outline)

    @functools.cached_property
    def compiled(self) -> Compiled:
        return self._own(self._compiled)

    @functools.cached_property
    def variables(self) -> list[str]:
        """The author's. The PTX also has those of CUDA's headers, and mere constants."""
        if not self._compiled.variables:
            return []
        declared = {
            name
            for each in self._outline.declarations
            if each.body is None and each.is_marked
            for name in each.names or each.words
        }
        found = self._compiled.variables.items()
        return [
            name
            for name, variable in found
            if name.rpartition("::")[2] in declared
            and not re.match(r"_ZZ", variable.symbol)  # a function's own
            and not re.match(r"(cuda|cub|thrust|cooperative_groups)::", name)
        ]

    @functools.cached_property
    def _outline(self) -> HostCode:
        return self._host or HostCode(self._source, self.arch, self._defines)

    def _own(self, compiled: Compiled) -> Compiled:
        """CuPy loads a file only once, and two modules must not share their variables."""
        if compiled.cubin and self.variables:
            return replace(compiled, cubin_path=cache.private_copy(compiled.cubin))
        return compiled

    def _compile_device_code(self, host: HostCode) -> Compiled:
        while True:
            self.unit = host.without()
            try:
                return compile_unit(self.unit, self.arch)
            except Refusal as refusal:
                if not host.blank(refusal.errors):
                    raise host.explain(refusal) from None

    def instantiate(self, name: str) -> Compiled:
        return self._own(compile_unit(self.unit, self.arch, expressions=[name]))

    def explain(self, refusal: Refusal) -> CompileError:
        return self._host.explain(refusal) if self._host else refusal

    def warnings(self, compiled: Compiled) -> list[Message]:
        """The compiler's, on the author's own device code."""
        found = diagnostics.messages(compiled.log, "warning")
        found = [each for each in found if each.file in self._source.written]
        return [each for each in found if self._outline.concerns_device(each)]

    def no_such_kernel(self, name: str) -> str:
        """Why a name gives no kernel, and which names would."""
        main, bare = self.unit.main, name.rpartition("::")[2].strip()
        named = [each for each in self._outline.declarations if bare in each.names]
        kernels = [each for each in named if "__global__" in each.words]
        if kernels and kernels[0].tokens[0].text == "template":
            return (
                f'{name} is a template, so give its arguments, as in module["{name}<...>"]. '
                f"In {main} it is: {kernels[0].head}"
            )
        names = list(map(plain_name, self.compiled.entries))
        if name in names:
            return (
                f"In {main}, the name {name!r} does not pick one kernel. Give each overload a name "
                "of its own."
            )
        names += [
            f"{template}<...>"
            for each in self._outline.declarations
            if each.tokens[0].text == "template" and "__global__" in each.words
            for template in each.names
        ]
        unmarked = f", as {name} is not marked __global__" if named and not kernels else ""
        listed = ", ".join(dict.fromkeys(names)) or "none"
        return f"{main} has no kernel {name!r}{unmarked}. Its kernels: {listed}"
