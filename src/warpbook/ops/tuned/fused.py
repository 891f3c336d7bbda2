"""Fused Winograd on tensor cores: F(4, 3) down the columns, in one pass over the images.

The constants and layouts here are those of kernels/tuned/fused_*.
"""

from functools import partial

from warpbook.ops.limits import require_tensor_cores
from warpbook.ops.plan import WORKSPACE, ConvShape, Plan, X, Y, ceil_div
from warpbook.ops.tuned import chunks
from warpbook.ops.tuned.chunks import BLOCK_FILTERS, CHUNK
from warpbook.runtime.devices import current_device
from warpbook.runtime.launcher import Step
from warpbook.runtime.module import own_kernel

MMA, WGMMA = "fused_mma", "fused_wgmma"
OUT_SIDE = 4
TAPS = 6 * 3  # of a transformed filter
CHUNK_BYTES = chunks.size(TAPS)
PORTERS = 128
MMA_RUN = 56  # for more, a thread has no registers
LONGEST_RUN = 62  # for more, a porter would need a third load
WGMMA_SHARED_BYTES = 160 * 1024  # and no more, since the rest of the SM's memory is its L1 cache


def places(shape: ConvShape) -> int:
    """Of one image's outputs."""
    return ceil_div(shape.h, OUT_SIDE) * (shape.w + 1) - 1


def jobs(shape: ConvShape, run: int) -> int:
    return shape.n * ceil_div(places(shape), run) * ceil_div(shape.k, BLOCK_FILTERS)


def workspace_bytes(shape: ConvShape) -> int:
    return chunks.count(shape) * CHUNK_BYTES


def mma_cost(shape: ConvShape) -> float:
    """For ranking only: the busiest SM's work, in the unit of `choice.candidates`."""
    rounds = ceil_div(jobs(shape, MMA_RUN), current_device().sm_count)
    return 3.3 + max(rounds, 1.6) * (2.7 * ceil_div(shape.c, CHUNK) + 2)  # a lone block waits more


def wgmma_cost(shape: ConvShape, run: int) -> float:
    """As `mma_cost`."""
    rounds, pieces = ceil_div(jobs(shape, run), current_device().sm_count), ceil_div(run, 8)
    return 3.8 + rounds * (ceil_div(shape.c, CHUNK) * (0.85 + 0.092 * pieces) + 0.19 * pieces)


def best_run(shape: ConvShape) -> int:
    """Long runs waste least, and short ones can keep more SMs busy."""
    longest = min(range(LONGEST_RUN, 0, -8), key=partial(wgmma_cost, shape))
    return ceil_div(places(shape), ceil_div(places(shape), longest))  # as many runs, but equal


def plan_mma(shape: ConvShape, data_format: str) -> Plan:
    require_tensor_cores(current_device(), MMA)
    kernel = own_kernel("tuned/fused_2_mma.cu", MMA, **_defines(shape, data_format, MMA_RUN))
    convolve = Step(kernel, jobs(shape, MMA_RUN), PORTERS, 0, (X, WORKSPACE, Y), shape)
    return _plan(MMA, shape, data_format, convolve)


def plan_wgmma(shape: ConvShape, data_format: str, run: int | None = None) -> Plan:
    device, run = current_device(), run or best_run(shape)
    require_tensor_cores(device, WGMMA)
    layer = {"CHANNELS": shape.c, "FILTERS": shape.k, "HEIGHT": shape.h, "WIDTH": shape.w}
    defines = _defines(shape, data_format, run)
    kernel = own_kernel("tuned/fused_2_wgmma.cu", WGMMA, **defines, **layer)
    launch = min(jobs(shape, run), device.sm_count), 4 * PORTERS, WGMMA_SHARED_BYTES
    convolve = Step(kernel, *launch, (X, WORKSPACE, Y), (shape.n,), early=True)
    return _plan(WGMMA, shape, data_format, convolve)


def _defines(shape: ConvShape, data_format: str, run: int) -> dict[str, object]:
    wide = data_format == "NHWC" and shape.c % 4 == shape.k % 4 == 0
    return {"FORMAT": data_format, "WIDE": wide, "RUN": run}


def _plan(name: str, shape: ConvShape, data_format: str, convolve: Step) -> Plan:
    filters = chunks.first_pass("tuned/fused_1_filters.cu", "fused_filters", shape, data_format)
    return Plan.of_steps(name, workspace_bytes(shape), [filters, convolve])
