"""The workbook's kernels pass the checks, and fail them when any one barrier is taken out."""

import re
from collections import Counter
from functools import cache, partial
from pathlib import Path

import numpy as np
import pytest

import warpbook as wb
from warpbook.errors import KernelFault
from warpbook.ops.conv1x1 import conv1x1
from warpbook.ops.conv3x3 import conv3x3
from warpbook.ops.gemv import gemv
from warpbook.ops.matmul import matmul
from warpbook.ops.probes import PROBES
from warpbook.ops.sparse import compile_sparse
from warpbook.ops.winograd import LAYOUTS
from warpbook.paths import KERNELS
from warpbook.runtime import devices, sources
from warpbook.runtime.module import own_kernel
from warpbook.runtime.simulated import watching
from warpbook.simulator import Program

BARRIER = re.compile(r"\bbar(?:rier)?(?:\.warp)?\.sync[^;]*;")
SOURCE_BARRIER = re.compile(r"__syncthreads|__syncwarp|\bbar(?:rier)?(?:\.warp)?\.sync")


def normal(*shape):
    return np.random.default_rng(shape).standard_normal(shape, np.float32)


def run_matmul(kernel, k=80):
    matmul((1e6 * normal(20, k)).astype(np.int32), (1e6 * normal(k, 24)).astype(np.int32), kernel)


def run_gemv(kernel, k=1100, order="C"):
    gemv(normal(k), np.asarray(normal(k, 40), order=order), kernel=kernel)


def run_conv1x1(kernel):
    conv1x1(normal(1, 64, 4, 4), normal(32, 64), kernel, splits=2)


def run_conv3x3(kernel, c=16):
    conv3x3(normal(2, c, 6, 6), normal(16, c, 3, 3), kernel)


def run_sparse(data_format, c=24):
    w = normal(8, c) * (normal(c, 8).T > 0.8)
    layer = compile_sparse(w, data_format=data_format, rows=8, pixels=32, groups=2)
    layer(normal(1, c, 6, 6) if data_format == "NCHW" else normal(1, 6, 6, c))


def run_transpose():
    transpose = own_kernel("banks/transpose.cu", "transpose")
    transpose(1, (32, 32), (normal(32, 32), normal(32, 32), 32, 32))


def run_edges(file):
    edges, image = wb.load(KERNELS / "edges" / file), np.zeros((16, 16), np.uint8)
    edges["edge_strength"](1, (16, 16), (image, image.copy(), 16, 16))
    if file == "mended.cu":
        edges["histogram_shared"](1, 256, (image, np.zeros(256, np.int32), image.size))


# Shapes at which every loop with a barrier in it goes round more than once.
CASES = {
    **{name: partial(run_matmul, name) for name in ("tiled", "tiled_ptx", "register_tiled")},
    "byte_planes": partial(run_matmul, "byte_planes", k=400),
    "thread_per_column": partial(run_gemv, "thread_per_column"),
    "warp_per_column": partial(run_gemv, "warp_per_column", order="F"),
    "gemv_auto": partial(run_gemv, "auto"),
    **{name: partial(run_conv1x1, name) for name in ("splitk", "splitk_ptx", "splitk_tensor")},
    "split_sum": partial(run_conv1x1, "split_sum"),
    **{name: partial(run_conv3x3, name) for name in LAYOUTS},
    **{name: partial(run_conv3x3, name, c=20) for name in ("three_pass", "fused_simple")},
    "f4x4": partial(run_conv3x3, "f4x4", c=160),
    "f4x4_many_filters": lambda: conv3x3(normal(1, 8, 4, 4), normal(72, 8, 3, 3), "f4x4"),
    "fused_mma": partial(run_conv3x3, "fused_mma", c=20),
    "few_channels": lambda: conv3x3(normal(1, 3, 8, 40), normal(8, 3, 3, 3)),
    "shifted_rows": lambda: gemv(normal(70), normal(70, 67)),
    "few_pixels": lambda: conv1x1(normal(1, 300, 1, 1), normal(2, 300)),
    "transpose": run_transpose,
    **{name: partial(run_edges, f"{name}.cu") for name in ("program", "mended")},
    "probe": partial(PROBES["sts128"].run, warps=2, passes=1),
    "sparse_nchw": partial(run_sparse, "NCHW"),
    "sparse_nhwc": partial(run_sparse, "NHWC"),
}


@cache
def capture(case):
    """The launches that a case makes, checked, each with its arguments as they were before it."""
    launches = []

    def keep(launch):
        launches.append(launch._replace(args=[arg.copy(order="K") for arg in launch.args]))

    with devices.device("simulator"), devices.checked(), watching(keep):
        CASES[case]()
    return launches


def barriers_by_source(ptx):
    """Where in the PTX each barrier of the source ended up. Unrolling makes copies of one."""
    files = dict(re.findall(r'\.file\s+(\d+)\s+"(.*)"', ptx))
    spans = {}
    for part in re.finditer(r"\.loc\s+(\d+) (\d+)(?s:.*?)(?=\.loc|\Z)", ptx):
        for nth, barrier in enumerate(BARRIER.finditer(ptx, *part.span())):  # one asm, several
            spans.setdefault((files[part[1]], int(part[2]), nth), []).append(barrier.span())
    return spans


def is_in_another_kernel(span, launch):
    """Of the same file, as three_pass.cu has several."""
    above = re.findall(r"\.(entry|func)\s+(\w*)", launch.compiled.ptx[: span[0]])
    kind, name = above[-1]
    return kind == "entry" and name != launch.symbol


def fault_without(spans, launch):
    ptx = launch.compiled.ptx
    for start, stop in reversed(spans):
        ptx = ptx[:start] + ptx[stop:]
    args = [arg.copy(order="K") for arg in launch.args]
    try:
        Program(ptx).launch(launch.symbol, launch.grid, launch.block, args, launch.shared_mem)
    except KernelFault as fault:
        return str(fault)
    return "no fault"


@pytest.mark.parametrize("case", CASES)
def test_every_barrier_is_missed_when_removed(case):
    verdicts = {
        place: fault_without(spans, launch)
        for launch in capture(case)
        for place, spans in barriers_by_source(launch.compiled.ptx).items()
        if not all(is_in_another_kernel(span, launch) for span in spans)
    }
    assert verdicts
    assert not {
        place: text for place, text in verdicts.items() if not re.search("race|unwritten", text)
    }


def test_the_cases_reach_every_barrier_under_kernels():
    """So a new kernel cannot be forgotten. Those that use hopper.cuh are in test_tuned_hopper."""
    written = {}
    for path in KERNELS.rglob("*.cu"):
        texts = sources.read_file(path).written
        if not any(name.endswith("hopper.cuh") for name in texts):
            for name, text in texts.items():
                written[Path(name).name] = len(SOURCE_BARRIER.findall(re.sub("//.*", "", text)))
    places = {
        place
        for case in CASES
        for launch in capture(case)
        for place in barriers_by_source(launch.compiled.ptx)
    }
    reached = Counter(Path(file).name for file, _, _ in places)
    assert any(written.values())
    assert not Counter(written) - reached, "add a line to CASES for the barriers of these files"
