"""`warpbook doctor`: what this machine has, and the command that mends what it lacks."""

import argparse
import importlib.metadata
import platform
import shlex
import subprocess
import sys
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from warpbook.errors import SetupError
from warpbook.ops.conv3x3 import conv3x3
from warpbook.runtime import backend, nvrtc, toolkit
from warpbook.runtime.cache import cache_folder
from warpbook.runtime.compiler import compile_source
from warpbook.runtime.devices import current_device
from warpbook.runtime.driver import Card, find_card, start_error
from warpbook.runtime.gpu import import_cupy

CUPY_PACKAGES = ("cupy", "cupy-cuda12x", "cupy-cuda13x")


class Finding(NamedTuple):
    subject: str
    text: str
    ok: bool = True
    mend: str = ""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """The command has none."""


def run(args: argparse.Namespace) -> int:
    healthy = True
    for finding in examine():
        print(f"{finding.subject:<9} {'' if finding.ok else 'PROBLEM: '}{finding.text}")
        if finding.mend:
            print(f"{'':<9} Mend it with: {finding.mend}")
        healthy &= finding.ok
    return 0 if healthy else 1


def examine() -> Iterator[Finding]:
    yield Finding("Python", f"{platform.python_version()} on {platform.system()}")
    card = find_card()
    major = _cuda_major(card)
    if card is None and (code := start_error()):
        text = (
            f"NVIDIA's driver does not start (CUDA error {code}), so kernels run on the simulator"
        )
        yield Finding("GPU", text, False, "a restart, or else a fresh install of the driver")
    elif card is None:
        yield Finding("GPU", "none: kernels run on the simulator, and times are a recorded run's")
    else:
        yield Finding("GPU", f"{card.name}, sm_{card.capability}")
        text = "supports CUDA up to {}.{}".format(*card.driver_cuda)
        recent = card.driver_cuda[0] >= 12
        yield Finding("Driver", text, recent, "" if recent else "NVIDIA's driver 525 or later")
    yield from _compiler(card, major)
    if card is not None:
        yield from _gpu_libraries(major)
    yield Finding("Cache", str(cache_folder()))
    yield _attempt("Kernels", _launch, "")


def _compiler(card: Card | None, major: int) -> Iterator[Finding]:
    try:
        compiler = backend.current()
    except (SetupError, ValueError) as error:
        absent = isinstance(error, SetupError) and sys.platform != "darwin"
        mend = _pip("install", f"cuda-bindings[all]=={major}.*") if absent else ""
        yield Finding("NVRTC", str(error), False, mend)
        return
    if compiler.NAME != nvrtc.NAME:
        yield Finding(compiler.NAME, f"{compiler.version()}, which compiles only for the simulator")
    if compiler.NAME == nvrtc.NAME or card is not None:
        mend = _pip("install", f"cuda-bindings[all]=={major}.*")
        yield _attempt("NVRTC", lambda: nvrtc.version_for(card), mend)
    if compiler.NAME == nvrtc.NAME:
        wheels = toolkit.wheels(int(nvrtc.version().partition(".")[0]))
        yield _attempt("Headers", _headers, _pip("install", *wheels))


def _headers() -> str:
    names = ("cuda_fp16.h", "cuda_bf16.h", "mma.h", "cooperative_groups.h")
    if not (folders := nvrtc.header_folders()):
        raise SetupError(f"CUDA's headers for NVRTC {nvrtc.version()} are not installed")
    compile_source("\n".join(f"#include <{name}>" for name in names))
    return f"<mma.h>, <cooperative_groups.h> and the 16-bit floats compile, from {folders[0]}"


def _gpu_libraries(major: int) -> Iterator[Finding]:
    from warpbook.bench.baselines import cublas, cudnn, cusparse

    def nvidia(library: str) -> str:  # from CUDA 13 on, the names carry no suffix
        return f"nvidia-{library}-cu12" if major == 12 else f"nvidia-{library}=={major}.*"

    mend = _pip("install", f"cupy-cuda{major}x", nvidia("cuda-runtime"))
    if installed := [name for name in CUPY_PACKAGES if _version(name)]:
        mend = f"{_pip('uninstall', '-y', *installed)} && {mend}"
    yield _attempt("CuPy", lambda: import_cupy().__version__, mend)
    yield _attempt("cuBLAS", cublas.version, _pip("install", nvidia("cublas")))
    yield _attempt("cuSPARSE", cusparse.version, _pip("install", nvidia("cusparse")))
    yield _attempt("cuDNN", cudnn.version, _pip("install", f"nvidia-cudnn-cu{major}==9.*"))
    yield Finding("PyTorch", _version("torch") or "not installed: it is an optional baseline")


def _launch() -> str:
    y = conv3x3(np.ones((1, 1, 3, 3)), np.ones((1, 1, 3, 3)), "direct")
    if y[0, 0].tolist() != [[4, 6, 4], [6, 9, 6], [4, 6, 4]]:
        raise RuntimeError(f"a test kernel gave the wrong answer, {y.ravel()}")
    return f"a test kernel compiled and ran on the {current_device().name}"


def _attempt(subject: str, probe: Callable[[], str], mend: str) -> Finding:
    try:
        return Finding(subject, probe())
    except Exception as error:  # whatever went wrong is the finding
        return Finding(subject, " ".join(str(error).split()), False, mend)


def _cuda_major(card: Card | None) -> int:
    """That of the installed bindings, unless the driver or the card is too old for it."""
    installed = int((_version("cuda-bindings") or "12").partition(".")[0])
    if card and card.capability < 75:  # CUDA 13 dropped these
        return 12
    return max(12, min(installed, card.driver_cuda[0])) if card else installed


def _version(package: str) -> str | None:
    try:
        return importlib.metadata.version(package)
    except importlib.metadata.PackageNotFoundError:
        return None


def _pip(*arguments: str) -> str:
    command = [sys.executable, "-m", "pip", *arguments]
    return subprocess.list2cmdline(command) if sys.platform == "win32" else shlex.join(command)
