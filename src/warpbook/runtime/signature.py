"""A kernel's parameters and a variable's type, as the C++ compiler sees them."""

import functools
import math
import re
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from warpbook.runtime.compiler import Compiled, compile_unit
from warpbook.runtime.sources import Sources

# These come after the user's text, which may or may not have included their headers.
_SMALL_FLOATS = """
namespace warpbook_signature {
#ifdef __CUDA_FP16_H__
WARPBOOK_ELEMENT(__half, 'f', __half)
WARPBOOK_ELEMENT(__half2, 'f', __half)
#endif
#ifdef __CUDA_BF16_H__
WARPBOOK_ELEMENT(__nv_bfloat16, 'E', __nv_bfloat16)
WARPBOOK_ELEMENT(__nv_bfloat162, 'E', __nv_bfloat16)
#endif
}
"""


class Parameter(NamedTuple):
    label: str  # for messages: its position and, where the source shows it, its name
    dtype: np.dtype[Any] | None  # of the value or of what it points to; None for void or a struct
    pointer: bool
    writes: bool


class Layout(NamedTuple):
    dtype: np.dtype[Any]  # raw bytes for a struct
    shape: tuple[int, ...]
    refusal: str  # why it cannot be set, if so


def describe(unit: Sources, name: str, arch: str) -> tuple[str, list[Parameter]]:
    """The PTX symbol and the parameters of the kernel that C++ knows as `name`."""
    compiled, table = _probe(unit, f"decltype(warpbook_signature::table_of(&{name}))", arch, name)
    rows = table.reshape(-1, 3)[:-1].tolist()
    widths = compiled.entries.get(compiled.symbols[name])
    parameters = []
    for index, label in enumerate(_labels(unit, name, len(rows))):
        passing, kind, size = rows[index]
        # A __half is a struct that holds one number. A float4 or a __half2 holds more.
        is_struct = chr(passing) == "s" and not (widths and widths.parameters[index][1] == size)
        dtype = None if is_struct else _dtype(chr(kind), size)
        parameters.append(Parameter(label, dtype, chr(passing) in "rw", chr(passing) == "w"))
    return compiled.symbols[name], parameters


def layout(unit: Sources, name: str, arch: str, nbytes: int) -> Layout:
    """That of a variable. A vector type, such as float4, adds an axis."""
    table = _probe(unit, f"warpbook_signature::Layout<decltype({name})>", arch)[1]
    passing, kind, size, is_const, *shape = table.view(np.int64)[:-1].tolist()
    element = nbytes // math.prod(shape)
    if chr(passing) in "rw":
        reason = "it is a pointer. Pass the array to the kernel as an argument."
        return Layout(np.dtype(np.uint64), tuple(shape), reason)
    dtype = _dtype(chr(kind), size)
    dtype = np.dtype(f"V{element}") if dtype is None else dtype
    if element > dtype.itemsize:
        shape.append(element // dtype.itemsize)
    return Layout(dtype, tuple(shape), "it is const" if is_const else "")


def _probe(unit: Sources, table: str, arch: str, *kernels: str) -> tuple[Compiled, Any]:
    """Compile the unit with a variable of the type `table`, and read that variable's bytes."""
    # The probe goes before all of the user's macros, so that `#define N 1024` cannot change it.
    probed = unit.wrapped(
        _probe_text(), f"{_SMALL_FLOATS}__device__ {table} warpbook_table = {{}};"
    )
    compiled = compile_unit(probed, arch.replace("sm_", "compute_"), expressions=kernels)
    numbers = re.findall(r"\d+", compiled.variables["warpbook_table"].values)
    return compiled, np.array(numbers, dtype=np.uint8)


@functools.cache
def _probe_text() -> str:
    return Path(__file__).with_suffix(".cuh").read_text(encoding="utf-8")


def _dtype(kind: str, size: int) -> np.dtype[Any] | None:
    if kind == "E":
        import ml_dtypes

        return np.dtype(ml_dtypes.bfloat16)
    return None if kind == "V" else np.dtype(f"{kind}{size}")


def _labels(unit: Sources, name: str, count: int) -> list[str]:
    """The compiler keeps no parameter names, so they are read from the source where it is plain."""
    bare_name = name.partition("<")[0].rpartition("::")[2].strip()
    code = re.sub(r"//[^\n]*|/\*.*?\*/", " ", "\n".join(unit.written.values()), flags=re.DOTALL)
    definition = rf"__global__[^;{{}}]*?\b{re.escape(bare_name)}\s*\(([^;{{}}]*)\)\s*\{{"
    for declared in re.findall(definition, code):
        declared = re.sub(r"<[^<>]*>|\[[^\]]*\]|=[^,]*|[()]", " ", declared)
        names = re.findall(r"(\w+)\s*(?:,|$)", declared.strip())
        if len(names) == count:
            return [f"argument {index} `{each}`" for index, each in enumerate(names, 1)]
    return [f"argument {index}" for index in range(1, count + 1)]
