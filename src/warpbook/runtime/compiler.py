"""Compile CUDA source to PTX and a cubin, through the disk cache."""

import functools
import hashlib
import json
import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from warpbook.names import plain_name
from warpbook.runtime import backend, cache, diagnostics, sources

Defines = Mapping[str, object]

_CACHE_LAYOUT = 2  # raise it when a compiler's options change, or what is stored for a key
_VARIABLE = re.compile(
    r"^(?:\.visible |\.weak )?\.(const|global) [^=;]*\.[a-z]+(\d+) (\w+)(?:\[(\d+)\])?([^;]*);",
    re.M,
)


class Resources(NamedTuple):
    """What ptxas reports for one kernel. `shared_bytes` is its static shared memory.

    Where the compiler stops at PTX, the stack and the shared memory are those that the PTX
    declares, and the rest is None.
    """

    registers: int | None
    stack_bytes: int
    spill_stores: int | None
    spill_loads: int | None
    shared_bytes: int
    barriers: int | None


class Entry(NamedTuple):
    """A kernel as the PTX declares it."""

    parameters: tuple[tuple[str, int], ...]  # PTX's kind (u, s, b or f) and the size in bytes
    max_threads: int | None  # from __launch_bounds__


class Variable(NamedTuple):
    """A variable as the PTX declares it."""

    symbol: str
    space: str  # const or global
    nbytes: int
    values: str  # its initialiser, if it has one


