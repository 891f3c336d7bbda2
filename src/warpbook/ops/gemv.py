"""Batched vector-matrix products: c + a·b for each entry of a batch."""

import functools
from typing import Any, NamedTuple

import numpy as np

from warpbook.ops.call import Call, check_choice
from warpbook.ops.limits import check_axes
from warpbook.ops.plan import Plan, ceil_div
from warpbook.runtime import interop
from warpbook.runtime.base import Array
from warpbook.runtime.devices import Device, current_device
from warpbook.runtime.module import own_kernel

# The memory order in which each kernel reads b.
ORDERS = {
    "thread_per_column": "row",
    "warp_per_column": "column",
    "split_rows": "row",
    "split_columns": "column",
}
KERNEL_NAMES = ("auto", *ORDERS)

WARP = 32
IN_FLIGHT = {4: 8, 1: 16}  # the loads that a thread has on their way, by the floats in each
ROW_THREADS = 512  # the most in a block of split_rows
COLUMN_THREADS = 128  # a block of split_columns
SHIFTED_K, SHIFTED_N = 32, 16  # smaller unaligned matrices are read a float at a time


class GemvShape(NamedTuple):
    batch: int
    k: int
    n: int
    order: str  # "row" if b's rows are contiguous, "column" if its columns are


def gemv(a: Any, b: Any, c: Any = None, kernel: str = "auto") -> Any:
    """c + a·b in float32, for a (batch, K), b (batch, K, N) and c (batch, N), or all unbatched.

    `auto` reads b in the memory order that it has. A kernel for the other order gets a copy.
    """
    check_choice("kernel", kernel, KERNEL_NAMES)
    with Call(a=a, b=b, c=c) as call:
        result_shape = _result_shape(call, c is not None)
        *_, k, n = call.shape("b")
        batch = result_shape[0] if len(result_shape) == 2 else 1
        y = call.empty(result_shape)
        addend = None if c is None else call.floats("c", alignment=4)
        if 0 in (batch, k, n):
            y[...] = 0 if addend is None else addend
        else:
            order = ORDERS.get(kernel) or _memory_order(call.view("b"))
            matrix = call.prepare(stored(call.view("b"), order), np.float32, alignment=4)
            vector = call.floats("a", alignment=16 if order == "column" else 4)
            aligned = interop.address(matrix) % 16 == 0
            chosen = plan(GemvShape(batch, k, n, order), kernel, aligned)
            chosen.run(vector, matrix, addend, y, call.workspace(chosen.workspace_bytes))
        return call.answer(y)


def stored(b: Array, order: str) -> Array:
    """A view of b with the axis that is contiguous in this order last."""
    return b if order == "row" else b.swapaxes(-1, -2)


def plan(shape: GemvShape, kernel: str = "auto", aligned: bool = True) -> Plan:
    """The launches for one shape on the current device. `aligned`: b starts on 16 bytes."""
    return _plan(current_device(), shape, kernel, aligned)


def reference(a: Array, b: Array, c: Array | None = None) -> Array:
    """The same in float64, in NumPy or CuPy."""
    y = (a.astype(np.float64)[..., None, :] @ b.astype(np.float64))[..., 0, :]
    return y if c is None else y + c


def _result_shape(call: Call, has_c: bool) -> tuple[int, ...]:
    a, b = call.shape("a", "batch,K", "K"), call.shape("b", "batch,K,N", "K,N")
    if b[:-1] != a:
        wanted = ", ".join(map(str, a))
        raise ValueError(f"b has shape {b}; for a of shape {a} it must be ({wanted}, N)")
    result = (*a[:-1], b[-1])
    if has_c and call.shape("c") != result:
        raise ValueError(f"c has shape {call.shape('c')}; it must be {result}, as a·b is")
    check_axes({"b": b, "the result": result})
    return result


def _memory_order(b: Array) -> str:
    *_, k, n = b.shape
    if 1 in (k, n):  # it is in both orders, so take the one in which the long axis is contiguous
        return "row" if k == 1 else "column"
    return "column" if 0 < abs(b.strides[-2]) < abs(b.strides[-1]) else "row"


@functools.lru_cache(maxsize=1024)
def _plan(device: Device, shape: GemvShape, kernel: str, aligned: bool) -> Plan:
    if kernel in ("thread_per_column", "warp_per_column"):
        launch = own_kernel(_file(kernel), kernel)
        sizes = (shape.k, shape.n)
        return Plan(
            kernel, 0, lambda a, b, c, y, _: launch(shape.batch, (32, 8), (a, b, c, y, *sizes))
        )
    contiguous_length = shape.n if shape.order == "row" else shape.k
    width = 4 if aligned and contiguous_length % 4 == 0 else 1
    if shape.order == "column":
        cut = _cut_columns(shape, width, device.sm_count)
    elif width == 1 and shape.k >= SHIFTED_K and shape.n >= SHIFTED_N:
        cut = _cut_shifted_rows(shape, device.sm_count)
    else:
        cut = _cut_rows(shape, width, device.sm_count)
    return _plan_tuned(shape, cut)


