"""The int32 matrix product: the ladder of our kernels beside CuPy's `@`.

cuBLAS has none. Its int8 product is timed too, which is right only for values that fit 8 bits.
"""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from functools import partial

import numpy as np

from warpbook.bench.baselines import cublas
from warpbook.bench.experiment import Experiment, Work, positive, sizes_in
from warpbook.bench.rows import INT8_ROW, Row
from warpbook.bench.trial import Prepared, checked_error, trial
from warpbook.ops import matmul
from warpbook.ops.limits import check_axes, runnable
from warpbook.runtime.base import Array
from warpbook.runtime.devices import current_device

CASE = "M{}_N{}_K{}"
SHAPE = (1025, 1031, 1035)
CHECK_SHAPE = (35, 79, 19)


class Problem:
    def __init__(self, m: int, n: int, k: int, largest: int = 5) -> None:
        check_axes({"a": (m, k), "b": (k, n), "the result": (m, n)})
        self.shape = (m, n, k)
        self.xp = current_device().xp
        draw = partial(np.random.default_rng(0).integers, -largest, largest + 1, dtype=np.int32)
        self.a, self.b = self.xp.asarray(draw((m, k))), self.xp.asarray(draw((k, n)))
        self.expected = matmul.reference(self.a, self.b)

    def launch(self, name: str) -> Prepared:
        c = self.xp.empty_like(self.expected)
        if name == "cupy":
            return Prepared(partial(self.xp.matmul, self.a, self.b, out=c), c)
        plan = matmul.plan(*self.shape, name)
        workspace = self.xp.empty(plan.workspace_bytes, np.uint8)
        return Prepared(
            partial(plan.run, self.a, self.b, c, workspace), c, plan.workspace_bytes, plan.name
        )

    def launch_int8(self) -> Prepared:
        """The vendor gets its operands narrowed, padded and ordered for it, outside its time."""
        a, b_columns = self._padded_bytes(self.a), self._padded_bytes(self.b.T)
        c = self.xp.empty((len(a), len(b_columns)), np.int32)
        m, n, _ = self.shape
        return Prepared(partial(cublas.gemm_int8, a, b_columns, c), c[:m, :n], None)

    def _padded_bytes(self, matrix: Array) -> Array:
        height, width = matrix.shape
        sides = [side + -side % cublas.INT8_MULTIPLE for side in matrix.shape]
        padded: Array = self.xp.zeros(sides, np.int8)
        padded[:height, :width] = matrix
        return padded


def rows(m: int, n: int, k: int) -> Iterator[Row]:
    problem = Problem(m, n, k)
    for name in (*matmul.LADDER, "auto", "cupy"):
        row = Row("matmul", CASE.format(m, n, k), name, math="int32")
        yield trial(row, partial(problem.launch, name), problem.expected)
    row = Row("matmul", CASE.format(m, n, k), INT8_ROW, math="int32", options="values=int8")
    yield trial(row, problem.launch_int8, problem.expected)


def check() -> Iterator[tuple[str, float, float]]:
    problem = Problem(*CHECK_SHAPE, largest=2**31 - 1)
    for name in runnable(matmul.KERNEL_NAMES):
        yield name, checked_error(problem.launch(name), problem.expected), 0.0


def add_arguments(parser: ArgumentParser) -> None:
    meanings = ("rows of A", "columns of B", "terms in each sum")
    for axis, size, meaning in zip("mnk", SHAPE, meanings, strict=True):
        parser.add_argument(
            f"-{axis}", f"--{axis}", type=positive, default=size, help=f"{meaning} ({size})"
        )


def bench(args: Namespace) -> Iterator[Row]:
    return rows(args.m, args.n, args.k)


EXPERIMENT = Experiment(
    summary="int32 matrix product, beside CuPy's and cuBLAS's int8 one",
    check=check,
    measure=lambda quick: rows(*SHAPE),
    add_arguments=add_arguments,
    bench=bench,
    case=lambda case, data_format: rows(*sizes_in(case, CASE)),
    work=lambda case: Work.of_product(*sizes_in(case, CASE)),
)
