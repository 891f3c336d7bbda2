"""Generated sparse 1×1 convolutions, beside dense cuBLAS and cuSPARSE."""

from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from warpbook.bench import mobilenet
from warpbook.bench.baselines import cublas, cusparse
from warpbook.bench.experiment import Experiment, Work, positive
from warpbook.bench.inputs import normal
from warpbook.bench.rows import Row, by_time
from warpbook.bench.trial import Prepared, checked_error, trial
from warpbook.ops.call import check_size
from warpbook.ops.sparse import SparseLayer, compile_sparse
from warpbook.ops.sparse.blocking import Blocking
from warpbook.ops.sparse.csr import Csr
from warpbook.ops.sparse.design import Design
from warpbook.ops.sparse.generator import compile_designs
from warpbook.ops.sparse.weight_files import read_arrays
from warpbook.ops.sparse.weights import as_matrix
from warpbook.runtime.devices import current_device

ONE_GROUP = Blocking(rows=8, pixels=49, groups=1)  # SparseRT's blocking of its reference case
OVERLAPPED = ("auto", "tuned")  # `no_overlap` is `auto` with an ordinary launch
CHECK_LIMIT = 2e-6
MAX_SEEDED = 2**25
OTHER_SIDE = 14  # of the image, for a matrix that has the shape of no MobileNet layer


@dataclass
class Problem:
    """One matrix and one batch of square NCHW images. `generated` names our kernels for it."""

    case: str
    w: Any  # on the host
    side: int
    n: int = 1
    origin: str = "seeded"
    generated: tuple[str, ...] = ("no_overlap", "auto")

    @cached_property
    def layer(self) -> SparseLayer:
        return compile_sparse(self.w)

    @cached_property
    def default(self) -> Design:
        """Never a choice that an earlier tuning has left on this machine."""
        return self.layer.design(self.n, self.side**2, tuned=False)

    @cached_property
    def one_group(self) -> Design:
        return replace(self.default, blocking=ONE_GROUP)

    @cached_property
    def x(self) -> Any:
        return normal(self.n, self.w.shape[1], self.side**2, seed=1)

    @cached_property
    def expected(self) -> Any:
        xp = current_device().xp
        return xp.asarray(self.w, np.float64) @ self.x.astype(np.float64)

    @cached_property
    def cusparse_rows(self) -> dict[str, Row]:
        return {name: self.measure(name, f"algorithm={name}") for name in cusparse.ALGORITHMS}

    def design(self, name: str) -> Design:
        if name == "tuned":
            return self.layer.design(self.n, self.side**2)
        return self.one_group if name == "one_group" else self.default

    def launch(self, name: str, y: Any = None) -> Prepared:
        xp, x = current_device().xp, self.x
        y = xp.empty(self.expected.shape, np.float32) if y is None else y
        if name == "cublas":
            return Prepared(partial(cublas.gemm, xp.asarray(self.w), x, y), y)
        if name == "csr":
            return Prepared(partial(Csr.of(self.w).multiply, x, y), y)
        if name == "cusparse":
            name = min(self.cusparse_rows, key=lambda each: by_time(self.cusparse_rows[each]))
        if name in cusparse.ALGORITHMS:
            product = cusparse.Product(Csr.of(self.w), x, y, name)
            return Prepared(product.run, y, product.workspace.size)
        run = self.layer.launcher(self.design(name), overlap=name in OVERLAPPED)
        return Prepared(partial(run, x, None, y), y)

    def measure(self, name: str, options: object = "") -> Row:
        row = Row("sparse", self.case, name, "NCHW", "fp32", f"weights={self.origin} {options}")
        row = replace(row, options=row.options.strip())
        return trial(row, partial(self.launch, name), self.expected)

    def rows(self) -> Iterator[Row]:
        yield self.measure("csr")
        for name in self.generated:
            if name == "tuned":
                self.layer.tune(self.x.reshape(self.n, -1, self.side, self.side))
            yield self.measure(name, self.design(name).blocking)
        yield self.measure("cublas")
        yield replace(min(self.cusparse_rows.values(), key=by_time), implementation="cusparse")
        yield replace(self.cusparse_rows["default"], implementation="cusparse_default")


