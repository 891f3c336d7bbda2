"""3×3 convolution: our kernels beside cuDNN and PyTorch, on the paper's shapes and off them."""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from warpbook.bench import machine
from warpbook.bench.baselines import cudnn, torch_conv
from warpbook.bench.experiment import Experiment, Work, positive
from warpbook.bench.inputs import normal
from warpbook.bench.paper import BATCHES, LAYERS, case_name, layer_shape, parse_case
from warpbook.bench.rows import PROXY_ROW, Row, by_time
from warpbook.bench.trial import Prepared, Unsupported, checked_error, trial
from warpbook.ops import tuned
from warpbook.ops.call import check_size
from warpbook.ops.conv3x3 import KERNEL_NAMES, filter_format, plan, reference, reorder
from warpbook.ops.plan import DATA_FORMATS, ConvShape, Plan
from warpbook.ops.rungs import RUNGS
from warpbook.ops.tuned import fused
from warpbook.runtime.devices import current_device

OFF_PAPER = (
    *(layer_shape(layer, n) for layer in LAYERS for n in (1, 8)),
    ConvShape(n=64, c=1, h=28, w=28, k=32),  # MNIST
    ConvShape(n=8, c=3, h=224, w=224, k=64),  # VGG's first four layers
    ConvShape(n=8, c=64, h=224, w=224, k=64),
    ConvShape(n=8, c=64, h=112, w=112, k=128),
    ConvShape(n=8, c=128, h=112, w=112, k=128),
    ConvShape(n=8, c=128, h=45, w=80, k=128),  # a 16:9 frame
)
LADDER = ("direct", *RUNGS, "sts64", *tuned.PLANNERS)
FUSED = (fused.MMA, fused.WGMMA)  # slow in CHWN, which they are not made for
LADDER_SHAPE = layer_shape("Conv2", 32)
CHECK_SHAPE = ConvShape(n=3, c=11, h=5, w=4, k=9)  # no size is a multiple of any tile
CHECK_LIMIT = 5e-6

# The algorithms that can win, and so are tried again in NHWC and with TF32.
CONTENDERS = ("implicit_gemm", "implicit_precomp_gemm", "winograd", "winograd_nonfused")


@dataclass(frozen=True)
class Problem:
    """The inputs of one case in one data format, and the float64 answer."""

    shape: ConvShape
    data_format: str
    x: Any
    w: Any
    expected: Any

    @classmethod
    def random(cls, shape: ConvShape) -> "Problem":
        x = normal(shape.n, shape.c, shape.h, shape.w, seed=1)
        w = normal(shape.k, shape.c, 3, 3, seed=2)
        return cls(shape, "NCHW", x, w, reference(x, w, "NCHW"))

    def rearranged(self, data_format: str) -> "Problem":
        """The same values as this NCHW problem, so that the reference is computed only once."""
        x = reorder(self.x, "NCHW", data_format).copy()
        w = reorder(self.w, "KCRS", filter_format(data_format)).copy()
        expected = reorder(self.expected, "NCHW", data_format)
        return Problem(self.shape, data_format, x, w, expected)

    def row(self, implementation: str, math: str = "fp32") -> Row:
        return Row("conv3x3", case_name(self.shape), implementation, self.data_format, math)

    def launch(self, conv: Plan | cudnn.Convolution, w: Any) -> Prepared:
        xp = current_device().xp
        y = xp.empty(self.expected.shape, np.float32)
        workspace = xp.empty(conv.workspace_bytes, np.uint8)
        return Prepared(lambda: conv.run(self.x, w, y, workspace), y, conv.workspace_bytes)

    def ours(self, kernel: str) -> Prepared:
        try:
            if kernel == PROXY_ROW:
                conv = tuned.plan_auto(self.shape, self.data_format, None, wgmma=False)
            else:
                conv = plan(self.shape, kernel, self.data_format)
        except ValueError as refusal:  # such as a tensor-core kernel on an older card
            raise Unsupported(str(refusal)) from refusal
        return replace(self.launch(conv, self.w), algorithm=conv.name)

    def theirs(self, algorithm: str, math: str) -> Prepared:
        conv = cudnn.Convolution(self.shape, algorithm, self.data_format, math)
        # The vendor gets its filters ready in the order that it likes best, outside its time.
        return self.launch(conv, reorder(self.w, "KCRS", conv.filter_format).copy())