def _file(kernel: str) -> str:
    number = f"{list(ORDERS).index(kernel) + 1}_" if kernel in ORDERS else ""
    return f"gemv/{number}{kernel}.cu"


class Cut(NamedTuple):
    """How a tuned kernel's work is cut up. Each sum is taken in parts of `part_length` terms."""

    kernel: str
    defines: dict[str, int]
    blocks: int  # for each part
    block: tuple[int, int]
    part_length: int
    further_args: tuple[int, ...] = ()


def _cut_rows(shape: GemvShape, width: int, sm_count: int) -> Cut:
    """Of all widths of a strip, the one that leaves the busiest SM the least to read."""
    packs, sector = shape.n // width, 8 // width  # a sector is 32 bytes
    narrowest = min(packs, 4 * sector)

    def busiest_sm(lanes: int) -> int:
        # A strip's rows seldom start on a cache line, so each costs about one sector more.
        return ceil_div(shape.batch * ceil_div(packs, lanes), sm_count) * (lanes + sector)

    lanes = min(range(narrowest, min(packs + sector - 1, 256) + 1, sector), key=busiest_sm)
    teams = min(ROW_THREADS // lanes, ceil_div(shape.k, IN_FLIGHT[width]))
    strips = ceil_div(packs, lanes)
    blocks = shape.batch * strips
    part_length = _part_length(shape.k, sm_count // blocks, teams * IN_FLIGHT[width])
    defines = {"WIDTH": width, "IN_FLIGHT": IN_FLIGHT[width]}
    return Cut("split_rows", defines, blocks, (lanes, teams), part_length, (strips,))


def _cut_shifted_rows(shape: GemvShape, sm_count: int) -> Cut:
    """As `_cut_rows`, but a strip has a spare lane, and teams come in fours."""
    width, in_flight = 4, IN_FLIGHT[4]
    packs = ceil_div(shape.n, width)

    def busiest_sm(across: int) -> int:
        # The spare lane's pack, and the two of the sector that a strip's row shares with the next.
        return ceil_div(shape.batch * ceil_div(packs, across), sm_count) * (across + 1 + 2)

    widest = min(packs, ROW_THREADS // width - 1)
    across = min(range(min(packs, 8), widest + 1), key=busiest_sm)
    lanes, strips = across + 1, ceil_div(packs, across)
    teams = width * min(ROW_THREADS // lanes // width, ceil_div(shape.k, width * in_flight))
    blocks = shape.batch * strips
    part_length = _part_length(shape.k, sm_count // blocks, teams * in_flight)
    defines = {"WIDTH": width, "IN_FLIGHT": in_flight}
    return Cut("shifted_rows", defines, blocks, (lanes, teams), part_length, (strips,))


def _cut_columns(shape: GemvShape, width: int, sm_count: int) -> Cut:
    # Narrow loads need more of both to keep the memory busy.
    loads_per_lane, blocks_per_sm = (2, 4) if width == 4 else (IN_FLIGHT[width], 8)
    packs = shape.k // width
    lanes = min(WARP, 1 << (ceil_div(packs, loads_per_lane) - 1).bit_length())

    # A load that is skipped still costs its instructions, so a pass is no longer than it need be.
    passes = ceil_div(packs, lanes * IN_FLIGHT[width])
    in_flight = 2 * ceil_div(packs, 2 * lanes * passes)  # even, so there are fewer to compile
    defines = {"WIDTH": width, "IN_FLIGHT": in_flight, "CACHED": width == 1 and lanes <= 8}

    columns = COLUMN_THREADS // lanes
    blocks = ceil_div(shape.batch * shape.n, columns)
    parts_wanted = blocks_per_sm * sm_count // blocks
    part_length = _part_length(shape.k, parts_wanted, lanes * in_flight * width)
    return Cut("split_columns", defines, blocks, (lanes, columns), part_length)


def _part_length(k: int, parts_wanted: int, pass_length: int) -> int:
    """Whole passes of a kernel's loop. A short sum is not worth the launch that adds its parts."""
    passes = ceil_div(k, pass_length)
    if parts_wanted < 2 or passes <= 4:
        return ceil_div(k, 4) * 4
    return ceil_div(passes, parts_wanted) * pass_length


def _plan_tuned(shape: GemvShape, cut: Cut) -> Plan:
    launch = own_kernel(_file(cut.kernel), cut.kernel, **cut.defines)
    parts, outputs = ceil_div(shape.k, cut.part_length), shape.batch * shape.n
    sizes = (shape.batch, shape.k, shape.n, *cut.further_args, cut.part_length)
    if parts == 1:
        return Plan(
            cut.kernel, 0, lambda a, b, c, y, _: launch(cut.blocks, cut.block, (a, b, c, y, *sizes))
        )
    add_parts = own_kernel("gemv/add_parts.cu", "add_parts")

    def run(a: Array, b: Array, c: Array, y: Array, workspace: Array) -> None:
        launch((cut.blocks, parts), cut.block, (a, b, None, workspace, *sizes))
        add_parts(outputs, WARP, (workspace, c, y, parts))

    return Plan(cut.kernel, 4 * parts * outputs, run)
