import re
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from warpbook.bench.mobilenet import pruned
from warpbook.ops.sparse import compile_sparse
from warpbook.ops.sparse.generator import KERNEL_NAME, compile_design, share_channels
from warpbook.runtime.devices import current_device
from warpbook.runtime.simulated import Simulator


@pytest.mark.parametrize("data_format", ["NCHW", "NHWC"])
def test_each_non_zero_is_one_fma_with_its_bits_as_the_constant(data_format):
    w = pruned(20, 33, 80)
    w[w == 0] = np.resize(np.float32([0.0, -0.0]), np.sum(w == 0))
    layer = compile_sparse(w, np.ones(20), relu=True, data_format=data_format, rows=8, groups=3)
    ptx = compile_design(layer.design(1, 49), current_device().arch).ptx
    for code in (layer.source, ptx):
        assert code.count("fma") == np.count_nonzero(w) == 132
        constants = re.findall(r"fma\.rn\.f32 \w+, \w+, 0f(\w{8}),", code)
        assert sorted(int(bits, 16) for bits in constants) == sorted(w[w != 0].view(np.uint32))


def test_a_row_block_loads_each_channel_that_it_uses_once_and_no_other():
    w = pruned(16, 40, 90)
    slots = compile_sparse(w, rows=4, groups=2).source.split("// rows")[1:]
    assert len(slots) == 4 * 2
    for block, first, second in zip(w.reshape(4, 4, 40), slots[::2], slots[1::2], strict=True):
        loaded = re.findall(r"ld\.\S+ x(\d+),", first + second)
        assert list(map(int, loaded)) == np.flatnonzero(block.any(axis=0)).tolist()


@given(counts=st.lists(st.integers(0, 16), max_size=100), groups=st.integers(1, 8))
def test_groups_get_about_the_same_number_of_instructions(counts, groups):
    counts = np.array(counts, int)
    shares = share_channels(np.arange(16)[:, None] < counts, groups)
    assert np.concatenate(shares).tolist() == np.flatnonzero(counts).tolist()
    costs = np.array([counts[share].sum() + len(share) for share in shares])
    assert len(costs) == groups
    assert abs(costs - costs.mean()).max() <= counts.max(initial=0) + 1


@pytest.mark.parametrize("arch", ["sm_75", "sm_86", "sm_89", "sm_90a", "sm_120"])
def test_generated_code_compiles_for_every_card_and_stays_in_registers(arch):
    card = Simulator()
    card.capability = int(arch[3:].rstrip("a"))
    for data_format in ("NCHW", "NHWC"):
        layer = compile_sparse(pruned(16, 40, 90), data_format=data_format, groups=2)
        design = replace(layer.design(1, 49), device=card, residual=True)
        assert compile_design(design, arch).resources(KERNEL_NAME).stack_bytes == 0
