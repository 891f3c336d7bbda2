"""What a run records about the card and its libraries, and the ceilings that the card reaches."""

import platform
import subprocess
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np

from warpbook.bench.baselines import cublas, cudnn, cusparse, torch_conv
from warpbook.bench.inputs import normal
from warpbook.bench.trial import MissingLibrary
from warpbook.runtime.timer import event_times

COPY_BYTES = 1 << 29
GEMM_SIDE = 8192
SAMPLES = 9

# nvidia-smi's names, and ours. They are only read: a run takes the card as it finds it.
SETTINGS = {
    "clocks.sm": "sm_clock_mhz",
    "clocks.max.sm": "max_sm_clock_mhz",
    "clocks.mem": "memory_clock_mhz",
    "power.limit": "power_limit_w",
}


def describe() -> dict[str, Any]:
    import cupy

    card = cupy.cuda.runtime.getDeviceProperties(cupy.cuda.Device().id)
    return {
        "gpu": card["name"].decode(),
        "capability": 10 * card["major"] + card["minor"],
        "sm_count": card["multiProcessorCount"],
        "memory_bytes": card["totalGlobalMem"],
        "l2_bytes": card["l2CacheSize"],
        "versions": versions(),
    }


def versions() -> dict[str, str]:
    """The libraries that take part in a time. One that is not installed is left out."""
    import cupy
    from cuda.bindings import nvrtc

    driver = cupy.cuda.runtime.driverGetVersion()
    _, major, minor = nvrtc.nvrtcVersion()
    found = {
        "python": platform.python_version(),
        "cuda_driver": f"{driver // 1000}.{driver % 1000 // 10}",
        "nvrtc": f"{major}.{minor}",
        "cupy": cupy.__version__,
    }
    vendors = {"torch": torch_conv, "cudnn": cudnn, "cublas": cublas, "cusparse": cusparse}
    for name, vendor in vendors.items():
        with suppress(MissingLibrary):
            found[name] = vendor.version()
    return found


def settings() -> dict[str, float | None]:
    """Clocks and power limit, each None where nvidia-smi is absent or does not know it."""
    import cupy

    query = [f"--query-gpu={','.join(SETTINGS)}", f"--id={cupy.cuda.Device().pci_bus_id}"]
    try:
        command = ["nvidia-smi", *query, "--format=csv,noheader,nounits"]
        answer = subprocess.check_output(command, encoding="utf-8", timeout=20)
    except (OSError, subprocess.SubprocessError):
        answer = ""
    return parse_settings(answer)


def parse_settings(answer: str) -> dict[str, float | None]:
    values: dict[str, float | None] = dict.fromkeys(SETTINGS.values())
    for name, text in zip(SETTINGS.values(), answer.split(","), strict=False):
        with suppress(ValueError):
            values[name] = float(text)
    return values


def ceilings() -> dict[str, float]:
    """The rates that a roofline needs: a large copy, and cuBLAS in float32 and on tensor cores."""
    import cupy

    block = normal(1024, 1024)
    source = cupy.tile(block.ravel(), COPY_BYTES // block.nbytes)
    target = cupy.empty_like(source)
    rates = {"copy_bytes_per_s": 2 * source.nbytes / _seconds(cupy.copyto, target, source)}
    for name, dtype in (("sgemm_flops_per_s", np.float32), ("tensor_flops_per_s", np.float16)):
        matrix = cupy.tile(block.astype(dtype), (GEMM_SIDE // 1024,) * 2)
        product = cupy.empty_like(matrix)
        rates[name] = 2 * GEMM_SIDE**3 / _seconds(cupy.dot, matrix, matrix, product)
    return {name: float(f"{rate:.4g}") for name, rate in rates.items()}


def _seconds(function: Callable[..., object], *args: Any) -> float:
    """The median time of a call that is so long that the host stays ahead without a graph."""
    return float(np.median(event_times(partial(function, *args), SAMPLES))) / 1e6


def memory_in_use() -> int:
    """By every process on the card, and including what the libraries' pools hold ready."""
    import cupy

    free, total = cupy.cuda.runtime.memGetInfo()
    return total - free


def release_memory() -> None:
    """Hand CuPy's idle memory back, so that a library with a pool of its own can have it."""
    import cupy

    cupy.get_default_memory_pool().free_all_blocks()


def still_works() -> bool:
    """After a bad access the driver fails every call of the process, and this finds that out."""
    import cupy

    try:
        cupy.cuda.runtime.deviceSynchronize()
    except cupy.cuda.runtime.CUDARuntimeError:
        return False
    return True