def our_rows(problem: Problem, kernels: Iterable[str]) -> Iterator[Row]:
    for kernel in kernels:
        yield trial(problem.row(kernel), partial(problem.ours, kernel), problem.expected)


def vendor_rows(problem: Problem) -> Iterator[Row]:
    def algorithm_row(algorithm: str, math: str) -> Row:
        row = problem.row(f"cudnn_{algorithm}", math)
        return trial(row, partial(problem.theirs, algorithm, math), problem.expected)

    for algorithm in cudnn.ALGORITHMS if problem.data_format == "NCHW" else CONTENDERS:
        yield algorithm_row(algorithm, "fp32")

    tf32 = {algorithm: algorithm_row(algorithm, "tf32") for algorithm in CONTENDERS}
    best = min(tf32, key=lambda algorithm: by_time(tf32[algorithm]))
    options = f"algorithm={best}" if tf32[best].status == "ok" else ""
    yield replace(tf32[best], implementation="cudnn_tf32", options=options)

    for math in ("fp32", "tf32"):
        machine.release_memory()
        yield torch_conv.measure(problem.row("torch", math), problem.x, problem.w, problem.expected)


def paper_rows(shape: ConvShape) -> Iterator[Row]:
    """As in the paper, our kernels run in CHWN. The vendor and its rivals run in NCHW and NHWC."""
    nchw = Problem.random(shape)
    in_chwn = [kernel for kernel in KERNEL_NAMES if kernel not in FUSED]
    yield from our_rows(nchw.rearranged("CHWN"), in_chwn)
    for problem in (nchw, nchw.rearranged("NHWC")):
        ladder = shape == LADDER_SHAPE and problem is nchw
        yield from our_rows(problem, ["auto", PROXY_ROW, *(LADDER if ladder else FUSED)])
        yield from vendor_rows(problem)


def rows_in(shape: ConvShape, data_format: str) -> Iterator[Row]:
    """Every implementation in one data format. The vendor has no CHWN, and gets NCHW for it."""
    nchw = Problem.random(shape)
    problem = nchw.rearranged(data_format)
    yield from our_rows(problem, KERNEL_NAMES)
    yield from vendor_rows(nchw if data_format == "CHWN" else problem)


def measure(quick: bool) -> Iterator[Row]:
    for layer in LAYERS:
        for n in BATCHES[:1] if quick else BATCHES:
            yield from paper_rows(layer_shape(layer, n))
    for shape in () if quick else OFF_PAPER:
        yield from rows_in(shape, "NCHW")


def check() -> Iterator[tuple[str, float, float]]:
    problem = Problem.random(CHECK_SHAPE).rearranged("CHWN")
    for kernel in KERNEL_NAMES:
        with suppress(Unsupported):
            yield kernel, checked_error(problem.ours(kernel), problem.expected), CHECK_LIMIT


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("-n", "--n", type=positive, default=32, help="images (32)")
    parser.add_argument("-c", "--c", type=positive, default=64, help="input channels (64)")
    parser.add_argument("-k", "--k", type=positive, help="filters (as many as channels)")
    parser.add_argument("--height", type=positive, default=56, help="(56)")
    parser.add_argument("--width", type=positive, help="(the same as the height)")
    parser.add_argument("--data-format", type=str.upper, choices=DATA_FORMATS, help="(NCHW)")


def bench(args: Namespace) -> Iterator[Row]:
    shape = ConvShape(args.n, args.c, args.height, args.width or args.height, args.k or args.c)
    check_size("x", shape.input_shape("NCHW"))
    check_size("w", shape.filter_shape("NCHW"))
    check_size("the result", shape.output_shape("NCHW"))
    return rows_in(shape, args.data_format or ("CHWN" if args.opencnn_csv else "NCHW"))


def work(case: str) -> Work:
    n, c, height, width, k = parse_case(case)
    return Work.of_product(k, n * height * width, c, weights_per_pair=9)


EXPERIMENT = Experiment(
    summary="3×3 convolution with padding 1 and stride 1, beside cuDNN and PyTorch",
    check=check,
    measure=measure,
    add_arguments=add_arguments,
    bench=bench,
    case=lambda case, data_format: rows_in(parse_case(case), data_format),
    work=work,
)
