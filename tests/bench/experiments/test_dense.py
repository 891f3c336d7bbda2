"""The matmul, gemv and conv1x1 experiments, and the cuBLAS binding that they rest on."""

import argparse

import numpy as np
import pytest

from warpbook.bench import experiments
from warpbook.bench.baselines import cublas
from warpbook.bench.experiments.matmul import Problem
from warpbook.bench.rows import is_vendor
from warpbook.bench.trial import checked_error
from warpbook.ops import conv1x1, gemv, matmul
from warpbook.runtime import devices


@pytest.mark.parametrize(
    ("name", "kernels"),
    [("matmul", matmul.LADDER), ("gemv", gemv.ORDERS), ("conv1x1", conv1x1.LADDER)],
)
def test_the_check_covers_every_kernel(name, kernels):
    with devices.device("simulator"):
        checks = list(experiments.load(name).check())
    assert {kernel for kernel, error, limit in checks if error <= limit} >= set(kernels)


@pytest.mark.parametrize(
    ("experiment", "case", "work"),
    [
        ("matmul", "M2_N3_K5", (60, 4 * (10 + 15 + 6))),
        ("gemv", "column_b2_N3_K5", (60, 4 * 2 * (5 + 15 + 3))),
        ("conv1x1", "N2_C3_H1_W5_K7", (420, 4 * (30 + 21 + 70))),
        ("conv3x3", "N2_C3_H1_W5_K7", (9 * 420, 4 * (30 + 9 * 21 + 70))),
        ("sparse", "layer12_z50", (1024**2 * 49, 4 * (1024**2 / 2 + 2 * 1024 * 49))),
        ("sparse", "layers_in_turn", None),
        ("conv1x1", "mine", None),
        ("unknown", "M2_N3_K5", None),
    ],
)
def test_work_of_a_case(experiment, case, work):
    assert experiments.work(experiment, case) == work


@pytest.mark.gpu
@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("matmul", "-m 35 -n 79 -k 19"),
        ("gemv", "-b 3 -k 790 -n 350"),
        ("conv1x1", "-n 2 -c 19 -k 35 --height 3 --width 5 --splits 3"),
    ],
)
def test_bench_times_every_implementation(name, words):
    experiment, parser = experiments.load(name), argparse.ArgumentParser()
    experiment.add_arguments(parser)
    with devices.device("gpu"):
        rows = list(experiment.bench(parser.parse_args(words.split())))
    assert {row.status for row in rows} <= {"ok", "missing", "unsupported"}
    timed = {row.implementation for row in rows if row.status == "ok"}
    assert "auto" in timed
    assert any(map(is_vendor, timed))


@pytest.mark.gpu
@pytest.mark.parametrize(("a_order", "b_order"), ["CC", "CF", "FC", "FF"])
def test_cublas_is_float32_in_either_memory_order(a_order, b_order):
    import cupy

    rng = np.random.default_rng(0)
    a, b = (rng.standard_normal(shape, np.float32) for shape in ((64, 128), (128, 96)))
    c = cupy.empty((64, 96), np.float32)
    cublas.gemm(cupy.asarray(a, order=a_order), cupy.asarray(b, order=b_order), c)
    np.testing.assert_allclose(c.get(), a.astype(float) @ b, atol=1e-4)  # TF32 is off by 1e-2


@pytest.mark.gpu
@pytest.mark.parametrize(("largest", "right"), [(127, True), (200, False)])
def test_the_int8_product_is_right_only_for_values_that_fit(largest, right):
    with devices.device("gpu"):
        problem = Problem(35, 79, 19, largest)
        assert (checked_error(problem.launch_int8(), problem.expected) == 0) == right
