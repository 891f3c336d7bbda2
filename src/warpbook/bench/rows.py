"""One measurement, which is one row of a run's timings.csv."""

import math
from collections.abc import Iterable
from dataclasses import asdict, dataclass, fields

import pandas as pd

STATUSES = ("ok", "unsupported", "missing", "out_of_memory", "fault", "wrong")
NUMBER_COLUMNS = ("median_us", "p10_us", "p90_us", "rel_error", "workspace_bytes")
VENDORS = ("cudnn", "cublas", "cusparse", "cupy", "torch", "numpy")
CPU_ROW = "numpy_cpu"  # the one implementation whose time is not a GPU's
INT8_ROW = "cublas_int8"  # right only for values that fit 8 bits
PROXY_ROW = "auto_mma"  # auto without Hopper's own kernels: what other cards run


@dataclass(frozen=True)
class Row:
    """The first six fields say what was measured, and the rest what came of it."""

    experiment: str
    case: str
    implementation: str
    data_format: str = ""
    math: str = "fp32"
    options: str = ""
    status: str = ""
    note: str = ""
    median_us: float | None = None
    p10_us: float | None = None
    p90_us: float | None = None
    rel_error: float | None = None
    workspace_bytes: int | None = None

    def __str__(self) -> str:
        parts = (self.experiment, self.case, self.implementation, self.data_format, self.options)
        return " ".join(part for part in parts if part)


COLUMNS = tuple(field.name for field in fields(Row))


def as_table(rows: Iterable[Row]) -> pd.DataFrame:
    """Rows as a table in which an absent number is NaN."""
    table = pd.DataFrame([asdict(row) for row in rows], columns=list(COLUMNS))
    return table.astype(dict.fromkeys(NUMBER_COLUMNS, float))


def by_time(row: Row) -> float:
    """A key that puts the fastest row first, and those without a time last."""
    return row.median_us or math.inf


def option(options: str, name: str) -> str:
    """The value of `name` in a row's options, such as "splits=4 algorithm=gemm", or ""."""
    return dict(word.partition("=")[::2] for word in options.split()).get(name, "")


def is_vendor(implementation: str) -> bool:
    """Whether this is somebody else's library, as opposed to one of our kernels."""
    return implementation.startswith(VENDORS)


def our_failures(timings: pd.DataFrame) -> pd.DataFrame:
    """The rows in which one of our kernels gave a wrong result or faulted."""
    ours = ~timings["implementation"].map(is_vendor).astype(bool)
    return timings[ours & timings["status"].isin(["wrong", "fault"])]
