"""Batched GEMV in both memory orders, beside cuBLAS and, on the CPU, NumPy."""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from functools import partial

import numpy as np

from warpbook.bench.baselines import cublas
from warpbook.bench.experiment import Experiment, Work, positive, sizes_in
from warpbook.bench.inputs import normal
from warpbook.bench.rows import CPU_ROW, Row, by_time
from warpbook.bench.trial import Prepared, checked_error, copies_past_l2, trial
from warpbook.ops import gemv
from warpbook.ops.gemv import GemvShape
from warpbook.ops.limits import check_axes
from warpbook.runtime.base import Array
from warpbook.runtime.devices import current_device
from warpbook.runtime.timer import time_on_host

BATCHES = (10, 100)
SIDE = 1000
UNALIGNED_SIDE = 1001  # three rows or columns in four do not start on 16 bytes
ORDERS = ("row", "column")
CHECK_SIZES = (3, 79, 35)
CHECK_LIMIT = 2e-6
CPU_REPEATS = 5


def case_name(shape: GemvShape) -> str:
    return f"{shape.order}_b{shape.batch}_N{shape.n}_K{shape.k}"


def parse_case(case: str) -> GemvShape:
    batch, n, k = sizes_in(case, "(?:row|column)_b{}_N{}_K{}")
    return GemvShape(batch, k, n, order=case.partition("_")[0])


def work(case: str) -> Work:
    shape = parse_case(case)
    return Work(*(shape.batch * each for each in Work.of_product(1, shape.n, shape.k)))


class Problem:
    """One batch. Both memory orders hold the same values, and so share an answer."""

    def __init__(self, batch: int, k: int, n: int) -> None:
        check_axes({"b": (batch, k, n)})
        self.a, self.b = normal(batch, k, seed=1), normal(batch, k, n, seed=2)
        self.expected = gemv.reference(self.a, self.b)

    def shape(self, order: str) -> GemvShape:
        batch, k, n = self.b.shape
        return GemvShape(batch, k, n, order)

    def copy_of_b(self, order: str) -> Array:
        return gemv.stored(gemv.stored(self.b, order).copy(order="C"), order)

    def launch(self, name: str, order: str) -> Prepared:
        """Each launch has a b of its own, so that taking turns keeps b out of the L2 cache."""
        xp, a, b = current_device().xp, self.a, self.copy_of_b(order)
        y = xp.empty(self.expected.shape, np.float32)
        if name == "cublas_gemv":
            return Prepared(partial(cublas.gemv, a, b, y), y, None)
        if name == "cublas_gemm":
            return Prepared(partial(cublas.gemm, a[:, None], b, y[:, None]), y, None)
        plan = gemv.plan(self.shape(order), name)
        workspace = xp.empty(plan.workspace_bytes, np.uint8)
        run = partial(plan.run, a, gemv.stored(b, order), None, y, workspace)
        return Prepared(run, y, plan.workspace_bytes, plan.name)

    def launch_on_cpu(self, function: str, order: str) -> Prepared:
        a = self.a.get()
        b = gemv.stored(gemv.stored(self.b, order).get(order="C"), order)
        y = np.empty(self.expected.shape, np.float32)
        if function == "einsum":
            return Prepared(partial(np.einsum, "bk,bkn->bn", a, b, out=y), y)
        return Prepared(partial(np.matmul, a[:, None], b, out=y[:, None]), y)


def kernels_for(order: str) -> list[str]:
    return [*(kernel for kernel in gemv.ORDERS if gemv.ORDERS[kernel] == order), "auto"]


def cpu_row(problem: Problem, order: str) -> Row:
    """The faster of BLAS and NumPy's own loop. BLAS's threads can crawl where cores are shared."""
    case, expected = case_name(problem.shape(order)), problem.expected.get()
    tried = [
        trial(
            Row("gemv", case, CPU_ROW, options=f"device=cpu function={function}"),
            partial(problem.launch_on_cpu, function, order),
            expected,
            timer=lambda calls: time_on_host(calls[0], CPU_REPEATS),
        )
        for function in ("einsum", "matmul")
    ]
    return min(tried, key=by_time)


def rows(batch: int, k: int, n: int, *orders: str, with_cpu: bool = True) -> Iterator[Row]:
    problem = Problem(batch, k, n)
    copies = copies_past_l2(problem.b.nbytes)
    for order in orders:
        case = case_name(problem.shape(order))
        for name in (*kernels_for(order), "cublas_gemv", "cublas_gemm"):
            row = Row("gemv", case, name, options=f"copies={copies}")
            yield trial(row, partial(problem.launch, name, order), problem.expected, copies)
    # Last, as NumPy's threads spin for a while after a call, which could delay the GPU's launches.
    for order in orders if with_cpu else ():
        yield cpu_row(problem, order)


def measure(quick: bool) -> Iterator[Row]:
    for batch in BATCHES[:1] if quick else BATCHES:
        yield from rows(batch, SIDE, SIDE, *ORDERS, with_cpu=batch == BATCHES[0])
    if not quick:
        yield from rows(BATCHES[0], UNALIGNED_SIDE, UNALIGNED_SIDE, *ORDERS, with_cpu=False)


def check() -> Iterator[tuple[str, float, float]]:
    problem = Problem(*CHECK_SIZES)
    for name, order in gemv.ORDERS.items():
        yield name, checked_error(problem.launch(name, order), problem.expected), CHECK_LIMIT


def add_arguments(parser: ArgumentParser) -> None:
    add, batch, side = parser.add_argument, BATCHES[0], SIDE
    add("-b", "--batch", type=positive, default=batch, help=f"vector-matrix products ({batch})")
    add("-k", "--k", type=positive, default=side, help=f"rows of each matrix ({side})")
    add("-n", "--n", type=positive, default=side, help=f"columns of each matrix ({side})")
    add("--order", choices=ORDERS, help="the matrices' memory order (both)")


def bench(args: Namespace) -> Iterator[Row]:
    orders = [args.order] if args.order else ORDERS
    return rows(args.batch, args.k, args.n, *orders)


EXPERIMENT = Experiment(
    summary="Batched vector-matrix products, beside cuBLAS and, on the CPU, NumPy",
    check=check,
    measure=measure,
    add_arguments=add_arguments,
    bench=bench,
    case=lambda case, data_format: rows(*parse_case(case)),
    work=work,
)
