"""What a kernel family has to supply to be measured. See docs/run-format.md for an example."""

import re
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import pandas as pd

from warpbook.bench.rows import Row


class Work(NamedTuple):
    """By the definition of the operation, whatever a kernel really does.

    A multiply-add is two operations. Each input is read once and each output written once.
    """

    operations: float
    bytes: float

    @classmethod
    def of_product(cls, m: int, n: int, k: int, weights_per_pair: float = 1) -> "Work":
        weights = m * k * weights_per_pair
        return cls(2 * weights * n, 4 * (weights + k * n + m * n))


@dataclass(frozen=True)
class Experiment:
    """Each module in `experiments/` holds one of these as `EXPERIMENT`, and gives it its name.

    summary        One line for `warpbook bench FAMILY --help`.
    check          Yields (kernel, error, limit) for each kernel, on a case that is small enough
                   for the simulator.
    measure        Given `quick`, yields the rows of the reproduction one by one, so that those
                   already finished survive an interruption.
    tables         Given `quick`, returns further tables by name, each stored as NAME.csv.
    add_arguments  Adds the shape arguments of `warpbook bench FAMILY`.
    bench          Yields the rows for the shape in those arguments.
    case           Given a case's name and a data format, returns its rows, each measured only when
                   it is asked for. A name that it cannot read is a ValueError at once.
    work           Given a case's name, returns its count of work, or raises ValueError.
    """

    summary: str
    check: Callable[[], Iterable[tuple[str, float, float]]] = lambda: ()
    measure: Callable[[bool], Iterable[Row]] = lambda quick: ()
    tables: Callable[[bool], Mapping[str, pd.DataFrame]] = lambda quick: {}
    add_arguments: Callable[[ArgumentParser], None] = lambda parser: None
    bench: Callable[[Namespace], Iterable[Row]] | None = None
    case: Callable[[str, str], Iterator[Row]] | None = None
    work: Callable[[str], Work] | None = None


def sizes_in(case: str, form: str) -> list[int]:
    """The numbers in a case's name, such as "H3_W5" for the form "H{}_W{}"."""
    if not (found := re.fullmatch(form.replace("{}", r"(\d+)"), case)):
        raise ValueError(f"case is {case!r}; it must have the form {form}")
    return [int(size) for size in found.groups()]


def positive(text: str) -> int:
    """The argparse type of a size."""
    if not text.isdecimal() or int(text) < 1:
        raise ArgumentTypeError(f"{text!r} is not a whole number of at least 1")
    return int(text)
