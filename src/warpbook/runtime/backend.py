"""What the runtime asks of a CUDA compiler, and which one it uses."""

import importlib
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple, Protocol

from warpbook.errors import SetupError


class Job(NamedTuple):
    """One compile, as C++17 with line information. An unmarked function is a device function."""

    main: str
    files: Mapping[str, str]  # the main file and its headers, by the names in their #includes
    arch: str  # sm_80, or compute_80 where the PTX is enough
    macros: Sequence[str]  # each NAME=VALUE
    expressions: Sequence[str]  # C++ names of kernels, such as sum<4>, to instantiate and look up
    folders: Sequence[str]  # where to look for CUDA's headers


class Output(NamedTuple):
    ok: bool
    log: str  # a message opens with `file(line): error` or `file(line): warning`
    ptx: str
    cubin: bytes  # empty from a compiler that stops at PTX
    symbols: dict[str, str]  # C++ name expression -> its name in the PTX


class Backend(Protocol):
    """A module with these members."""

    NAME: str

    def version(self) -> str:
        """Raises a SetupError where this compiler is absent."""

    def header_folders(self) -> Sequence[Path]:
        """Those of CUDA's headers that suit this compiler."""

    def run(self, job: Job) -> Output: ...


def current() -> Backend:
    """The one that WARPBOOK_COMPILER names. `auto` is NVRTC where there is one."""
    choice = os.environ.get("WARPBOOK_COMPILER", "").strip().lower() or "auto"
    if choice not in ("auto", "nvrtc", "clang"):
        raise ValueError(f"WARPBOOK_COMPILER is {choice!r}; it must be 'auto', 'nvrtc' or 'clang'")
    refusals = []
    for name in ("nvrtc", "clang") if choice == "auto" else (choice,):
        try:
            backend = importlib.import_module(f"warpbook.runtime.{name}")
            backend.version()
        except (SetupError, ModuleNotFoundError) as error:
            refusals.append(str(error))
        else:
            return backend
    raise SetupError(" ".join(refusals))
