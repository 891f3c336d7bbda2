import itertools
from dataclasses import replace

import pytest

import warpbook as wb
from warpbook.ops.probes import PROBES
from warpbook.ops.winograd import fused_kernel
from warpbook.runtime.compiler import compile_source
from warpbook.runtime.occupancy import occupancy
from warpbook.views.listing import describe

pytestmark = pytest.mark.nvrtc

SMALL = 'extern "C" __global__ void small(float* x) { x[threadIdx.x] = 1; }'


@pytest.mark.parametrize(
    ("arch", "threads", "shared_mem", "expected"),
    [
        ("sm_80", 256, 0, (8, 64, 64, "warps")),
        ("sm_80", 33, 0, (32, 64, 64, "warps")),
        ("sm_80", 32, 0, (32, 32, 64, "blocks")),
        ("sm_80", 256, 40 * 1024, (4, 32, 64, "shared memory")),
        ("sm_80", 256, 40 * 1024 + 1, (3, 24, 64, "shared memory")),  # each reserves 1 KB more
        ("sm_75", 256, 32 * 1024, (2, 16, 32, "shared memory")),
        ("sm_86", 1024, 0, (1, 32, 48, "warps")),
        ("sm_90a", 128, 227 * 1024, (1, 4, 64, "shared memory")),
        ("sm_90a", 128, 228 * 1024, (0, 0, 64, "shared memory")),
    ],
)
def test_the_tightest_limit_decides(arch, threads, shared_mem, expected):
    assert occupancy(compile_source(SMALL, arch=arch), "small", threads, shared_mem) == expected


def test_the_fused_kernels_registers_allow_one_block():
    with wb.device("simulator"):
        kernel = fused_kernel("sts64")
    found = occupancy(kernel.compiled, kernel.symbol, 256, 48 * 1024)
    assert (found.blocks, found.fraction, found.limited_by) == (1, 0.125, "registers")


@pytest.mark.parametrize(("arch", "warps"), [("sm_103", 64), ("sm_110", 48), ("sm_121", 48)])
def test_the_newest_cards_are_listed(arch, warps):
    assert occupancy(replace(compile_source(SMALL), arch=arch), "small", 256).warps == warps


def test_a_card_that_is_not_listed_has_a_listing_but_no_occupancy():
    compiled = replace(compile_source(SMALL), arch="sm_990")
    assert occupancy(compiled, "small", 256) is None
    assert describe(compiled, "small", 256).endswith("0 bytes shared")


def test_an_impossible_block_is_refused():
    with pytest.raises(ValueError, match="threads is 0"):
        occupancy(compile_source(SMALL), "small", 0)


@pytest.mark.gpu
def test_the_driver_agrees():
    import cupy

    with wb.device("gpu"):
        kernels = [fused_kernel("sts64"), PROBES["lds128"].kernel, PROBES["sts32"].kernel]
    sizes = list(itertools.product((32, 49, 96, 160, 256), (0, 1, 5000, 12345, 30000)))
    for kernel in kernels:
        module = cupy.RawModule(path=str(kernel.compiled.cubin_path))
        function = module.get_function(kernel.symbol).kernel.ptr
        for threads, shared_mem in sizes:
            theirs = cupy.cuda.driver.occupancyMaxActiveBlocksPerMultiprocessor(
                function, threads, shared_mem
            )
            ours = occupancy(kernel.compiled, kernel.symbol, threads, shared_mem)
            assert ours.blocks == theirs, (kernel.symbol, threads, shared_mem)
