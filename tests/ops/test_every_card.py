"""Every kernel compiles for every generation of card, and its launches fit that card's limits.

Nothing runs here. The device only stands in for a card, so that the operations choose, compile and
validate exactly what they would launch on it.
"""

import functools

import numpy as np
import pytest

import warpbook as wb
from warpbook.ops import conv1x1, conv3x3, gemv, matmul
from warpbook.ops.limits import CardTooOld
from warpbook.paths import KERNELS
from warpbook.runtime import devices
from warpbook.runtime.compiler import compile_file
from warpbook.runtime.simulated import Simulator

# Kilobytes of shared memory that a block may have, from the CUDA programming guide.
SHARED_KB = {75: 64, 80: 163, 86: 99, 89: 99, 90: 227, 120: 99}


class Card(Simulator):
    def __init__(self, capability):
        self.capability = capability
        self.max_shared_bytes = SHARED_KB[capability] * 1024
        self.launched = []

    def bind(self, compiled, symbol, check, ignore):
        return lambda *launch: self.launched.append(compiled)


make_card = functools.cache(Card)


@pytest.fixture(params=SHARED_KB, ids="sm_{}".format)
def card(request, monkeypatch):
    monkeypatch.setattr(devices, "_simulator", lambda: make_card(request.param))
    with wb.device("simulator"):
        yield devices.current_device()


def zeros(*shape):
    return np.zeros(shape, np.int8)


CALLS = [
    (wb.matmul, matmul.KERNEL_NAMES, (zeros(1025, 1035), zeros(1035, 1031))),
    (wb.gemv, gemv.KERNEL_NAMES, (zeros(10, 1000), zeros(10, 1000, 1000))),
    (wb.gemv, ["auto"], (zeros(100_000), zeros(100_000, 8))),
    (wb.conv1x1, conv1x1.KERNEL_NAMES, (zeros(1, 1024, 14, 14), zeros(512, 1024))),
    (wb.conv3x3, conv3x3.KERNEL_NAMES, (zeros(32, 256, 14, 14), zeros(256, 256, 3, 3))),
    (wb.conv3x3, ["auto"], (zeros(32, 64, 56, 56), zeros(64, 64, 3, 3))),
]


@pytest.mark.parametrize(("operation", "kernels", "operands"), CALLS)
def test_a_kernel_launches_or_says_why_not(card, operation, kernels, operands):
    for kernel in kernels:
        card.launched.clear()
        try:
            operation(*operands, kernel=kernel)
        except CardTooOld:
            assert kernel != "auto" and card.capability != 90
        else:
            assert {compiled.arch for compiled in card.launched} == {card.arch}


@pytest.mark.parametrize("pattern", ["banks/*.cu", "brighten/*.cu", "sparse/csr.cu"])
def test_the_kernels_of_no_operation_compile(card, pattern):
    compiled = [compile_file(path, card.arch) for path in KERNELS.glob(pattern)]
    assert compiled and all(each.entries and each.cubin for each in compiled)


def test_a_generated_layer_launches(card):
    card.launched.clear()
    wb.compile_sparse(np.eye(16))(zeros(1, 16, 8, 8))
    assert [compiled.arch for compiled in card.launched] == [card.arch]
