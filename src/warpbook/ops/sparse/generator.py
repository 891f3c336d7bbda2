"""Write the kernel for one matrix, by filling the marked parts of kernels/sparse/skeleton.cu."""

import os
import re
import textwrap
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from warpbook.copies import in_use
from warpbook.files import decode
from warpbook.ops.sparse.blocking import FLOAT_BYTES
from warpbook.ops.sparse.design import Design
from warpbook.paths import KERNELS
from warpbook.runtime.base import Array
from warpbook.runtime.compiler import Compiled, compile_source
from warpbook.runtime.launcher import OVERLAP_CAPABILITY

KERNEL_NAME = "sparse_conv1x1"
FILE_NAME = "sparse/generated.cu"


def compile_design(design: Design, arch: str) -> Compiled:
    compile_designs([design], arch)
    return design.compiled[arch]


def compile_designs(designs: Iterable[Design], arch: str) -> None:
    """One compiler runs on each core, while this thread writes the next source, largest first."""
    missing = [design for design in designs if arch not in design.compiled]
    missing.sort(key=lambda design: -design.code_bytes)
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        jobs = [pool.submit(compile_source, generate(each), FILE_NAME, arch) for each in missing]
    for design, job in zip(missing, jobs, strict=True):
        design.compiled[arch] = job.result()


def generate(design: Design) -> str:
    source = decode(in_use(KERNELS / "sparse" / "skeleton.cu").read_bytes())
    for name, value in design.constants:
        source = re.sub(rf"(?<= {name} = )\w+", str(value).lower(), source, count=1)
    before, _, after = re.split(r"(?<=// <slots>\n)(.*?)(?= *// </slots>)", source, flags=re.DOTALL)
    slots = list(_slots(design))
    labels = textwrap.fill(", ".join(f"slot{number}" for number in range(len(slots))), 70)
    lines = [f"table: .branchtargets {labels};", "brx.idx %0, table;"]
    for number, (title, body) in enumerate(slots):
        lines += ["", f"slot{number}: {{  // {title}", *(f"  {line}" for line in body)]
        lines += ["  bra done;", "}"]
    return before + textwrap.indent("\n".join([*lines, ""]), " " * 6) + after


def share_channels(block: Array, groups: int) -> list[Array]:
    """Cut the channels that a row block uses into runs that take about as many instructions."""
    nonzeros = np.count_nonzero(block, axis=0)
    used = np.flatnonzero(nonzeros)
    costs = nonzeros[used] + 1  # a channel's load counts too
    middles = np.cumsum(costs) - costs / 2
    return np.split(used, np.searchsorted(middles, costs.sum() * np.arange(1, groups) / groups))


def _slots(design: Design) -> Iterator[tuple[str, list[str]]]:
    """Each slot's title and its lines of PTX, in the order in which the skeleton numbers them."""
    op, rows, groups = design.operation, design.blocking.rows, design.blocking.groups
    # Waiting only after the jump lets the jump, too, overlap with the previous kernel.
    must_wait = design.device.capability >= OVERLAP_CAPABILITY and not op.nhwc_in
    wait = ["griddepcontrol.wait;"] if must_wait else []
    for first_row in range(0, len(op.w), rows):
        block, bias = op.w[first_row:][:rows], op.bias[first_row:][:rows]
        for step in range(design.passes):
            start = step * design.tile_channels
            shares = share_channels(block[:, start : start + design.tile_channels], groups)
            for group, share in enumerate(shares):
                title = f"rows {first_row} to {first_row + len(block) - 1}"
                title += f", pass {step}" if design.passes > 1 else ""
                title += f", group {group}" if groups > 1 else ""
                lines = wait + (_bias(bias) if group == step == 0 else [])
                yield title, lines + _loads(design, start, share) + _products(block, start + share)


def _bias(bias: Array) -> list[str]:
    rows = np.flatnonzero(bias)
    return [
        f"mov.f32 sum{row}, {bits};  // bias {value}"
        for row, (bits, value) in zip(rows, _constants(bias[rows]), strict=True)
    ]


def _loads(design: Design, start: int, share: Array) -> list[str]:
    """All of a slot's loads come first, so that they wait for memory together."""
    channels = (start + share).tolist()
    if design.operation.nhwc_in:
        space, places = "shared", share.tolist()
    else:
        space, places = "global", [channel * design.plane for channel in channels]
    loads = [
        f"ld.{space}.f32 x{channel}, [input + {place * FLOAT_BYTES}];"
        for channel, place in zip(channels, places, strict=True)
    ]
    return [f".reg .f32 {', '.join(f'x{each}' for each in channels)};", *loads] if loads else []


def _products(block: Array, channels: Array) -> list[str]:
    columns, rows = np.nonzero(block[:, channels].T)
    weights = _constants(block[rows, channels[columns]])
    return [
        f"fma.rn.f32 sum{row}, x{channel}, {bits}, sum{row};  // {value}"
        for row, channel, (bits, value) in zip(
            rows.tolist(), channels[columns].tolist(), weights, strict=True
        )
    ]


def _constants(values: Array) -> Iterator[tuple[str, str]]:
    """Each float in PTX's exact form, its 32 bits in hexadecimal, and in decimal for the reader."""
    exact = (f"0f{bits:08X}" for bits in values.view(np.uint32).tolist())
    return zip(exact, map(str, values), strict=True)
