"""What each rung below the paper's kernel costs. test_conv3x3.py holds that they are right."""

from functools import cache

import numpy as np
import pytest

import warpbook as wb
from warpbook.bench.experiments.conv3x3 import OFF_PAPER
from warpbook.bench.paper import PAPER_CASES, parse_case
from warpbook.ops.conv3x3 import plan
from warpbook.ops.plan import ConvShape
from warpbook.ops.rungs import RUNGS

SHAPE = ConvShape(n=32, c=32, h=2, w=2, k=16)  # 32 tiles, with 4 of their 16 inputs in the image
WARP_PRODUCTS = 16 * 32 * SHAPE.c * SHAPE.k // 32
SECTOR_FLOATS = 8


@cache
def launches(kernel):
    x = np.ones(SHAPE.input_shape("CHWN"), np.float32)
    w = np.ones(SHAPE.filter_shape("CHWN"), np.float32)
    with wb.device("simulator"), wb.trace() as records:
        wb.conv3x3(x, w, kernel, "CHWN")
    return records


@pytest.mark.parametrize("kernel", RUNGS)
def test_a_rung_makes_16_products_a_tile_in_registers(kernel):
    assert sum(each.opcodes().get("fma.rn.f32", 0) for each in launches(kernel)) == WARP_PRODUCTS
    assert not any(each.totals.local_accesses for each in launches(kernel))


def test_only_three_pass_stores_more_than_the_result():
    stored = {
        kernel: SECTOR_FLOATS * sum(each.totals.store_sectors for each in launches(kernel))
        for kernel in RUNGS
    }
    y, u, v, m = 32 * 16 * 4, 16 * 32 * 16, 16 * 32 * 32, 16 * 16 * 32
    assert stored == {"per_tile": y, "three_pass": u + v + m + y, "fused_simple": y}
    with wb.device("simulator"):
        assert [plan(SHAPE, kernel).workspace_bytes for kernel in RUNGS] == [0, 4 * (u + v + m), 0]


def test_fusing_leaves_the_product_as_it_was():
    product, (fused,) = launches("three_pass")[1], launches("fused_simple")
    assert product.totals.shared_loads == fused.totals.shared_loads == 2 * WARP_PRODUCTS


def test_three_pass_needs_under_a_gigabyte_in_the_benchmark():
    with wb.device("simulator"):
        for shape in (*map(parse_case, PAPER_CASES), *OFF_PAPER):
            assert plan(shape, "three_pass").workspace_bytes < 1e9


@pytest.mark.gpu
def test_three_pass_indexes_a_workspace_past_32_bits():
    import cupy

    if cupy.cuda.Device().mem_info[0] < 24e9:
        pytest.skip("needs 24 GB of free memory")
    x = cupy.random.default_rng(0).standard_normal((150_000_000, 1, 1, 1), np.float32)
    y = wb.conv3x3(x, cupy.ones((1, 1, 3, 3), np.float32), "three_pass")  # v has 2.4e9 floats
    assert float(abs(y - x).max()) < 1e-4
    cupy.get_default_memory_pool().free_all_blocks()
