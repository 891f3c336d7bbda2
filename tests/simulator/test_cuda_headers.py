"""Kernels that use <mma.h>, cooperative groups and cuda::barrier, with their usual mistakes."""

import functools
from pathlib import Path

import numpy as np
import pytest

import warpbook as wb
from warpbook.runtime.compiler import compile_file
from warpbook.simulator import Program

pytestmark = pytest.mark.nvrtc

SOURCE = Path(__file__).parent / "faulty" / "headers.cu"
LINES = SOURCE.read_text(encoding="utf-8").splitlines()
X = np.random.default_rng(0).integers(-3, 4, 1024).astype(np.float32)


@functools.cache
def program(arch):
    compiled = compile_file(SOURCE, arch)
    return Program(compiled.ptx, compiled.sources)


def run(kernel, mistake=0, arch="sm_80"):
    x = X.copy()
    program(arch).launch(kernel, (1, 1, 1), (128, 1, 1), [x, np.int32(mistake)])
    return x


def test_wmma_squares_a_matrix():
    a = X[:256].reshape(16, 16)
    np.testing.assert_array_equal(run("square")[:256].reshape(16, 16), a @ a)


@pytest.mark.parametrize("arch", ["sm_80", "sm_90a"])
def test_a_barrier_object_orders_a_copy(arch):
    np.testing.assert_array_equal(run("mirror", arch=arch)[512:640], X[127::-1])


def test_a_tile_of_two_warps_orders_its_own_threads():
    np.testing.assert_array_equal(run("swap")[:128], X[np.arange(128) ^ 63])


@pytest.mark.parametrize(
    ("kernel", "mistake", "text", "words"),
    [
        ("square", 1, "load_matrix_sync(a,", "Shared-memory race"),
        ("square", 2, "load_matrix_sync(a,", "all 32 lanes"),
        ("square", 3, "load_matrix_sync(a,", "Misaligned wmma.*8 elements"),
        ("square", 4, "load_matrix_sync(a,", "different pointers"),
        ("square", 5, "store_matrix_sync(", "Out-of-bounds write"),
        ("mirror", 1, "arrive_and_wait", "never end.*lacks 1 of its 129"),
        ("swap", 1, "= values[", "Shared-memory race"),
        ("whole_grid", 0, "grid.sync()", "grid.*second launch"),
    ],
)
def test_a_mistake_is_blamed_on_its_line(kernel, mistake, text, words):
    with pytest.raises(wb.KernelFault, match=words) as caught:
        run(kernel, mistake)
    assert text in LINES[caught.value.line - 1]
