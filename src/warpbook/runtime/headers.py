"""Which of the headers that a program asks for can serve device code, and what stands in."""

import functools
import re
from collections.abc import Set
from pathlib import Path

from warpbook.runtime import backend

_C = """assert complex ctype errno fenv float inttypes limits locale math signal stdarg stdbool
stddef stdint stdio stdlib string time wchar"""
_CPP = """algorithm any array atomic bit bitset chrono complex concepts condition_variable deque
exception filesystem format fstream functional future initializer_list iomanip ios iostream
istream iterator limits list map memory mutex new numbers numeric optional ostream queue random
ranges ratio regex set span sstream stack stdexcept string string_view thread tuple type_traits
typeinfo unordered_map unordered_set utility valarray variant vector"""
_OTHER = """bits/stdc++.h malloc.h memory.h sys/time.h sys/types.h unistd.h windows.h
builtin_types.h cuda.h cuda_profiler_api.h cuda_runtime.h cuda_runtime_api.h device_functions.h
device_launch_parameters.h vector_functions.h vector_types.h"""

# What device code can use of these is built into the compiler, or is in the prelude.
STANDARD = {*_CPP.split(), *_OTHER.split()}
STANDARD |= {header for name in _C.split() for header in (f"{name}.h", f"c{name}")}
_FOR_DEVICES = re.compile(
    r"(cooperative_groups|cuda_(fp\d+|bf16|pipeline|awbarrier)|mma\.h|cuComplex|math_constants"
    r"|curand_kernel|cuda/|nv/|cub/(block|warp|thread)/).*"
)
_LIBRARIES = re.compile(
    r"(cublas|cudnn|cusparse|cusolver|cufft|curand\.h|nccl|thrust/|torch/|ATen/|c10/).*"
)
# The headers that each of those libraries brings along, and the words that call for them.
_WITH_LIBRARIES = {
    "cuda_fp16.h": re.compile(r"_*half|__float2half"),
    "cuda_bf16.h": re.compile(r".*bfloat16"),
    "cuComplex.h": re.compile(r"(make_)?cu\w*Complex"),
}
_CUB = {
    f"{level.title()}{job.title().replace('_', '')}": f"cub/{level}/{level}_{job}.cuh"
    for level in ("block", "warp")
    for job in ("reduce", "scan", "load", "store", "exchange", "merge_sort")
} | {"BlockRadixSort": "cub/block/block_radix_sort.cuh"}

_CUDA_STD = {
    "array": "array",
    "bit": "bit_cast popcount",
    "complex": "complex",
    "functional": "plus minus multiplies less greater",
    "tuple": "tuple make_tuple tie get",
    "type_traits": "true_type false_type bool_constant",
    "utility": "pair make_pair swap declval index_sequence make_index_sequence integer_sequence",
}


def installed(name: str) -> bool:
    return any((folder / name).is_file() for folder in backend.current().header_folders())


def is_cudas(file: Path) -> bool:
    return any(map(file.is_relative_to, backend.current().header_folders()))


def is_for_devices(name: str) -> bool:
    """Whether this is one of CUDA's headers for device code, installed or not."""
    return bool(_FOR_DEVICES.fullmatch(name))


def is_library(name: str) -> bool:
    """Whether this is a header of PyTorch or of one of NVIDIA's libraries for the host."""
    return bool(_LIBRARIES.fullmatch(name))


def is_systems(name: str) -> bool:
    """Whether this is a standard header or one of CUDA's, and by that name alone."""
    is_plain = bool(re.fullmatch(r"[\w+-]+(/[\w+-]+)*(\.\w+)?", name))
    return is_plain and (name in STANDARD or is_for_devices(name) or installed(name))


def how_to_install(name: str) -> str:
    if backend.current().NAME != "NVRTC":
        return "It is one of CUDA's that need NVRTC, which runs on Linux, Windows and Colab."
    if name.startswith("curand"):
        return "Make the random numbers with NumPy, and pass them in an array."
    return "`warpbook doctor` gives the command that installs CUDA's headers."


def would_hide(name: str) -> bool:
    """Whether a file of this name would be taken for one that CUDA's headers include."""
    return name.endswith(".h") and installed(f"cooperative_groups/details/{name}")


@functools.cache
def prelude() -> str:
    return Path(__file__).with_name("prelude.cuh").read_text(encoding="utf-8")


def stand_ins(passed_over: Set[str], words: Set[str]) -> str:
    """The text that goes before a program whose device code has these words.

    CUDA's headers take up to a second each, so only those that the words call for are included.
    """
    wanted = []
    if any(map(is_library, passed_over)):
        wanted += [name for name, used in _WITH_LIBRARIES.items() if any(map(used.match, words))]
    if "cub/cub.cuh" in passed_over:
        wanted += [header for name, header in _CUB.items() if name in words]
    if any(re.match("CU(tensorMap|texObject|surfObject|deviceptr)", word) for word in words):
        wanted.append("cuda.h")
    if words & {"cudaError_t", "cudaStream_t"}:
        wanted.append("driver_types.h")
    borrowed = {word[5:]: header for word in sorted(words) if (header := _in_cuda_std(word))}
    lines = [f"#include <{name}>" for name in (*wanted, *borrowed.values()) if installed(name)]
    lines += [f"namespace std {{ using ::cuda::std::{name}; }}" for name in borrowed]
    if passed_over & {"cufft.h", "cufftXt.h"}:
        lines.append("typedef float2 cufftComplex; typedef double2 cufftDoubleComplex;")
        lines.append("typedef float cufftReal; typedef double cufftDoubleReal;")
    return "\n".join(['#include "warpbook_prelude.cuh"', *lines])


def stand_in_files() -> dict[str, str]:
    """The prelude, and the two standard headers that <cuda.h> includes."""
    return {"warpbook_prelude.cuh": prelude(), "stdint.h": "", "stdlib.h": ""}


def _in_cuda_std(word: str) -> str | None:
    """The header of CUDA's own standard library that has `std::NAME`, where the prelude has not."""
    space, _, name = word.partition("::")
    if space != "std" or not name or name in ("enable_if", "enable_if_t", "is_same_v"):
        return None
    if installed(f"cuda/std/__type_traits/{re.sub('_[tv]$', '', name)}.h"):
        return "cuda/std/type_traits"
    found = [f"cuda/std/{header}" for header, names in _CUDA_STD.items() if name in names.split()]
    return next(filter(installed, found), None)
