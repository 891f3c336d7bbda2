"""MobileNet v1's 1×1 layers, seeded stand-ins for their pruned weights, and their case names."""

import re
from typing import NamedTuple

import numpy as np

from warpbook.runtime.base import Array


class Layer(NamedTuple):
    k: int
    c: int
    side: int  # of the square image


LAYERS = (
    Layer(64, 32, 112),
    Layer(128, 64, 56),
    Layer(128, 128, 56),
    Layer(256, 128, 28),
    Layer(256, 256, 28),
    Layer(512, 256, 14),
    *[Layer(512, 512, 14)] * 5,
    Layer(1024, 512, 7),
    Layer(1024, 1024, 7),
)
ZEROS = 90  # per cent
LADDER_LAYERS = (0, 6)
SWEEP_LAYER = 4
SWEEP_ZEROS = (0, 25, 50, 60, 70, 80, 90, 95, 98)
IN_TURN = "layers_in_turn"  # the case in which one call runs all the layers, as a network does
IN_TURN_BATCHES = (1, 32)


def pruned(k: int, c: int, zeros: float, seed: int = 0) -> Array:
    """A normal (K,C) matrix in which `zeros` per cent of the weights, at random, are zero."""
    random = np.random.default_rng(seed)
    w = random.standard_normal(k * c, dtype=np.float32)
    w[random.permutation(w.size)[: round(w.size * zeros / 100)]] = 0
    return w.reshape(k, c)


def case_name(layer: int, zeros: int = ZEROS) -> str:
    return f"layer{layer}_z{zeros}"


def in_turn_case(n: int) -> str:
    return IN_TURN if n == 1 else f"{IN_TURN}_N{n}"


def parse_case(case: str) -> tuple[int, int] | None:
    """A layer's number and its per cent of zeros, or None for a case of another kind."""
    found = re.fullmatch(r"layer(\d+)_z(\d+)", case)
    return (int(found[1]), int(found[2])) if found and int(found[1]) < len(LAYERS) else None
