"""How a sparse layer's work is cut into blocks and groups."""

import math
import operator
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from warpbook.runtime.base import Array, Device

FLOAT_BYTES, INSTRUCTION_BYTES = 4, 16
MAX_THREADS = 1024
LIMITS = {"rows": 128, "pixels": MAX_THREADS, "groups": 32}

ROW_CHOICES = (4, 8, 16, 32, 64)
PIXEL_CHOICES = (32, 64, 96, 128, 256)
BLOCK_THREADS = 256  # at most, so that an SM has room for the next kernel's block too
LOADS_PER_THREAD = 64  # with more than about this, they cannot all be in flight at once
TUNED_TILES = 5

# What a byte of code costs, in bytes of input, and the amount of code past which that cost grows.
# One is for each block that runs the code, and one for fetching it at all. Fitted on Hopper.
RUN_COST, EASY_TO_RUN = 4.0, 20 * 2**10
FETCH_COST, EASY_TO_FETCH = 0.1, 2**20


@dataclass(frozen=True)
class Blocking:
    """A block computes `rows` × `pixels` outputs, with `groups` threads for each pixel."""

    rows: int
    pixels: int
    groups: int

    def __post_init__(self) -> None:
        for name in LIMITS:
            check_option(name, getattr(self, name))
        if self.pixels * self.groups > MAX_THREADS:
            raise ValueError(
                f"pixels={self.pixels} and groups={self.groups} make a block of "
                f"{self.pixels * self.groups} threads; the limit is {MAX_THREADS}"
            )

    def __str__(self) -> str:
        return f"rows={self.rows} pixels={self.pixels} groups={self.groups}"


def check_option(name: str, value: Any) -> int:
    try:
        number = operator.index(value)
    except TypeError:
        raise TypeError(f"{name} is {value!r}; it must be a whole number") from None
    if not 1 <= number <= LIMITS[name]:
        raise ValueError(f"{name} is {number}; it must be from 1 to {LIMITS[name]}")
    return number


def count_loads(w: Array, rows: int) -> int:
    """Loads of the input in all the code: one for each channel that each row block uses."""
    return int(np.logical_or.reduceat(w != 0, np.arange(0, len(w), rows)).sum())


def code_bytes(w: Array, rows: int) -> int:
    return INSTRUCTION_BYTES * (int(np.count_nonzero(w)) + count_loads(w, rows))


def default_blocking(w: Array, pixels: int, device: Device, fixed: Mapping[str, int]) -> Blocking:
    """For `pixels` in the whole batch. `fixed` holds the fields that the user has chosen."""
    return _ranked(w, pixels, device, fixed)[0]


def candidates(w: Array, pixels: int, device: Device, fixed: Mapping[str, int]) -> list[Blocking]:
    """What is worth timing: the most promising tiles, and each with twice the groups."""
    tiles = _ranked(w, pixels, device, fixed)[:TUNED_TILES]
    return tiles + [
        replace(tile, groups=2 * tile.groups)
        for tile in tiles
        if "groups" not in fixed and tile.pixels * tile.groups <= BLOCK_THREADS
        if 2 * tile.groups <= LIMITS["groups"]
    ]


def _ranked(w: Array, pixels: int, device: Device, fixed: Mapping[str, int]) -> list[Blocking]:
    """Blockings by the bytes that the busiest SM has to take in, least first.

    Many rows to a block mean much code, and few rows mean that the input is read many times over.
    """
    most_pixels = MAX_THREADS // fixed.get("groups", 1)
    widths = [fixed["pixels"]] if "pixels" in fixed else [*PIXEL_CHOICES]
    widths = [width for width in widths if width <= most_pixels] or widths
    costs = {}
    for choice in ROW_CHOICES:
        rows = fixed.get("rows", min(choice, max(len(w), 1)))
        row_blocks = max(math.ceil(len(w) / rows), 1)
        loads, code = count_loads(w, rows) / row_blocks, code_bytes(w, rows)
        running = RUN_COST * code / row_blocks * max(1, code / row_blocks / EASY_TO_RUN)
        fetching = FETCH_COST * code * max(1, code / EASY_TO_FETCH)
        for width in widths:
            groups = max(1, min(math.ceil(loads / LOADS_PER_THREAD), BLOCK_THREADS // width))
            groups = fixed.get("groups", min(groups, LIMITS["groups"]))
            waves = math.ceil(row_blocks * math.ceil(pixels / width) / device.sm_count)
            data = FLOAT_BYTES * (loads + rows) * width
            cost = waves * (data + running) + fetching
            crowded = 2 * FLOAT_BYTES * rows * width * groups > device.max_shared_bytes
            costs[Blocking(rows, width, groups)] = (crowded, cost)
    return sorted(costs, key=costs.__getitem__)
