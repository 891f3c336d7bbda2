import numpy as np
import pytest

from warpbook.bench.rows import Row
from warpbook.bench.trial import MissingLibrary, Prepared, Unsupported, trial
from warpbook.ops.limits import CardTooOld
from warpbook.runtime.timer import Timing

EXPECTED = np.arange(1.0, 9.0)


def fake_timer(calls):
    """Answers with the number of calls that it was given to rotate."""
    return Timing(len(calls), 0, 0)


def outcome(write, math="fp32", copies=1):
    def prepare():
        # The buffer starts out with the right answer, as recycled memory often does.
        output = EXPECTED.astype(np.int32 if math == "int32" else np.float32)
        return Prepared(lambda: write(output), output, workspace_bytes=64)

    return trial(Row("test", "case", "kernel", math=math), prepare, EXPECTED, copies, fake_timer)


def writes(values):
    return lambda output: np.copyto(output[: len(values)], values, casting="unsafe")


def raises(exception):
    def write(output):
        raise exception

    return write


def test_a_right_result_is_timed_on_every_copy():
    row = outcome(writes(EXPECTED), copies=3)
    assert (row.status, row.median_us, row.rel_error, row.workspace_bytes) == ("ok", 3, 0, 64)


@pytest.mark.parametrize(
    ("math", "values"),
    [
        ("fp32", []),
        ("int32", []),
        ("fp32", EXPECTED[:-1]),
        ("fp32", EXPECTED * np.nan),
        ("fp32", EXPECTED * 1.0002),
        ("tf32", EXPECTED * 1.02),
        ("int32", EXPECTED + (EXPECTED == 3)),
    ],
)
def test_a_wrong_or_unwritten_result_gets_no_time(math, values):
    row = outcome(writes(values), math)
    assert (row.status, row.median_us) == ("wrong", None)


def test_tf32_has_the_wider_limit():
    assert outcome(writes(EXPECTED * 1.0002), "tf32").status == "ok"


class OutOfMemoryError(Exception):
    """As CuPy and PyTorch name theirs."""


class IllegalAddress(RuntimeError):
    status = 700


@pytest.mark.parametrize(
    ("exception", "status", "note"),
    [
        (Unsupported("not on this card"), "unsupported", "not on this card"),
        (CardTooOld("needs sm_80"), "unsupported", "needs sm_80"),
        (MissingLibrary("pip install it"), "missing", "pip install it"),
        (OutOfMemoryError("8 GB"), "out_of_memory", "smaller batch"),
        (IllegalAddress("illegal address"), "fault", "simulator"),
    ],
)
def test_a_failure_becomes_a_status_that_says_what_to_do(exception, status, note):
    row = outcome(raises(exception))
    assert (row.status, row.median_us) == (status, None)
    assert note in row.note


def test_a_bug_is_not_passed_off_as_a_status():
    with pytest.raises(KeyError):
        outcome(raises(KeyError("bug")))
