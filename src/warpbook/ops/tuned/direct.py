"""The direct convolution on Hopper's tensor cores.

The constants and layouts here are those of kernels/tuned/direct_*.
"""

from functools import partial
from typing import NamedTuple

from warpbook.ops.plan import WORKSPACE, ConvShape, Plan, X, Y, ceil_div
from warpbook.ops.tuned import chunks
from warpbook.ops.tuned.chunks import BLOCK_FILTERS, CHUNK
from warpbook.runtime.devices import current_device
from warpbook.runtime.launcher import Step
from warpbook.runtime.module import own_kernel

NAME = "direct_wgmma"
GROUPS = 2  # warpgroups in a block, each with a run of its own
FILTER_CHUNK_BYTES = chunks.size(taps=9)
LONGEST_RUN = 216  # a thread holds a float for each place, in its 255 registers
LONGEST_HALO = 352  # for more, shared memory has no room
WIDEST_STRIP = 64


class Cut(NamedTuple):
    """How images are cut: into strips of `strip` columns, and those into runs of `run` places."""

    strip: int
    run: int

    def pitch(self, shape: ConvShape) -> int:
        return self.strip + (1 if self.strip >= shape.w else 2)

    def halo(self, shape: ConvShape) -> int:
        return self.run + 2 * self.pitch(shape) + 2

    def jobs(self, shape: ConvShape) -> int:
        places = (shape.h - 1) * self.pitch(shape) + self.strip
        runs = shape.n * ceil_div(shape.w, self.strip) * ceil_div(places, self.run)
        return ceil_div(runs, GROUPS) * ceil_div(shape.k, BLOCK_FILTERS)


def cost(shape: ConvShape, cut: Cut) -> float:
    """For ranking only: the busiest SM's work, in the unit of `choice.candidates`."""
    step, store = 0.94 + cut.run / 85, cut.run / 68
    rounds = ceil_div(cut.jobs(shape), current_device().sm_count)
    return 3.6 + rounds * (ceil_div(shape.c, CHUNK) * step + store)


def best_cut(shape: ConvShape) -> Cut:
    """Long runs waste least, and short ones can keep more SMs busy."""
    strip = ceil_div(shape.w, ceil_div(shape.w, WIDEST_STRIP))
    cuts = (Cut(strip, run) for run in range(8, LONGEST_RUN + 1, 8))
    return min((cut for cut in cuts if cut.halo(shape) <= LONGEST_HALO), key=partial(cost, shape))


def workspace_bytes(shape: ConvShape) -> int:
    return chunks.count(shape) * FILTER_CHUNK_BYTES


def plan(shape: ConvShape, data_format: str, cut: Cut) -> Plan:
    device = current_device()
    split_filters = chunks.first_pass(
        "tuned/direct_1_split_filters.cu", "direct_split_filters", shape, data_format
    )
    kernel = own_kernel(
        "tuned/direct_2_convolve.cu",
        "direct_convolve",
        FORMAT=data_format,
        CHANNELS=shape.c,
        FILTERS=shape.k,
        HEIGHT=shape.h,
        WIDTH=shape.w,
        STRIP=cut.strip,
        RUN=cut.run,
    )
    grid = min(cut.jobs(shape), device.sm_count)
    shared_bytes = device.max_shared_bytes  # a block has an SM to itself, so it may as well
    convolve = Step(
        kernel, grid, GROUPS * 128, shared_bytes, (X, WORKSPACE, Y), (shape.n,), early=True
    )
    return Plan.of_steps(NAME, workspace_bytes(shape), [split_filters, convolve])
