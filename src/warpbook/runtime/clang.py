"""One call of clang, from the ziglang wheel: the compiler where there is no NVRTC, as on macOS.

It stops at PTX, which is all that the simulator needs. The files of clang_include/ stand in for
NVIDIA's headers.
"""

import functools
import hashlib
import importlib.metadata
import itertools
import json
import re
import subprocess
import sys
import tempfile
from pathlib import Path

from warpbook.errors import SetupError
from warpbook.runtime.backend import Job, Output

NAME = "clang"

_INCLUDE = Path(__file__).with_name("clang_include")
_OPTIONS = (
    *("-x", "cuda", "-std=c++17", "--cuda-device-only", "--cuda-feature=+ptx88", "-S", "-o", "-"),
    "--target=x86_64-linux-gnu",  # the same sizes of types, and so the same PTX, on every system
    *("-nostdinc", "-nocudainc", "-nocudalib", "--cuda-path=."),  # nothing from a toolkit
    *("-O3", "-fno-strict-aliasing"),  # kernels read floats as float4, and NVRTC lets them
    # As boldly as NVRTC. With less, an array of registers falls into local memory.
    *("-mllvm", "-inline-threshold=100000", "-mllvm", "-pragma-unroll-threshold=1000000"),
    *("-gline-directives-only", "-fdebug-compilation-dir=."),
    *("-fdiagnostics-format=msvc", "-fno-show-column"),  # file(line): error, as NVRTC writes it
    *("-ferror-limit=0", "-fshow-overloads=best"),
    *("-Wno-c++11-narrowing", "-Wno-pass-failed", "-Wuninitialized"),  # object where NVRTC does
)
_ADDRESS = re.compile(r"^.* warpbook_expression_(\d+) = (?:generic\()?([\w$]+)\)?;\n", re.MULTILINE)
_LOC = re.compile(r"^[ \t]*\.loc\s[^/\n]*// (.*)", re.MULTILINE)
_PLACE = re.compile(r"(.*?):(\d+)(?::(\d+))?(?: \])*")


@functools.cache
def version() -> str:
    """It names the prelude too, so that the cache holds nothing that another prelude compiled."""
    try:
        wheel = importlib.metadata.version("ziglang")
    except importlib.metadata.PackageNotFoundError:
        raise SetupError(
            "clang, which compiles for the simulator where there is no NVRTC, is not installed. "
            "Mend it with: python -m pip install ziglang"
        ) from None
    prelude = b"".join(path.read_bytes() for path in sorted(_INCLUDE.glob("*.h")))
    return f"of ziglang {wheel}, prelude {hashlib.sha256(prelude).hexdigest()[:8]}"


def header_folders() -> tuple[Path, ...]:
    return (_INCLUDE,)


def run(job: Job) -> Output:
    command = [sys.executable, "-m", "ziglang", "clang", *_OPTIONS]
    command += [f"--cuda-gpu-arch={job.arch.replace('compute_', 'sm_')}"]
    command += [f"-isystem{folder}" for folder in job.folders]
    with tempfile.TemporaryDirectory() as folder:
        done = subprocess.run(
            [*command, "-include", str(_INCLUDE / "prelude.h"), _write_files(job, Path(folder))],
            cwd=folder,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
        )
    log = _tidy(done.stderr)
    if done.returncode:
        return Output(False, log, "", b"", {})
    symbols = {job.expressions[int(n)]: symbol for n, symbol in _ADDRESS.findall(done.stdout)}
    return Output(True, log, _chain_lines(_ADDRESS.sub("", done.stdout)), b"", symbols)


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
    """Without what speaks of our own files, and with the reason why a header is absent."""
    log = log.replace(str(_INCLUDE), "<prelude>")
    log = re.sub(r"^<prelude>.*: note: .*\n( .*\n)*", "", log, flags=re.MULTILINE)
    log = re.sub(r"In file included from .*\n|\d+ (error|warning).* generated when .*\n?", "", log)
    return re.sub(
        r"fatal error: ('.*' file not found)",
        r"error: \1. Of CUDA's own headers, clang has only cuda_fp16.h and cuda_bf16.h here. "
        "The others need NVRTC, on Linux, Windows or Colab.",
        log,
    )


def _chain_lines(ptx: str) -> str:
    """Write each .loc as NVRTC does: the outermost call first, then each line `inlined_at` it.

    clang gives that chain only in a comment, as `sum.cuh:4:7 @[ main.cu:9:3 ]`.
    """
    files: dict[str, int] = {}

    def place(text: str) -> str:
        found = _PLACE.fullmatch(text)
        assert found is not None, text
        return f"{files.setdefault(found[1], len(files) + 1)} {found[2]} {found[3] or 0}"

    def chain(loc: re.Match[str]) -> str:
        places = [place(each) for each in reversed(loc[1].split(" @[ "))]
        inlined = (f"{inner}, inlined_at {outer}" for outer, inner in itertools.pairwise(places))
        return "\n".join(f"\t.loc\t{each}" for each in (places[0], *inlined))

    ptx = re.sub(r"^\s*\.file\s.*\n", "", _LOC.sub(chain, ptx), flags=re.MULTILINE)
    return ptx + "".join(f'\t.file\t{number} "{name}"\n' for name, number in files.items())
