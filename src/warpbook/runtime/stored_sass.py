"""The machine code that the lessons show, stored for readers whose compiler stops at PTX.

Each file is named by a hash of all that was compiled, so a changed kernel finds none.
"""

import gzip
import hashlib
import json
import os
from pathlib import Path
from typing import NamedTuple

from warpbook.paths import DATA
from warpbook.runtime import backend
from warpbook.runtime.compiler import Compiled

FOLDER = DATA / "sass"  # with a folder for each notebook
RECORD_INTO = "WARPBOOK_RECORD_SASS"  # the variable by which `refresh` asks for a notebook's files


class Stored(NamedTuple):
    compiler: str
    report: str  # ptxas's
    code: str  # nvdisasm's, with short file names


def find(compiled: Compiled, kernel: str) -> Stored | None:
    path = next(FOLDER.glob(f"*/{_file_name(compiled, kernel)}"), None)
    return Stored(**json.loads(gzip.decompress(path.read_bytes()))) if path else None


def record(compiled: Compiled, kernel: str, code: str) -> None:
    if folder := os.environ.get(RECORD_INTO):
        compiler = backend.current()
        report = (line for line in compiled.log.splitlines() if "Compile time" not in line)
        stored = Stored(f"{compiler.NAME} {compiler.version()}", "\n".join(report), code)
        packed = gzip.compress(json.dumps(stored._asdict()).encode(), mtime=0)
        Path(folder, _file_name(compiled, kernel)).write_bytes(packed)


def _file_name(compiled: Compiled, kernel: str) -> str:
    return f"{hashlib.sha256(f'{compiled.recipe} {kernel}'.encode()).hexdigest()[:16]}.json.gz"