@dataclass(frozen=True, eq=False)
class Compiled:
    name: str
    arch: str
    ptx: str = field(repr=False)
    cubin: bytes = field(repr=False)
    cubin_path: Path = field(repr=False)
    log: str = field(repr=False)
    sources: Mapping[str, str] = field(repr=False)  # by the names in the PTX's .file lines
    symbols: Mapping[str, str] = field(repr=False)
    recipe: str = field(default="", repr=False)  # a hash of the job, whichever compiler did it

    @functools.cached_property
    def entries(self) -> dict[str, Entry]:
        found = re.findall(r"\.entry\s+([\w$]+)\s*\(([^)]*)\)([^{;]*)\{", self.ptx)
        return {name: _entry(parameters, tuning) for name, parameters, tuning in found}

    @functools.cached_property
    def variables(self) -> dict[str, Variable]:
        """By their C++ names."""
        return {
            plain_name(symbol): Variable(symbol, space, int(bits) // 8 * int(count or 1), values)
            for space, bits, symbol, count, values in _VARIABLE.findall(self.ptx)
        }

    def mentions(self, kernel: str, symbol: str) -> bool:
        """Whether a kernel names a symbol, itself or in a function that it calls."""
        return symbol in _mentioned(self.ptx, kernel)

    def resources(self, kernel: str) -> Resources:
        pattern = rf"Function properties for {re.escape(kernel)}\s(.*?Used [^\n]*)"
        report = re.search(pattern, self.log, re.DOTALL)
        if kernel not in self.entries:
            raise KeyError(f"The compiler's report on {self.name} has no kernel {kernel!r}")
        if report is None:
            stack, shared = (_declared(self.ptx, kernel, space) for space in ("local", "shared"))
            return Resources(None, stack, None, None, shared, None)
        labels = ["registers", "bytes stack", "bytes spill stores", "bytes spill loads"]
        labels += ["bytes smem", "barriers"]
        counts = (re.search(rf"(\d+) {label}", report[1]) for label in labels)
        return Resources(*(int(count[1]) if count else 0 for count in counts))


def compile_file(
    path: str | os.PathLike[str], arch: str = "sm_80", defines: Defines | None = None
) -> Compiled:
    return compile_unit(sources.read_file(path), arch, defines)


def compile_source(
    text: str, name: str = "kernel.cu", arch: str = "sm_80", defines: Defines | None = None
) -> Compiled:
    return compile_unit(sources.from_text(text, name), arch, defines)


def compile_unit(
    unit: sources.Sources,
    arch: str,
    defines: Defines | None = None,
    expressions: Sequence[str] = (),
) -> Compiled:
    """`expressions` are C++ names of kernels, such as `sum<4>`, to instantiate and look up."""
    compiler = backend.current()
    macros = [f"{name}={value}" for name, value in _macros(defines)]
    folders = [str(each) for each in compiler.header_folders()] if unit.looks_outside() else []
    job = backend.Job(unit.main, unit.resolved, arch, macros, expressions, folders)

    def build() -> cache.Entry:
        output = compiler.run(job)
        ptx = _shorten_file_names(output.ptx, unit)
        if not output.ok:
            raise diagnostics.explain(output.log, ptx, unit)
        return {"ptx": ptx, "log": output.log, "symbols": output.symbols}, output.cubin

    key = [_CACHE_LAYOUT, compiler.NAME, compiler.version(), job]
    (record, cubin), cubin_path = cache.fetch(key, build)
    recipe = hashlib.sha256(json.dumps(job._replace(folders=[])).encode()).hexdigest()
    made = {**record, "cubin": cubin, "cubin_path": cubin_path, "recipe": recipe}
    return Compiled(unit.main, arch, sources=unit.written, **made)


def with_macros(unit: sources.Sources, defines: Defines | None) -> sources.Sources:
    """The macros written into the source. As options, one such as T breaks NVRTC's own header."""
    if not defines:
        return unit
    return unit.wrapped("\n".join(f"#define {name} {value}" for name, value in _macros(defines)))


def _macros(defines: Defines | None) -> list[tuple[str, object]]:
    """The names in order, each with its value as the preprocessor should see it."""
    given = sorted((defines or {}).items())
    return [(name, int(value) if isinstance(value, bool) else value) for name, value in given]


def _shorten_file_names(ptx: str, unit: sources.Sources) -> str:
    """NVRTC puts the working folder before each name in a .file line, and escapes accents."""

    def shorten(line: re.Match[str]) -> str:
        path = line[2].encode().decode("unicode_escape").encode("latin-1").decode(errors="replace")
        path = "/" + path.replace("\\", "/")
        ours = [name for name in unit.written if path.endswith(f"/{name}")]
        return f'{line[1]}"{max(ours, key=len, default=path.rpartition("/")[2])}"'

    return re.sub(r'^(\s*\.file\s+\d+\s+)"(.*)"[^\n]*', shorten, ptx, flags=re.MULTILINE)


@functools.lru_cache(maxsize=32)
def _mentioned(ptx: str, kernel: str) -> set[str]:
    """The words in a kernel's PTX and in that of the functions which it calls."""
    head = r"\.(?:entry|func)\s+(?:\([^)]*\)\s*)?([\w$]+)[^{;]*\{"
    _, *parts = re.split(head, re.sub(r"//.*|\n\.(?:extern|global|const|shared) .*", "", ptx))
    bodies = dict(zip(parts[::2], parts[1::2], strict=True))
    words = {kernel}
    while waiting := words & bodies.keys():
        words.update(*(re.findall(r"[\w$]+", bodies.pop(name)) for name in waiting))
    return words


def _declared(ptx: str, kernel: str, space: str) -> int:
    """The total size of the arrays in one memory space that a kernel names."""
    named = _mentioned(ptx, kernel)
    pattern = rf"\.{space}\s+\.align\s+\d+\s+\.[a-z]+(\d+)\s+([\w$]+)(?:\[(\d+)\])?;"
    arrays = re.findall(pattern, ptx)
    return sum(int(bits) // 8 * int(count or 1) for bits, name, count in arrays if name in named)


def _entry(parameters: str, tuning: str) -> Entry:
    declared = re.findall(r"\.([usbf])(\d+)\b[^,\[]*(?:\[(\d+)\])?", parameters)
    bounds = re.search(r"\.maxntid\s+(\d+)", tuning)
    return Entry(
        tuple((kind, int(bits) // 8 * int(count or 1)) for kind, bits, count in declared),
        int(bounds[1]) if bounds else None,
    )
