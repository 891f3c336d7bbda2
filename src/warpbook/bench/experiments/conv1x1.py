"""Dense 1×1 convolution: each number of splits, beside cuBLAS, cuDNN and PyTorch in float32."""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from warpbook.bench.baselines import cublas, cudnn, torch_conv
from warpbook.bench.experiment import Experiment, Work, positive
from warpbook.bench.inputs import normal
from warpbook.bench.paper import case_name, parse_case
from warpbook.bench.rows import Row, by_time
from warpbook.bench.trial import Prepared, checked_error, trial
from warpbook.ops import conv1x1
from warpbook.ops.limits import check_axes, runnable
from warpbook.ops.plan import ConvShape
from warpbook.runtime.devices import current_device

SHAPE = ConvShape(n=1, c=1024, h=14, w=14, k=512)
SPLITS = (1, 2, 4, 8, 16)
LARGE_BATCH = SHAPE._replace(n=32)  # where there are tiles enough without splitting
FEW_TILES = ConvShape(n=1, c=2048, h=7, w=7, k=512)  # where splitting within blocks is not enough
CHECK_SHAPE = ConvShape(n=2, c=76, h=6, w=6, k=35)  # whole loads, but no whole tiles or shares
CHECK_LIMIT = 2e-6
CUDNN_ALGORITHMS = (
    "implicit_gemm",
    "implicit_precomp_gemm",
    "gemm",
)  # the rest need larger filters


class Problem:
    def __init__(self, shape: ConvShape) -> None:
        check_axes({"x": shape.input_shape("NCHW"), "the result": shape.output_shape("NCHW")})
        self.shape, self.xp = shape, current_device().xp
        self.x = normal(*shape.input_shape("NCHW"), seed=1)
        self.w = normal(shape.k, shape.c, 1, 1, seed=2)
        self.expected = conv1x1.reference(self.x, self.w)

    def row(self, name: str, options: str = "") -> Row:
        return Row("conv1x1", case_name(self.shape), name, "NCHW", options=options)

    def ours(self, kernel: str, splits: int | None = None) -> Prepared:
        plan = conv1x1.plan(self.shape, kernel, splits)
        y = self.xp.empty(self.expected.shape, np.float32)
        workspace = self.xp.empty(plan.workspace_bytes, np.uint8)
        run = partial(plan.run, self.x, self.w, y, workspace)
        return Prepared(run, y, plan.workspace_bytes, plan.name)

    def cublas(self) -> Prepared:
        y = self.xp.empty(self.expected.shape, np.float32)
        x, out = (each.reshape(*each.shape[:2], -1) for each in (self.x, y))
        return Prepared(partial(cublas.gemm, self.w[:, :, 0, 0], x, out), y, None)

    def cudnn(self, algorithm: str) -> Prepared:
        convolution = cudnn.Convolution(self.shape, algorithm, "NCHW", "fp32", size=1)
        y = self.xp.empty(self.expected.shape, np.float32)
        workspace = self.xp.empty(convolution.workspace_bytes, np.uint8)
        return Prepared(partial(convolution.run, self.x, self.w, y, workspace), y, workspace.size)


def rows(shape: ConvShape, splits: Sequence[int]) -> Iterator[Row]:
    problem = Problem(shape)
    measure = partial(trial, expected=problem.expected)
    for kernel in conv1x1.LADDER:
        for count in splits:
            row = problem.row(kernel, f"splits={count}")
            yield measure(row, partial(problem.ours, kernel, count))
    yield measure(problem.row("auto"), partial(problem.ours, "auto"))
    yield measure(problem.row("cublas"), problem.cublas)
    tried = [
        measure(problem.row("cudnn", f"algorithm={name}"), partial(problem.cudnn, name))
        for name in CUDNN_ALGORITHMS
    ]
    yield min(tried, key=by_time)
    yield torch_conv.measure(problem.row("torch"), problem.x, problem.w, problem.expected)


def measure(quick: bool) -> Iterator[Row]:
    for shape in (SHAPE, LARGE_BATCH):
        yield from rows(shape, SPLITS)
    if not quick:
        yield from rows(FEW_TILES, splits=())


def check() -> Iterator[tuple[str, float, float]]:
    problem = Problem(CHECK_SHAPE)
    for kernel in runnable(conv1x1.KERNEL_NAMES):
        yield kernel, checked_error(problem.ours(kernel), problem.expected), CHECK_LIMIT


def add_arguments(parser: ArgumentParser) -> None:
    add, (n, c, height, _, k) = parser.add_argument, SHAPE
    add("-n", "--n", type=positive, default=n, help=f"images ({n})")
    add("-c", "--c", type=positive, default=c, help=f"input channels ({c})")
    add("-k", "--k", type=positive, default=k, help=f"filters ({k})")
    add("--height", type=positive, default=height, help=f"({height})")
    add("--width", type=positive, help="(the same as the height)")
    counts = range(1, conv1x1.MAX_SPLITS + 1)
    add(
        "--splits",
        type=int,
        nargs="+",
        choices=counts,
        default=SPLITS,
        metavar=f"1..{counts[-1]}",
        help=f"the numbers of splits to try {SPLITS}",
    )


def bench(args: Namespace) -> Iterator[Row]:
    shape = ConvShape(args.n, args.c, args.height, args.width or args.height, args.k)
    return rows(shape, args.splits)


def work(case: str) -> Work:
    n, c, height, width, k = parse_case(case)
    return Work.of_product(k, n * height * width, c)


EXPERIMENT = Experiment(
    summary="Dense 1×1 convolution with split sums, beside cuBLAS, cuDNN and PyTorch",
    check=check,
    measure=measure,
    add_arguments=add_arguments,
    bench=bench,
    case=lambda case, data_format: rows(parse_case(case), SPLITS),
    work=work,
)
