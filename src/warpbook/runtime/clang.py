"""clang, from the ziglang wheel: the compiler where there is no NVRTC, as on macOS.

It stops at PTX, which is all that the simulator needs. The files of clang_include/ stand in for
NVIDIA's headers.
"""

import functools
import hashlib
import importlib.metadata
import json
import re
import subprocess
import sys
import tempfile
from pathlib import Path

from warpbook.errors import SetupError
from warpbook.runtime.backend import Job, Output
from warpbook.runtime.clang_refusals import refusals
from warpbook.runtime.clang_rewrites import chain_lines, trust_casts

NAME = "clang"

_INCLUDE = Path(__file__).with_name("clang_include")
_TO_IR = (
    *("-x", "cuda", "-std=c++17", "--cuda-device-only", "--cuda-feature=+ptx88"),
    "--target=x86_64-linux-gnu",  # the same sizes of types, and so the same PTX, on every system
    *("-nostdinc", "-nocudainc", "-include", str(_INCLUDE / "prelude.h")),
    *("-emit-llvm", "-Xclang", "-disable-llvm-passes", "-Xclang", "-new-struct-path-tbaa"),
    *("-gline-directives-only", "-fdebug-compilation-dir=."),
    *("-fdiagnostics-format=msvc", "-fno-show-column"),  # file(line): error, as NVRTC writes it
    *("-ferror-limit=0", "-fshow-overloads=best"),
    *("-Wno-c++11-narrowing", "-Wuninitialized"),  # object where NVRTC does
)
_TO_PTX = (
    *("-x", "ir", "--target=nvptx64-nvidia-cuda", "--cuda-feature=+ptx88"),
    *("-ffp-contract=fast", "-Wno-pass-failed"),
    # As boldly as NVRTC. With less, an array of registers falls into local memory.
    *("-mllvm", "-inline-threshold=100000", "-mllvm", "-pragma-unroll-threshold=1000000"),
    # An instruction that is moved or merged would lose its line, and be counted on another.
    *("-mllvm", "-instcombine-code-sinking=false", "-mllvm", "-disable-machine-sink"),
    *("-mllvm", "-pick-merged-source-locations"),
)
_ADDRESS = re.compile(r"^.* warpbook_expression_(\d+) = (?:generic\()?([\w$]+)\)?;\n", re.MULTILINE)


@functools.cache
def version() -> str:
    """It covers our own prelude and options too, since the cache goes by it."""
    try:
        wheel = importlib.metadata.version("ziglang")
    except importlib.metadata.PackageNotFoundError:
        raise SetupError(
            "clang, which compiles for the simulator where there is no NVRTC, is not installed. "
            "Mend it with: python -m pip install ziglang"
        ) from None
    ours = sorted([*_INCLUDE.glob("*.h"), *_INCLUDE.parent.glob("clang*.py")])
    digest = hashlib.sha256(b"".join(path.read_bytes() for path in ours)).hexdigest()
    return f"of ziglang {wheel}, set-up {digest[:8]}"


def header_folders() -> tuple[Path, ...]:
    return (_INCLUDE,)


def run(job: Job) -> Output:
    arch = job.arch.replace("compute_", "sm_")
    headers = [f"-isystem{folder}" for folder in job.folders]
    with tempfile.TemporaryDirectory() as folder:
        unit = _write_files(job, Path(folder))
        done = _clang(folder, *_TO_IR, f"--cuda-gpu-arch={arch}", *headers, unit)
        log = done.stderr
        if done.returncode == 0:
            done = _clang(folder, *_TO_PTX, f"-march={arch}", "-", text=trust_casts(done.stdout))
            log += done.stderr
    if done.returncode:
        return Output(False, _tidy(log), "", b"", {})
    symbols = {job.expressions[int(n)]: symbol for n, symbol in _ADDRESS.findall(done.stdout)}
    ptx = chain_lines(_ADDRESS.sub("", done.stdout))
    if refused := refusals(ptx, arch):
        return Output(False, "\n".join(refused), ptx, b"", {})
    return Output(True, _tidy(log), ptx, b"", symbols)


def _clang(folder: str, *options: str, text: str = "") -> subprocess.CompletedProcess[str]:
    no_toolkit = ["-nogpulib", "--cuda-path=."]
    return subprocess.run(
        [sys.executable, "-m", "ziglang", "clang", "-O3", "-S", "-o", "-", *no_toolkit, *options],
        input=text,
        cwd=folder,
        capture_output=True,
        encoding="utf-8",
        errors="replace",
    )


def _write_files(job: Job, folder: Path) -> str:
    """Save the job's files, and return the one to compile.

    They go by numbers, which every file system takes, and #line gives each its name back.
    """
    saved = {name: f"{number}.cu" for number, name in enumerate(job.files)}

    def renumber(include: re.Match[str]) -> str:
        return f'{include[1]}"{saved.get(include[2], include[2])}"'

    def named(name: str) -> str:
        return f"#line 1 {json.dumps(name, ensure_ascii=False)}\n"

    for name, text in job.files.items():
        text = re.sub(r'(#[ \t]*include[ \t]*)"([^"\n]+)"', renumber, text)
        (folder / saved[name]).write_bytes((named(name) + text).encode())
    # The macros come after the prelude, so that one such as T cannot change it.
    lines = [f"#define {macro.replace('=', ' ', 1)}" for macro in job.macros]
    lines += [f'#include "{saved[job.main]}"', "#pragma clang force_cuda_host_device end"]
    # Taking an address makes a template's kernel, and the PTX then shows its mangled name.
    for number, expression in enumerate(job.expressions):
        address = f"&{expression.removeprefix('&')}"
        lines += [f"{named('name')}__device__ auto* warpbook_expression_{number} = {address};"]
    (folder / "unit.cu").write_bytes("\n".join(lines).encode())
    return "unit.cu"


def _tidy(log: str) -> str:
    """Without what speaks of our own files."""
    log = log.replace(str(_INCLUDE), "<prelude>").replace("): fatal error:", "): error:")
    log = re.sub(r"^<prelude>.*: note: .*\n( .*\n)*", "", log, flags=re.MULTILINE)
    return re.sub(r"In file included from .*\n|\d+ (error|warning).* generated when .*\n?", "", log)
