"""One call of NVRTC, NVIDIA's run-time compiler. It needs no GPU and no driver."""

import functools
import os
import sys
from pathlib import Path
from typing import Any

from warpbook.errors import SetupError
from warpbook.runtime import cache, toolkit
from warpbook.runtime.backend import Job, Output
from warpbook.runtime.driver import Card

NAME = "NVRTC"

_OPTIONS = (
    "--std=c++17",
    "--generate-line-info",
    "--device-as-default-execution-space",
    "--ptxas-options=-v",
)


@functools.cache
def _library() -> Any:
    if sys.platform == "darwin":
        raise SetupError("NVIDIA has no compiler for macOS.")
    try:
        from cuda.bindings import nvrtc

        nvrtc.nvrtcVersion()
    except Exception as error:  # the loader's errors differ from version to version
        raise SetupError(
            f"NVRTC, the CUDA compiler, did not load ({error}). "
            'Mend it with: python -m pip install "cuda-bindings[all]"'
        ) from error
    return nvrtc


@functools.cache
def version() -> str:
    _, major, minor = _library().nvrtcVersion()
    return f"{major}.{minor}"


def version_for(card: Card | None) -> str:
    """The version, or a SetupError if the code that it makes could not run on this card."""
    found = version()
    if card is None:
        return found
    if int(found.partition(".")[0]) > (driver := card.driver_cuda[0]):
        raise SetupError(
            f"The compiler is NVRTC {found}, whose code a driver for CUDA {driver} cannot load. "
            "`warpbook doctor` gives the command that mends it."
        )
    if card.capability not in _value(_library().nvrtcGetSupportedArchs()):
        raise SetupError(
            f"NVRTC {found} cannot compile for this card, which is sm_{card.capability}. To work "
            "without the GPU, set WARPBOOK_DEVICE=simulator."
        )
    return found


def header_folders() -> tuple[Path, ...]:
    """Recent versions carry CUDA's headers in the library. For the others, they are in wheels."""
    folder = (
        _unpack_headers(cache.cache_folder() / f"headers-{version()}")
        if _carries_headers()
        else None
    )
    if folder:
        return folder, folder / "cccl"
    return toolkit.header_folders(int(version().partition(".")[0]))


def _carries_headers() -> bool:
    return hasattr(_library(), "nvrtcInstallBundledHeaders")


@functools.cache
def _unpack_headers(folder: Path) -> Path | None:
    try:
        status, _ = _library().nvrtcInstallBundledHeaders(os.fsencode(folder), 0)
    except RuntimeError:  # the bindings are newer than the library
        return None
    return folder if int(status) == 0 else None


def run(job: Job) -> Output:
    nvrtc = _library()
    main, files, expressions = job.main, job.files, job.expressions
    options = [f"--gpu-architecture={job.arch}", *_OPTIONS, *(f"-D{each}" for each in job.macros)]
    # CUDA's headers include their neighbours, which --no-source-include would forbid.
    options += [f"--include-path={folder}" for folder in job.folders] or ["--no-source-include"]
    if nvrtc.nvrtcVersion()[1:] >= (12, 9):
        options = [*options, "--no-cache"]  # a hit in NVRTC's own cache brings no register report
    headers = {name.encode(): text.encode() for name, text in files.items() if name != main}
    program = _value(
        nvrtc.nvrtcCreateProgram(
            files[main].encode(), main.encode(), len(headers), [*headers.values()], [*headers]
        )
    )

    def read(what: str) -> bytes:
        buffer = bytes(_value(getattr(nvrtc, f"nvrtcGet{what}Size")(program)))
        if buffer:
            _value(getattr(nvrtc, f"nvrtcGet{what}")(program, buffer))
        return buffer

    def read_text(what: str) -> str:
        return read(what).rstrip(b"\0").decode("utf-8", "replace")

    try:
        for expression in expressions:
            _value(nvrtc.nvrtcAddNameExpression(program, expression.encode()))
        (status,) = nvrtc.nvrtcCompileProgram(program, len(options), [o.encode() for o in options])
        log = read_text("ProgramLog")
        if status != nvrtc.nvrtcResult.NVRTC_SUCCESS:
            return Output(False, log or status.name, read_text("PTX"), b"", {})
        symbols = {
            expression: _value(nvrtc.nvrtcGetLoweredName(program, expression.encode())).decode()
            for expression in expressions
        }
        return Output(True, log, read_text("PTX"), read("CUBIN"), symbols)
    finally:
        nvrtc.nvrtcDestroyProgram(program)


def _value(answer: tuple[Any, ...]) -> Any:
    status, *values = answer
    if int(status) != 0:
        raise SetupError(f"NVRTC failed with {status.name}")
    return values[0] if values else None