def seeded_layer(number: int, zeros: int = mobilenet.ZEROS) -> Problem:
    k, c, side = mobilenet.LAYERS[number]
    problem = Problem(
        mobilenet.case_name(number, zeros), mobilenet.pruned(k, c, zeros, number), side
    )
    if zeros == mobilenet.ZEROS and number in mobilenet.LADDER_LAYERS:
        problem.generated = ("one_group", *problem.generated)
    return problem


def compile_all(problems: Sequence[Problem]) -> None:
    """Side by side, and before any timing, which busy processor cores would disturb."""
    designs = [problem.default for problem in problems]
    designs += [problem.one_group for problem in problems if "one_group" in problem.generated]
    compile_designs(designs, current_device().arch)


def rows_in_turn(problems: Sequence[Problem]) -> Iterator[Row]:
    """A layer that is timed alone finds its code in the instruction caches. Here it does not."""
    xp = current_device().xp
    expected = xp.concatenate([problem.expected.ravel() for problem in problems])
    ends = np.cumsum([problem.expected.size for problem in problems]).tolist()

    def prepare(name: str) -> Prepared:
        outputs = xp.empty(expected.size, np.float32)
        launches = [
            problem.launch(name, y.reshape(problem.expected.shape))
            for problem, y in zip(problems, xp.split(outputs, ends[:-1]), strict=True)
        ]
        return Prepared(lambda: [launch.run() for launch in launches], outputs)

    case, origin = mobilenet.in_turn_case(problems[0].n), f"weights={problems[0].origin}"
    for name in ("no_overlap", "auto", "cublas", "cusparse"):
        yield trial(
            Row("sparse", case, name, "NCHW", "fp32", origin), partial(prepare, name), expected
        )


def all_rows(network: Sequence[Problem], others: Sequence[Problem] = ()) -> Iterator[Row]:
    compile_all([*network, *others])
    for problem in (*network, *others):
        yield from problem.rows()
    if len(network) > 1:
        yield from rows_in_turn(network)


def problems(quick: bool) -> tuple[list[Problem], list[Problem]]:
    """The network's layers, and the cases with other shares of zeros."""
    numbers = range(len(mobilenet.LAYERS))
    others = [(mobilenet.SWEEP_LAYER, zeros) for zeros in mobilenet.SWEEP_ZEROS]
    others += [] if quick else [(number, 95) for number in numbers]
    others = [case for case in dict.fromkeys(others) if case[1] != mobilenet.ZEROS]
    return [seeded_layer(number) for number in numbers], [seeded_layer(*case) for case in others]


def measure(quick: bool) -> Iterator[Row]:
    network, others = problems(quick)
    yield from all_rows(network, others)
    for n in () if quick else mobilenet.IN_TURN_BATCHES[1:]:
        batched = [Problem(each.case, each.w, each.side, n) for each in network]
        compile_all(batched)
        yield from rows_in_turn(batched)


def parse_case(case: str) -> tuple[int, int]:
    if not (found := mobilenet.parse_case(case)):
        raise ValueError(
            f"case is {case!r}; it must name a layer and its zeros, as layer4_z90 does"
        )
    return found


def case_rows(case: str, data_format: str) -> Iterator[Row]:
    layer = seeded_layer(*parse_case(case))
    return all_rows([Problem(layer.case, layer.w, layer.side)])


def work(case: str) -> Work:
    layer, zeros = parse_case(case)
    k, c, side = mobilenet.LAYERS[layer]
    return Work.of_product(k, side**2, c, weights_per_pair=1 - zeros / 100)


