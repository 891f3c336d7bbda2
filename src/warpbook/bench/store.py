"""Write a run folder, in such a way that it can be read at whatever moment the writing stops."""

import hashlib
import itertools
import json
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from warpbook.bench.rows import Row, as_table
from warpbook.bench.runs import FORMAT, Run
from warpbook.copies import in_use
from warpbook.files import replace_file
from warpbook.paths import KERNELS

# Two decimals, never three: 1,150 from a spreadsheet could as well be a thousand times more.
NUMBER_FORMATS = {
    "median_us": "{:.2f}",
    "p10_us": "{:.2f}",
    "p90_us": "{:.2f}",
    "rel_error": "{:.2e}",
    "workspace_bytes": "{:.0f}",
}


def new_folder(runs_dir: Path, gpu: str, date: str) -> Path:
    """An empty folder such as `2025-03-01_h100-80gb-hbm3`. An earlier run is never reused."""
    card = re.sub(r"[^a-z0-9]+", "-", gpu.lower().replace("nvidia", "")).strip("-")
    name = f"{date.partition('T')[0]}_{card}"
    runs_dir.mkdir(parents=True, exist_ok=True)
    attempts = itertools.count(2)
    folder = runs_dir / name
    while True:
        try:
            folder.mkdir()
        except FileExistsError:
            folder = runs_dir / f"{name}_{next(attempts)}"
        else:
            return folder


def save(
    folder: Path, meta: Mapping[str, Any], rows: Iterable[Row], tables: Mapping[str, pd.DataFrame]
) -> None:
    """Write or update a run. run.json goes last, so it never promises more than is there."""
    files = {
        "timings.csv": format_timings(as_table(rows)),
        **{
            f"{name}.csv": each.to_csv(index=False, lineterminator="\n")
            for name, each in tables.items()
        },
        "run.json": json.dumps({"format": FORMAT, **meta}, indent=2) + "\n",
    }
    for name, text in files.items():
        replace_file(folder / name, text.encode())


def format_timings(timings: pd.DataFrame) -> str:
    numbers = {
        name: timings[name].map(pattern.format, na_action="ignore")
        for name, pattern in NUMBER_FORMATS.items()
    }
    return timings.assign(**numbers).to_csv(index=False, lineterminator="\n")


def source_hashes(kernels: Path = KERNELS) -> dict[str, str]:
    """The SHA-256 of each kernel source and header, the same whichever line endings it has."""
    files = {
        file.relative_to(kernels).as_posix(): in_use(file).read_bytes().replace(b"\r\n", b"\n")
        for file in kernels.rglob("*")
        if file.suffix in (".cu", ".cuh") and ".ipynb_checkpoints" not in file.parts
    }
    return {name: hashlib.sha256(files[name]).hexdigest() for name in sorted(files)}


def changed_sources(run: Run, kernels: Path = KERNELS) -> list[str]:
    """The sources that have been edited or removed since this run timed them."""
    now = source_hashes(kernels)
    return [name for name, then in run.meta.get("sources", {}).items() if now.get(name) != then]
