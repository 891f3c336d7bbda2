"""Write data/edges_profile.csv: Nsight Compute's report on the kernels of lesson 12.

It needs a GPU, `ncu` on the PATH, and leave to read the GPU's counters. The file has a line that
names card and date, and then ncu's own CSV, less the columns that name the process and the host.
"""

import argparse
import csv
import datetime
import io
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np

import warpbook as wb
from warpbook.bench import machine
from warpbook.files import replace_file
from warpbook.lessons.pictures.lesson_12 import PROFILE, photograph
from warpbook.paths import KERNELS

SIDE = 16 * 224
TILES = (4, 8, 16, 32)
PRIVATE = ("Process ID", "Process Name", "Host Name")
NCU = [
    *("ncu", "--clock-control", "none"),
    *("--csv", "--print-units", "base", "--print-kernel-base", "function"),
    *("--kernel-name", "regex:edge_strength|histogram"),
    *("--section", "SpeedOfLight", "--section", "Occupancy", "--section", "WarpStateStats"),
]


def launch(side: int) -> None:
    """Each kernel once, on copies of the photograph side by side. A wrong result stops it."""
    image = np.tile(photograph(), (16, 16))[:side, :side].copy()
    p = np.pad(image.astype(np.int16), 1, "edge")
    expected = (abs(p[1:-1, 2:] - p[1:-1, :-2]) + abs(p[2:, 1:-1] - p[:-2, 1:-1])) // 2
    for tile in TILES:
        mended = wb.load(KERNELS / "edges" / "mended.cu", defines={"TILE": tile})
        strength = np.full_like(image, 255)
        mended["edge_strength"]((side // tile,) * 2, (tile, tile), (image, strength, side, side))
        np.testing.assert_array_equal(strength, expected)

    histogram = wb.load(KERNELS / "edges" / "program.cu")["histogram"]
    for kernel, per_block in ((histogram, 256), (mended["histogram_shared"], 16 * 256)):
        counts = np.zeros(256, np.int32)
        kernel(image.size // per_block, 256, (strength, counts, image.size))
        np.testing.assert_array_equal(counts, np.bincount(strength.ravel(), minlength=256))


def without_private_columns(output: str) -> str:
    """ncu's rows, which are the lines in quotes, without its messages."""
    rows = list(csv.reader(line for line in output.splitlines() if line.startswith('"')))
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(
        [value for name, value in zip(rows[0], row, strict=False) if name not in PRIVATE]
        for row in rows
    )
    return text.getvalue()


def profile(out: Path) -> None:
    if not shutil.which("ncu"):
        sys.exit("Nsight Compute's `ncu` is not on the PATH. It comes with the CUDA toolkit.")
    command = [*NCU, sys.executable, __file__, "--launch"]
    done = subprocess.run(command, capture_output=True, encoding="utf-8")
    if done.returncode or not (rows := without_private_columns(done.stdout)):
        sys.exit(f"ncu made no report.\n{done.stdout}{done.stderr}")
    origin = (
        f"# Recorded by Nsight Compute on the {machine.describe()['gpu']}, "
        f"{datetime.date.today()}, on an image of {SIDE} x {SIDE}.\n"
    )
    replace_file(out, (origin + rows).encode())
    print(f"Wrote {out}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=PROFILE)
    parser.add_argument("--launch", action="store_true", help="only launch, as ncu's child does")
    arguments = parser.parse_args()
    if arguments.launch:
        with wb.device("gpu"):
            launch(SIDE)
    else:
        profile(arguments.out)
