"""The 3×3 convolution of one to four channels, in plain float32 on any card.

The constants here are those of kernels/tuned/few_channels.cu.
"""

from warpbook.ops.plan import ConvShape, Plan, W, X, Y, ceil_div
from warpbook.runtime.devices import current_device
from warpbook.runtime.launcher import Step
from warpbook.runtime.module import own_kernel

NAME = "few_channels"
MOST_CHANNELS = 4

THREADS = 128
ROWS = 4  # pixels in a thread's column
QUAD = 4  # filters that a thread takes at once
LARGEST_SHARE = 64  # filters in a block
BLOCKS_PER_SM = 3  # with fewer, it pays to share out the filters more finely


def plan(shape: ConvShape, data_format: str) -> Plan:
    """One launch and no workspace. What is compiled depends on C, K and the format alone."""
    if shape.c > MOST_CHANNELS:
        raise ValueError(f"{NAME} takes at most {MOST_CHANNELS} channels, and x has {shape.c}")
    lanes = _lanes(shape, data_format)
    layer = {"CHANNELS": shape.c, "FILTERS": shape.k, "LANES": lanes}
    kernel = own_kernel("tuned/few_channels.cu", NAME, FORMAT=data_format, **layer)
    column_blocks = ceil_div(shape.n * ceil_div(shape.h, ROWS) * shape.w, THREADS // lanes)
    share = _share(shape, lanes, column_blocks)
    grid, block = column_blocks * ceil_div(shape.k, share), (lanes, THREADS // lanes)
    step = Step(kernel, grid, block, 0, (X, W, Y), (shape.n, shape.h, shape.w, share))
    return Plan.of_steps(NAME, 0, [step])


def _lanes(shape: ConvShape, data_format: str) -> int:
    """The threads that share a column. In NHWC they should fill a sector between them."""
    if data_format != "NHWC" or shape.k <= QUAD:
        return 1
    if shape.k % QUAD:  # each stores one float at a time
        return min(8, 1 << (ceil_div(shape.k, QUAD) - 1).bit_length())
    # Two sectors are better still, but every thread loads the whole patch.
    return 4 if shape.k >= 8 * QUAD and shape.c <= 2 else 2


def _share(shape: ConvShape, lanes: int, column_blocks: int) -> int:
    """A block's filters: as many as still leave every SM busy, since each share loads x again."""
    wanted = BLOCKS_PER_SM * current_device().sm_count // column_blocks
    shares = max(wanted, ceil_div(shape.k, LARGEST_SHARE))
    return ceil_div(shape.k, shares * lanes * QUAD) * lanes * QUAD
