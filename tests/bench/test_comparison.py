"""`wb.compare` and `wb.time`. No test here asserts a time, only that there is one or not."""

import math

import numpy as np
import pytest

import warpbook as wb
from warpbook import simulator
from warpbook.errors import SetupError

SOURCE = """
__global__ void scale(const float* x, float* out, int n) {
  const int i = (blockIdx.x * blockDim.x + threadIdx.x) * STRIDE % n;
  out[i] = FACTOR * x[i];
}
__global__ void idle(const float* x, float* out, int n) {}
__global__ void overrun(const float* x, float* out, int n) { out[threadIdx.x + n] = 0; }
__global__ void append(int* count, int* list) {
  const int place = atomicAdd(count, 1);
  if (place >= 64) __trap();
  list[place] = 1;
}
"""
X = np.arange(1, 129, dtype=np.float32)


@pytest.fixture
def load(tmp_path):
    (tmp_path / "mine.cu").write_text(SOURCE, encoding="utf-8")
    return lambda **defines: wb.load(
        tmp_path / "mine.cu", defines={"STRIDE": 1, "FACTOR": 2} | defines
    )


def call_of(kernel, x=X, kept=None):
    def call():
        out = np.empty_like(x) if kept is None else kept
        kernel(x.size // 64, 64, (x, out, x.size))
        return out

    return call


def test_each_call_gets_its_row_and_only_a_right_one_a_time(device, load):
    calls = {
        "plain": call_of(load()["scale"]),
        "strided": call_of(load(STRIDE=9)["scale"]),
        "idle": call_of(load()["idle"]),
        "wrong": call_of(load(FACTOR=3)["scale"]),
        "faulting": call_of(load()["overrun"]),
        "silent": lambda: None,
        "short": lambda: X[:3],
        "on the host": lambda: 2 * X,
    }
    table = wb.compare(calls, expected=2 * X).table()
    assert list(table.index[table["right"]]) == ["plain", "strided", "on the host"]
    timed = ["plain", "strided"] if device.name == "gpu" else []
    assert list(table.index[table["median_us"].notna()]) == timed, table["note"].to_dict()
    assert list(table["load_sectors"][:2]) == [16, 64]
    assert table["error"]["wrong"] == pytest.approx(0.5)
    notes = table["note"]
    assert notes["wrong"] == "wrong: element [127] is 384.0, and not 256.0"
    assert "mine.cu:7" in notes["faulting"]
    assert "must return its result" in notes["silent"]
    assert "shape (3,)" in notes["short"]
    assert "no counts" in notes["on the host"]


def test_an_answer_left_in_a_shared_array_does_not_pass(device, load):
    out = np.zeros_like(X)
    calls = {name: call_of(load()[name], kept=out) for name in ("scale", "idle")}
    table = wb.compare(calls, 2 * X).table()
    assert list(table["right"]) == [True, False]
    assert "before it ran" in table["note"]["idle"]
    assert table["global_stores"]["scale"] == 4
    assert out.tolist() == (2 * X).tolist()


def test_operations_are_counted_over_all_their_launches(device):
    a = np.arange(32 * 32).reshape(32, 32)
    calls = {name: lambda name=name: wb.matmul(a, a, kernel=name) for name in ("naive", "auto")}
    table = wb.compare(calls, a @ a).table()
    card = 90 if device.capability == 90 else 80
    with wb.device("simulator", capability=card), wb.trace() as launches:
        calls["auto"]()
    assert table["right"].all()
    assert table["instructions"]["auto"] == sum(each.totals.instructions for each in launches)
    assert table["median_us"].notna().all() == (device.name == "gpu"), table["note"].to_dict()


def test_too_large_a_call_says_why_it_has_no_counts(device, load, monkeypatch):
    monkeypatch.setattr("warpbook.bench.comparison.SIMULATED_SECONDS", 1e-6)
    x = np.ones(2**17, np.float32)
    with simulator.limits(seconds=1e-6):
        (row,) = wb.compare({"big": call_of(load()["scale"], x)}, 2 * x).table().itertuples()
    assert "too large for the simulator" in row.note
    assert (row.right, math.isnan(row.median_us)) == (
        (True, False) if device.name == "gpu" else (None, True)
    )


@pytest.mark.parametrize(
    ("result", "expected", "options", "right"),
    [
        (np.array([2**60 + 1]), [2**60], {}, False),
        (np.array([1, np.inf, np.nan], "f"), [1.000001, np.inf, np.nan], {}, True),
        (np.array([1, 5], "f"), [1, np.inf], {}, False),
        (np.array([1, np.nan], "f"), [1, 2], {}, False),
        (np.array([1.001], "f"), [1], {}, False),
        (np.array([1.001], "f"), [1], {"tolerance": 0.01}, True),
        (np.array([1.001], "f2"), [1], {}, True),
        (np.float32(3), 3, {}, True),
    ],
)
def test_what_counts_as_right(result, expected, options, right):
    assert wb.compare({"it": result.copy}, expected, **options).table()["right"]["it"] == right


def test_it_shows_as_a_table_and_a_ladder_in_which_text_stays_text(device, load):
    calls = {"<b>$x$": call_of(load()["scale"]), 8: call_of(load(FACTOR=3)["scale"])}
    result = wb.compare(calls, 2 * X, show=["store_sectors"])
    page = result._repr_html_()
    assert "&lt;b&gt;$x$" in page and "<b>" not in page
    assert "store_sectors" in repr(result) and "8: wrong" in repr(result)
    assert len(result.ladder().axes[0].patches) == 1


@pytest.mark.parametrize(
    ("calls", "options", "words"),
    [
        ([X.copy], {}, "dict of functions"),
        ({"mine": X}, {}, "Put `lambda:`"),
        ({"mine": X.copy}, {"show": ["speed"]}, "the counts are instructions"),
        ({"mine": X.copy}, {"expected": None}, "array of real numbers"),
    ],
)
def test_bad_arguments_are_named(calls, options, words):
    with pytest.raises((TypeError, ValueError), match=words):
        wb.compare(calls, **{"expected": X} | options)


def test_time_says_that_it_needs_a_gpu():
    with wb.device("simulator"), pytest.raises(SetupError, match="Only a GPU"):
        wb.time(lambda: None)


@pytest.mark.gpu
def test_each_timed_turn_finds_its_arrays_as_the_first_did(load):
    append = load()["append"]
    timing = wb.time(lambda: append(1, 64, (np.zeros(1, np.int32), np.zeros(64, np.int32))))
    assert 0 < timing.p10_us <= timing.median_us <= timing.p90_us


@pytest.mark.gpu
def test_cupy_stands_beside_a_kernel(load):
    import cupy

    x, twice = cupy.asarray(X), 2 * cupy.eye(X.size, dtype=np.float32)
    calls = {"mine": call_of(load()["scale"]), "cupy": lambda: 2 * x, "cublas": lambda: twice @ x}
    table = wb.compare(calls | {"waits": lambda: (2 * x).get()}, 2 * X).table()
    assert list(table["median_us"].notna()) == [True, True, True, False], table["note"].to_dict()
    assert "may only launch work" in table["note"]["waits"]


@pytest.mark.gpu
def test_pytorch_stands_beside_an_operation():
    torch = pytest.importorskip("torch")
    x, w = torch.randn(2, 8, 6, 6).cuda(), torch.randn(8, 8, 3, 3).cuda()
    on_host = x.cpu().numpy(), w.cpu().numpy()
    calls = {
        "torch": lambda: torch.nn.functional.conv2d(x, w, padding=1),
        "tensors": lambda: wb.conv3x3(x, w),
        "numpy": lambda: wb.conv3x3(*on_host),
    }
    table = wb.compare(calls, calls["torch"](), tolerance=1e-2).table()
    assert table["median_us"].notna().all(), table["note"].to_dict()
