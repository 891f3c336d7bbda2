"""The int32 matrix product, modulo 2³²."""

import functools
from typing import Any

import numpy as np

from warpbook.ops.call import Call, check_choice
from warpbook.ops.limits import check_axes, require_tensor_cores
from warpbook.ops.plan import Plan, ceil_div
from warpbook.runtime.base import Array
from warpbook.runtime.devices import Device, current_device
from warpbook.runtime.kernel import MAX_GRID
from warpbook.runtime.module import own_kernel

LADDER = ("naive", "tiled", "naive_ptx", "tiled_ptx", "register_tiled", "byte_planes")
KERNEL_NAMES = ("auto", *LADDER)

SIDE = 16  # a teaching kernel's block is SIDE × SIDE threads
PATCH = 6  # and in register_tiled a thread has PATCH × PATCH outputs

# As in planes.cuh and 6_byte_planes.cu.
STRIP, STEP, PANEL_BYTES = 16, 32, 2048
STAGES = 3
MIN_STEPS_PER_PART = 8


def matmul(a: Any, b: Any, kernel: str = "auto") -> Any:
    """a @ b for integer matrices whose values fit int32. Sums wrap modulo 2³², as NumPy's do."""
    check_choice("kernel", kernel, KERNEL_NAMES)
    with Call(a=a, b=b) as call:
        (m, k), (rows, n) = call.shape("a", "M,K"), call.shape("b", "K,N")
        if rows != k:
            raise ValueError(f"b has shape {rows, n}; for a of shape {m, k} it must be ({k}, N)")
        check_axes({"a": (m, k), "b": (k, n), "the result": (m, n)})
        operands = call.integers("a", alignment=4), call.integers("b", alignment=4)
        c = call.empty((m, n), np.int32)
        if 0 in (m, n, k):
            c.fill(0)
        else:
            chosen = plan(m, n, k, kernel)
            chosen.run(*operands, c, call.workspace(chosen.workspace_bytes))
        return call.answer(c)


def plan(m: int, n: int, k: int, kernel: str = "auto") -> Plan:
    """The launches for one shape on the current device: `run(a, b, c, workspace)`, in int32."""
    return _plan(current_device(), m, n, k, kernel)


def reference(a: Array, b: Array) -> Array:
    """The exact product modulo 2³², in NumPy or CuPy.

    It goes through float64, in which a matrix product is far quicker than in integers. Products
    of 16-bit halves stay below 2³², so sums of 2²⁰ of them are exact.
    """
    total = np.zeros_like(a, np.int64, shape=(len(a), b.shape[1]), order="C")
    for start in range(0, len(b), 2**20):
        part = slice(start, start + 2**20)
        (a_high, a_low), (b_high, b_low) = _halves(a[:, part]), _halves(b[part])
        total += (a_low @ b_low).astype(np.int64)
        total += (a_high @ b_low + a_low @ b_high).astype(np.int64) << 16
    return total.astype(np.int32)


def _halves(array: Array) -> tuple[Array, Array]:
    array = array.astype(np.int64)
    return (array >> 16).astype(np.float64), (array & 0xFFFF).astype(np.float64)


@functools.lru_cache(maxsize=1024)
def _plan(device: Device, m: int, n: int, k: int, kernel: str) -> Plan:
    kernel = _choose(device, m, n, k) if kernel == "auto" else kernel
    if kernel == "byte_planes":
        return _plan_byte_planes(device, m, n, k)
    return _plan_teaching(m, n, k, kernel)


def _choose(device: Device, m: int, n: int, k: int) -> str:
    # Cutting planes costs a launch, and pads a thin matrix to many times its size.
    worth_cutting = k >= 256 or (k >= STEP and m * n * k >= 2**25)
    affordable = _panels(m, n, k) * PANEL_BYTES <= 2 * 4 * (m + n) * k + 2**28
    if device.capability >= 80 and worth_cutting and affordable:
        return "byte_planes"
    large_tiles = ceil_div(m, SIDE * PATCH) * ceil_div(n, SIDE * PATCH)
    return "register_tiled" if min(m, n) > SIDE and 2 * large_tiles > device.sm_count else "tiled"


def _plan_teaching(m: int, n: int, k: int, kernel: str) -> Plan:
    launch = own_kernel(f"matmul/{LADDER.index(kernel) + 1}_{kernel}.cu", kernel)
    tile = SIDE * PATCH if kernel == "register_tiled" else SIDE
    slab = MAX_GRID[1] * tile  # a grid is only so tall, so a taller C takes several launches

    def run(a: Array, b: Array, c: Array, workspace: Array) -> None:
        for top in range(0, m, slab):
            rows = min(slab, m - top)
            grid = (ceil_div(n, tile), ceil_div(rows, tile))
            launch(grid, (SIDE, SIDE), (a[top:], b, c[top:], rows, n, k))

    return Plan(kernel, 0, run)


def _panels(m: int, n: int, k: int) -> int:
    return (ceil_div(m, STRIP) + ceil_div(n, STRIP)) * ceil_div(k, STEP)


def _plan_byte_planes(device: Device, m: int, n: int, k: int) -> Plan:
    require_tensor_cores(device, "byte_planes")
    panels, steps = _panels(m, n, k), ceil_div(k, STEP)

    def count_tiles(warp_strips: int) -> int:
        side = 2 * warp_strips * STRIP
        return ceil_div(m, side) * ceil_div(n, side)

    # The larger tile reuses more, and the smaller one spreads a small product over more SMs.
    warp_strips = 3 if 2 * count_tiles(3) > device.sm_count else 2
    tiles, warps = count_tiles(warp_strips), 4 * warp_strips
    parts = max(1, min(device.sm_count // tiles, steps // MIN_STEPS_PER_PART))
    steps_per_part = ceil_div(steps, parts)
    grid = (tiles, ceil_div(steps, steps_per_part))

    cut = own_kernel("matmul/cut_planes.cu", "cut_planes")
    multiply = own_kernel(
        "matmul/6_byte_planes.cu", "byte_planes", WARP_STRIPS=warp_strips, STAGES=STAGES
    )

    def run(a: Array, b: Array, c: Array, workspace: Array) -> None:
        cut(ceil_div(panels, 4), (32, 4), (a, b, workspace, m, n, k))
        if grid[1] > 1:
            c.fill(0)
        args = (workspace, c, m, n, k, steps_per_part)
        multiply(grid, (32, warps), args, STAGES * warps * PANEL_BYTES)

    return Plan("byte_planes", panels * PANEL_BYTES, run)
