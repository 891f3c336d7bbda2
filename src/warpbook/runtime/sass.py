"""SASS, the GPU's machine code, read from a cubin by NVIDIA's nvdisasm. It needs no GPU."""

import functools
import re
import shutil
import subprocess
import tempfile
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from warpbook.errors import SetupError
from warpbook.runtime import stored_sass
from warpbook.runtime.compiler import Compiled
from warpbook.simulator import Location

NO_SASS = (
    "Only NVIDIA's compiler makes SASS, and none is stored for this source. It runs on Linux, "
    "Windows and Colab."
)
_SECTION = re.compile(r"^\s*\.section\s+(?:\.text\.)?([^,\s]+)", re.MULTILINE)
_LOCATION = re.compile(r'\s*//## File "(.*?)", line (\d+)')
_QUOTED = re.compile(r'"(.*?)"(?=, line| line)')
_INSTRUCTION = re.compile(r"\s*/\*[0-9a-f]+\*/\s+(.*?)\s*;")
_LABEL = re.compile(r"(\.L\w+):")


class Statement(NamedTuple):
    """An instruction, or a label if its text ends with a colon."""

    text: str
    locations: tuple[Location, ...]  # its own line, then each line that it was inlined at

    @property
    def opcode(self) -> str:
        """Such as "LDS.128", without the guard."""
        return next(word for word in self.text.split() if not word.startswith("@"))


def find_nvdisasm() -> str:
    from cuda.pathfinder import find_nvidia_binary_utility

    if path := find_nvidia_binary_utility("nvdisasm") or shutil.which("nvdisasm"):
        return path
    raise SetupError("Showing SASS needs nvdisasm: python -m pip install nvidia-cuda-nvdisasm")


def disassemble(compiled: Compiled, kernel: str) -> list[Statement]:
    """One kernel's statements in order, without the padding at its end.

    Where the compiler stops at PTX they are stored ones, and what shows them adds `stored_note`.
    """
    if kernel not in compiled.entries:
        names = ", ".join(compiled.entries)
        raise KeyError(f"{compiled.name} has no kernel {kernel!r}. Its kernels: {names}")
    if compiled.cubin:
        section = _section(compiled, kernel)
        stored_sass.record(compiled, kernel, section)
    elif stored := stored_sass.find(compiled, kernel):
        section = stored.code
    else:
        raise SetupError(NO_SASS)
    statements: list[Statement] = []
    chain: tuple[Location, ...] = ()
    announced: list[Location] = []
    for line in section.splitlines():
        if match := _LOCATION.match(line):
            announced.append(Location(match[1], int(match[2])))
        elif match := _INSTRUCTION.match(line):
            chain, announced = tuple(announced) or chain, []
            statements.append(Statement(" ".join(match[1].split()), chain))
        elif match := _LABEL.match(line):
            statements.append(Statement(match[0], ()))
    while statements[-1].text == "NOP" or statements[-1].text.endswith(":"):
        statements.pop()
    return statements


def stored_note(compiled: Compiled) -> str:
    """What a figure or a table must say if its SASS is a stored one."""
    return "" if compiled.cubin else "Stored SASS, which NVRTC made from this same source."


def _section(compiled: Compiled, kernel: str) -> str:
    _, *parts = _SECTION.split(_nvdisasm(compiled.cubin))
    section = dict(zip(parts[::2], parts[1::2], strict=True))[kernel]
    return _QUOTED.sub(lambda path: f'"{_own_name(path[1], compiled.sources)}"', section)


def _own_name(path: str, names: Iterable[str]) -> str:
    """The cubin has the compiler's working folder before each name. No listing should show it."""
    path = "/" + re.sub(r"\\+", "/", path)
    ours = [name for name in names if path.endswith(f"/{name}")]
    return max(ours, key=len, default=path.rpartition("/")[2])


@functools.lru_cache(maxsize=16)
def _nvdisasm(cubin: bytes) -> str:
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "kernel.cubin").write_bytes(cubin)
        command = [find_nvdisasm(), "--print-code", "--print-line-info-inline", "kernel.cubin"]
        done = subprocess.run(
            command, cwd=folder, capture_output=True, encoding="utf-8", errors="replace"
        )
    if done.returncode:
        raise SetupError(
            f"nvdisasm cannot read this kernel ({done.stderr.strip()}). It may be older than the "
            "compiler: python -m pip install --upgrade nvidia-cuda-nvdisasm"
        )
    return done.stdout
