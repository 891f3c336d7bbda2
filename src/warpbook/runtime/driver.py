"""Ask the NVIDIA driver whether there is a GPU.

This uses the standard library only: it must answer when CuPy is broken, and the scripts run it
before anything is installed.
"""

import ctypes
import functools
import sys
from typing import NamedTuple

_COMPUTE_CAPABILITY_MAJOR = 75  # values of CUdevice_attribute
_COMPUTE_CAPABILITY_MINOR = 76
_NO_FAULT = (0, 34, 100)  # values of CUresult: success, only a stub library, and no card


class Card(NamedTuple):
    name: str
    capability: int  # 75 for sm_75
    driver_cuda: tuple[int, int]  # the newest CUDA version that the driver supports


@functools.cache
def library() -> ctypes.CDLL:
    return ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")


@functools.cache
def find_card(index: int = 0) -> Card | None:
    """One of the visible GPUs, or None where there is no driver or no such card."""
    try:
        driver = library()
    except OSError:
        return None
    handle, major, minor, version = (ctypes.c_int() for _ in range(4))
    if driver.cuInit(0) != 0 or driver.cuDeviceGet(ctypes.byref(handle), index) != 0:
        return None
    name = ctypes.create_string_buffer(256)
    driver.cuDeviceGetName(name, len(name), handle)
    driver.cuDeviceGetAttribute(ctypes.byref(major), _COMPUTE_CAPABILITY_MAJOR, handle)
    driver.cuDeviceGetAttribute(ctypes.byref(minor), _COMPUTE_CAPABILITY_MINOR, handle)
    driver.cuDriverGetVersion(ctypes.byref(version))
    return Card(
        name.value.decode("utf-8", "replace"),
        10 * major.value + minor.value,
        (version.value // 1000, version.value % 1000 // 10),
    )


def start_error() -> int | None:
    """CUDA's error code if a driver is installed but does not start, which hides any card."""
    try:
        status = library().cuInit(0)
    except OSError:
        return None
    return None if status in _NO_FAULT else status
