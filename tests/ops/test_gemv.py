import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from warpbook.ops import gemv as op
from warpbook.ops.accuracy import relative_error
from warpbook.ops.gemv import ORDERS, GemvShape, gemv, reference

pytestmark = pytest.mark.usefixtures("device")
on_gpu = pytest.mark.parametrize(
    "device", [pytest.param("gpu", marks=pytest.mark.gpu)], indirect=True
)
every_kernel = pytest.mark.parametrize("kernel", ORDERS)
both_orders = pytest.mark.parametrize("order", ["row", "column"])


def operands(batch, k, n, order="row", seed=0):
    rng = np.random.default_rng(seed)
    a, b, c = (rng.standard_normal(s, np.float32) for s in ((batch, k), (batch, k, n), (batch, n)))
    return a, op.stored(op.stored(b, order).copy(), order), c


def assert_close(a, b, c=None, kernel="auto"):
    y = gemv(a, b, c, kernel)
    scale = reference(abs(a), abs(b), None if c is None else abs(c))
    assert y.dtype == np.float32
    assert relative_error(y, reference(a, b, c), scale) < 3e-7


@every_kernel
@pytest.mark.parametrize(
    "shape", [(1, 1, 1), (35, 79, 19), (2, 5, 300), (2, 1030, 9), (3, 64, 36), (1, 2052, 4)]
)
def test_awkward_shapes(kernel, shape):
    assert_close(*operands(*shape, ORDERS[kernel]), kernel)


@every_kernel
@settings(max_examples=15)
@given(
    shape=st.tuples(st.integers(1, 4), st.integers(1, 150), st.integers(1, 80)),
    order=st.sampled_from(["row", "column"]),
    with_c=st.booleans(),
)
def test_any_shape_in_any_order(kernel, shape, order, with_c):
    a, b, c = operands(*shape, order)
    assert_close(a, b, c if with_c else None, kernel)


@both_orders
@pytest.mark.parametrize(("k", "n"), [(5204, 32), (5203, 33)])
def test_few_long_sums_are_cut_into_parts(order, k, n):
    assert op.plan(GemvShape(1, k, n, order)).workspace_bytes > 0
    assert_close(*operands(1, k, n, order))


@both_orders
def test_the_reference_case_takes_one_launch(order):
    assert op.plan(GemvShape(10, 1000, 1000, order)).workspace_bytes == 0


@both_orders
def test_unbatched(order):
    assert_close(*(each[0] for each in operands(1, 7, 5, order)))


@both_orders
@pytest.mark.parametrize("offset", [0, 1])
def test_auto_reads_b_where_it_lies(device, monkeypatch, order, offset):
    a, b, _ = operands(2, 8, 8)
    buffer = device.xp.asarray(np.append(np.zeros(offset, np.float32), b))
    b = op.stored(buffer[offset:].reshape(b.shape), order)
    shared, plan = [], op.plan

    def spy(*args):
        def run(a, matrix, *rest):
            shared.append(device.xp.shares_memory(matrix, buffer))
            plan(*args).run(a, matrix, *rest)

        return plan(*args)._replace(run=run)

    monkeypatch.setattr(op, "plan", spy)
    assert_close(device.xp.asarray(a), b)
    assert shared == [True]


@both_orders
@pytest.mark.parametrize("offset", range(4))
@pytest.mark.parametrize(
    "shape", [(2, 33, 32), (3, 70, 67), (1, 45, 130), (120, 35, 37), (1, 2689, 17)]
)
def test_unaligned_matrices(device, order, offset, shape):
    """NaNs lie on both sides of b, so that a wide load may bring no neighbour into a sum."""
    a, b, c = operands(*shape, order)
    values, edge = op.stored(b, order), np.full(4, np.nan, np.float32)
    buffer = device.xp.asarray(np.concatenate([edge, edge[:offset], values.ravel(), edge]))
    b = op.stored(buffer[4 + offset : -4].reshape(values.shape), order)
    assert_close(device.xp.asarray(a), b, device.xp.asarray(c))


@pytest.mark.parametrize("k", [3137, 3138, 3139])
def test_the_last_part_of_unaligned_rows_may_be_a_row_or_two(k):
    assert op.plan(GemvShape(1, k, 33, "row")).name == "shifted_rows"
    assert_close(*operands(1, k, 33))


def test_infinity_stays_in_its_column_of_unaligned_rows():
    a, b = np.ones(37), np.ones((37, 67))
    columns = [0, 31, 32, 66]
    b[[0, 5, 18, 36], columns] = b[[7, 6, 5, 4], columns] = np.inf
    np.testing.assert_array_equal(gemv(a, b), b.sum(axis=0))


@every_kernel
def test_infinity_stays_in_its_column(kernel):
    a, b = np.ones(5), np.ones((5, 3))
    b[4, 1] = np.inf
    assert gemv(a, b, kernel=kernel).tolist() == [5, np.inf, 5]


def test_empty():
    assert gemv(*operands(0, 3, 4)).shape == (0, 4)
    assert gemv(*operands(2, 3, 0)).shape == (2, 0)
    a, b, c = operands(2, 0, 4)
    np.testing.assert_array_equal(gemv(a, b, c), c)
    np.testing.assert_array_equal(gemv(a, b), np.zeros((2, 4)))


@pytest.mark.parametrize(
    ("shapes", "message"),
    [
        ([(2, 3), (2, 4, 5)], r"b has shape \(2, 4, 5\).*must be \(2, 3, N\)"),
        ([(2, 3), (3, 5)], r"b has shape \(3, 5\).*must be \(2, 3, N\)"),
        ([(3,), (3, 5), (4,)], r"c has shape \(4,\); it must be \(5,\)"),
        ([(), (3, 5)], r"a has shape \(\)"),
        ([(2**16,), (2**16, 2**16)], "at most"),
    ],
)
def test_refusals(shapes, message):
    with pytest.raises(ValueError, match=message):
        gemv(*(np.broadcast_to(1.0, shape) for shape in shapes))


@on_gpu
@every_kernel
@pytest.mark.parametrize("shape", [(10, 1000, 1000), (70_000, 3, 5), (1, 4099, 1023)])
def test_full_size_is_accurate_and_repeatable(kernel, shape):
    a, b, c = operands(*shape, ORDERS[kernel])
    y = gemv(a, b, c, kernel)
    assert relative_error(y, reference(a, b, c)) < 2e-6
    np.testing.assert_array_equal(gemv(a, b, c, kernel), y)
