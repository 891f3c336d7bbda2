"""What the ctypes bindings of NVIDIA's libraries share: finding one, and reading its statuses."""

import ctypes
import functools
from collections.abc import Callable
from typing import Any, TypeVar

from warpbook.bench.trial import LibraryFault, MissingLibrary, Unsupported
from warpbook.runtime.gpu import import_cupy

T = TypeVar("T")


def load(title: str, install: str, status_name: str) -> Any:
    """The library known as `title`. `status_name` is its function that names a status code."""
    from cuda import pathfinder

    try:
        library = ctypes.CDLL(pathfinder.load_nvidia_dynamic_lib(title.lower()).abs_path)
    except pathfinder.DynamicLibNotFoundError:
        raise MissingLibrary(f"{title} was not found: {install}") from None
    except (OSError, RuntimeError) as error:  # it is there, but a library that it needs is not
        raise MissingLibrary(f"{title} did not load ({error}): {install}") from None
    getattr(library, status_name).restype = ctypes.c_char_p
    return library


def once_per_gpu(create: Callable[[], T]) -> Callable[[], T]:
    """A library's handle serves only the GPU that was current when it was made."""
    on_gpu = functools.cache(lambda index: create())
    return lambda: on_gpu(import_cupy().cuda.runtime.getDevice())


def failure(function: str, status_name: bytes, install: str) -> Exception:
    """The error for a failed call. It goes by the status's name, as cuDNN 9 renumbered them all."""
    name = status_name.decode()
    if "SUBLIBRARY" in name or "PREREQUISITE" in name:
        return MissingLibrary(f"{name}: a part of the library is missing: {install}")
    if "NOT_SUPPORTED" in name or "ARCH_MISMATCH" in name:
        return Unsupported(name)
    return (MemoryError if "ALLOC" in name else LibraryFault)(f"{function}: {name}")
