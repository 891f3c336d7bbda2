"""How an exercise is declared: the launches that an answer must get right, and at what cost."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from warpbook.ops.plan import ceil_div
from warpbook.paths import NOTEBOOKS
from warpbook.runtime.base import Array
from warpbook.runtime.kernel import Dims
from warpbook.runtime.record import Record


@dataclass(frozen=True)
class Output:
    """An argument that the kernel must fill with `expected`.

    It starts out poisoned, unless it is `initial`, for a kernel that updates its array. Floating
    outputs are float32, and an element may be off by `tolerance` times the sum of its own size
    and the typical size of the others. Integers keep the dtype of `expected`, and must be exact.
    """

    expected: Array
    initial: Array | None = None
    tolerance: float = 1e-5


@dataclass(frozen=True)
class Budget:
    """A limit on one count of a launch. `what` names it, and `advice` says how to meet it.

    `count` is a field of the trace's totals ("load_sectors", "wavefronts", "barriers"…), or of the
    compiler's report ("stack_bytes", "shared_bytes"…), or a function of the launch's record.
    """

    what: str
    count: str | Callable[[Record], float]
    at_most: float = math.inf
    at_least: float = 0
    advice: str = ""

    def measure(self, record: Record) -> float:
        if callable(self.count):
            return self.count(record)
        traced = hasattr(record.totals, self.count)
        return getattr(record.totals if traced else record.resources, self.count)


def executed(prefix: str) -> Callable[[Record], float]:
    """A count for a budget: how often a warp ran a PTX opcode that starts so, such as "shfl"."""
    return lambda record: sum(
        count for opcode, count in record.opcodes().items() if opcode.startswith(prefix)
    )


@dataclass(frozen=True)
class Case:
    """One launch. `args` are by parameter name, in order: arrays, numbers and `Output`s."""

    label: str
    grid: Dims
    block: Dims
    args: Mapping[str, Any]
    budgets: Sequence[Budget] = ()
    shared_mem: int = 0
    defines: Mapping[str, object] = field(default_factory=dict)


@dataclass(frozen=True)
class Exercise:
    """`name`, such as "00_add", names its files. `cases` draws all its data from the generator.

    A thread that runs more than `max_instructions` is taken to be in an endless loop.
    `inline_ptx` has the opcodes that must run from the answer's own asm statements, each as a
    pattern for its start: "ld.global" or "setp|max". With `generated_from`, the reader writes a
    Python function, `generate`. Its text for the i-th of these values is compiled if CASE is i.
    """

    name: str
    kernel: str
    cases: Callable[[np.random.Generator], Iterable[Case]]
    hints: Sequence[str] = ()
    max_instructions: int = 50_000
    inline_ptx: Sequence[str] = ()
    generated_from: Sequence[Any] = ()
    starters: Path = NOTEBOOKS / "exercises"
    solutions: Path = NOTEBOOKS / "solutions"

    @property
    def file_name(self) -> str:
        return f"{self.name}.py" if len(self.generated_from) else f"{self.name}.cu"

    @property
    def starter(self) -> Path:
        return self.starters / self.file_name

    @property
    def solution(self) -> Path:
        return self.solutions / self.file_name


def blocks_for(size: int, per_block: int) -> int:
    """How many blocks it takes to cover `size`."""
    return ceil_div(size, per_block)