def check() -> Iterator[tuple[str, float, float]]:
    w = mobilenet.pruned(k=21, c=150, zeros=90)  # no size is a multiple of any block
    problem = Problem("check", w, side=5, n=3, generated=("one_group", "auto"))
    for name in ("csr", *problem.generated):
        yield name, checked_error(problem.launch(name), problem.expected), CHECK_LIMIT


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--weights", metavar="FILE", help="an .npy or .npz: measure each of its matrices")
    add("--transposed", action="store_true", help="the file's matrices are (C,K), not (K,C)")
    layers = range(len(mobilenet.LAYERS))
    add("--layer", type=int, choices=layers, metavar="0..12", help="one MobileNet layer (all)")
    add("-k", "--k", type=positive, help="rows of a seeded matrix (as many as channels)")
    add("-c", "--c", type=positive, help="its channels (as many as rows)")
    add("--zeros", type=_per_cent, help=f"per cent of zeros in seeded weights ({mobilenet.ZEROS})")
    add("-n", "--n", type=positive, default=1, help="images (1)")
    add("--side", type=positive, help=f"of the square image (as in MobileNet, or {OTHER_SIDE})")
    add("--tune", action="store_true", help="also tune each layer, and keep the choice")


def bench(args: Namespace) -> Iterator[Row]:
    sides = {(k, c): side for k, c, side in mobilenet.LAYERS}
    chosen = []
    for case, w in _matrices(args).items():
        side = args.side or sides.get(w.shape, OTHER_SIDE)
        check_size("x or the result", (args.n, max(w.shape), side, side))
        generated = ("no_overlap", "auto", "tuned") if args.tune else ("no_overlap", "auto")
        chosen.append(
            Problem(case, w, side, args.n, "file" if args.weights else "seeded", generated)
        )
    return all_rows(chosen)


def _matrices(args: Namespace) -> dict[str, Any]:
    """The matrices that the command line asks for, by case."""
    if (args.weights is not None) + (args.layer is not None) + bool(args.k or args.c) > 1:
        raise ValueError("Give only one of --weights, --layer, and -k with -c")
    if args.weights is not None:
        if args.zeros is not None:
            raise ValueError(
                "--zeros is for seeded weights; those of --weights are used as they are"
            )
        return _file_matrices(args.weights, args.transposed)
    zeros = mobilenet.ZEROS if args.zeros is None else args.zeros
    if args.k or args.c:
        k, c = args.k or args.c, args.c or args.k
        if k * c > MAX_SEEDED:
            raise ValueError(f"-k and -c give {k * c:,} weights; at most {MAX_SEEDED:,} are seeded")
        return {f"K{k}_C{c}_z{zeros}": as_matrix(mobilenet.pruned(k, c, zeros))}
    numbers = range(len(mobilenet.LAYERS)) if args.layer is None else [args.layer]
    layers = [seeded_layer(number, zeros) for number in numbers]
    return {layer.case: as_matrix(layer.w, name=layer.case) for layer in layers}


def _file_matrices(path: str, transposed: bool) -> dict[str, Any]:
    matrices = {
        name: as_matrix(array, transposed, f"{name} in {path}")
        for name, array in read_arrays(path).items()
        if array.ndim > 1 and array.size and array.shape[2:] in ((), (1, 1))
    }
    if not matrices:
        raise ValueError(f"{path} holds no matrix of shape (K,C) or (K,C,1,1)")
    return {f"{name}_z{100 * np.mean(w == 0):.0f}": w for name, w in matrices.items()}


def _per_cent(text: str) -> int:
    if not text.isdecimal() or int(text) > 99:
        raise ArgumentTypeError(f"{text!r} is not a whole number from 0 to 99")
    return int(text)


EXPERIMENT = Experiment(
    summary="Sparse 1×1 convolution beside dense cuBLAS and cuSPARSE. The weights are seeded "
    "stand-ins for MobileNet's, unless you give your own",
    check=check,
    measure=measure,
    add_arguments=add_arguments,
    bench=bench,
    case=case_rows,
    work=work,
)
