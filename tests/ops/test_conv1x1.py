import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from warpbook.ops.accuracy import relative_error
from warpbook.ops.conv1x1 import LADDER, conv1x1, plan, reference
from warpbook.ops.plan import ConvShape
from warpbook.paths import KERNELS
from warpbook.runtime.module import load

pytestmark = pytest.mark.usefixtures("device")


def operands(n, c, h, w, k):
    rng = np.random.default_rng(0)
    return rng.standard_normal((n, c, h, w), np.float32), rng.standard_normal((k, c), np.float32)


def assert_close(x, w, kernel="auto", splits=None):
    y = conv1x1(x, w, kernel, splits=splits)
    assert y.dtype == np.float32
    assert relative_error(y, reference(x, w), reference(abs(x), abs(w))) < 5e-7


@pytest.fixture(params=LADDER)
def kernel(request, device):
    if request.param == "splitk_tensor" and device.capability < 80:
        pytest.skip("needs compute capability 8.0")
    return request.param


def test_reference_is_the_definition():
    x, w = operands(2, 3, 4, 5, 6)
    np.testing.assert_allclose(reference(x, w), np.einsum("nchw,kc->nkhw", x, w, dtype=float))


@pytest.mark.parametrize(
    "shape",
    [
        (1, 1, 1, 1, 1),
        (1, 19, 1, 79, 35),  # no row of x or w is 16-byte aligned
        (1, 64, 14, 14, 32),  # 196 pixels are six tiles and four more
        (3, 3, 2, 2, 5),  # fewer channels than splits
        (1, 1028, 3, 3, 2),
    ],
)
def test_awkward_shapes(kernel, shape):
    assert_close(*operands(*shape), kernel)


@settings(max_examples=12)
@given(
    shape=st.tuples(*(st.integers(1, limit) for limit in (3, 70, 7, 9, 70))),
    splits=st.none() | st.integers(1, 8),
)
def test_any_shape_and_splits(kernel, shape, splits):
    assert_close(*operands(*shape), kernel, splits)


@pytest.mark.parametrize("splits", [1, 2, 3, 9, 16])
def test_splits(kernel, splits):
    assert_close(*operands(2, 148, 6, 6, 65), kernel, splits)


@pytest.mark.parametrize("shape", [(1, 512, 7, 7, 40), (2, 1301, 3, 3, 5), (1, 2308, 4, 4, 33)])
def test_long_sums_of_few_tiles_are_shared_among_blocks(device, shape):
    if device.capability >= 80:
        assert plan(ConvShape(*shape)).workspace_bytes > 0
        assert plan(ConvShape(*shape), splits=8).workspace_bytes == 0
    assert_close(*operands(*shape))


@pytest.mark.parametrize(
    "shape", [(1, 256, 1, 1, 1), (3, 2051, 1, 1, 7), (1, 300, 2, 2, 10), (2, 777, 1, 3, 5)]
)
def test_a_handful_of_pixels(shape):
    assert plan(ConvShape(*shape)).name == "few_pixels"
    assert_close(*operands(*shape))


@pytest.mark.parametrize("pixels", [4, 20])
def test_infinities_in_different_parts_of_a_long_sum(pixels):
    x, w = np.ones((1, 1000, 1, pixels), np.float32), np.ones((2, 1000), np.float32)
    x[0, 3, 0, :2], x[0, 999, 0, 1:3] = np.inf, -np.inf
    expected = [np.inf, np.nan, -np.inf] + [1000] * (pixels - 3)
    np.testing.assert_array_equal(conv1x1(x, w)[0, :, 0], [expected] * 2)


@pytest.mark.parametrize(("c", "splits"), [(50, 1), (50, 8), (3, 4)])
def test_across_blocks_has_the_bits_of_split_sum(c, splits):
    (x, w), pixels, k = operands(1, c, 5, 9, 3), 45, 3
    module = load(KERNELS / "splitk" / "across_blocks.cu")
    partial = np.full((splits, k, pixels), np.nan, np.float32)
    y = np.full((1, k, 5, 9), np.nan, np.float32)
    module["sum_shares"]((3, splits), 64, (x, w, partial, c, pixels, k))
    module["add_shares"](3, 64, (partial, y, splits, y.size))
    np.testing.assert_array_equal(y, conv1x1(x, w, "split_sum", splits=splits))


def test_infinities_and_nans_are_float32s(kernel):
    x, w = np.ones((1, 3, 1, 5), np.float32), np.ones((2, 3), np.float32)
    x[0, 2, 0, :4] = np.inf, -np.inf, np.nan, np.finfo(np.float32).max
    expected = [np.inf, -np.inf, np.nan, np.finfo(np.float32).max, 3]
    np.testing.assert_array_equal(conv1x1(x, w, kernel)[0, :, 0], [expected] * 2)


@pytest.mark.parametrize("scale", [1e-32, 1e-25, 1e25])
def test_values_far_from_one(scale):
    x, w = operands(1, 20, 2, 2, 5)
    assert_close(x * np.float32(scale), w)


@pytest.mark.parametrize("kernel", ["split_sum", "splitk", "splitk_ptx"])
def test_the_smallest_floats_are_right_off_the_tensor_cores(kernel):
    x, w = operands(1, 20, 2, 2, 5)
    assert_close(x * np.float32(1e-38), w, kernel)


def test_weights_as_pytorch_stores_them():
    x, w = operands(1, 4, 2, 2, 3)
    np.testing.assert_array_equal(conv1x1(x, w[:, :, None, None]), conv1x1(x, w))


@pytest.mark.parametrize("shape", [(0, 3, 2, 2, 4), (1, 0, 2, 2, 4), (1, 3, 2, 2, 0)])
def test_empty(shape):
    x, w = operands(*shape)
    np.testing.assert_array_equal(conv1x1(x, w), reference(x, w))


@pytest.mark.parametrize(
    ("x", "w", "splits", "error", "message"),
    [
        ((3, 2, 2), (4, 3), None, ValueError, r"x has shape \(3, 2, 2\)"),
        ((1, 3, 2, 2), (4, 2), None, ValueError, r"must be \(K, 3\) or \(K, 3, 1, 1\)"),
        ((1, 3, 2, 2), (4, 3, 3, 3), None, ValueError, r"w has shape \(4, 3, 3, 3\)"),
        ((1, 3, 2, 2), (4, 3), 0, ValueError, "splits is 0; it must be from 1 to 16"),
        ((1, 3, 2, 2), (4, 3), 17, ValueError, "splits is 17"),
        ((1, 3, 2, 2), (4, 3), 2.5, TypeError, "splits is 2.5"),
        ((1, 1, 256, 256), (2**16, 1), None, ValueError, "the result has shape"),
    ],
)
def test_refusals(x, w, splits, error, message):
    with pytest.raises(error, match=message):
        conv1x1(np.broadcast_to(1.0, x), np.broadcast_to(1.0, w), splits=splits)


@pytest.mark.parametrize("device", [pytest.param("gpu", marks=pytest.mark.gpu)], indirect=True)
@pytest.mark.parametrize(
    "shape", [(1, 1024, 14, 14, 512), (16, 1024, 7, 7, 1024), (70_000, 3, 1, 2, 5)]
)
@pytest.mark.parametrize("positive", [False, True])  # a rounding bias shows in positive sums
def test_full_size_is_accurate_and_repeatable(kernel, shape, positive):
    x, w = (abs(each) if positive else each for each in operands(*shape))
    y = conv1x1(x, w, kernel)
    assert relative_error(y, reference(x, w)) < 2e-6
    np.testing.assert_array_equal(conv1x1(x, w, kernel), y)


@pytest.mark.parametrize("device", [pytest.param("gpu", marks=pytest.mark.gpu)], indirect=True)
@pytest.mark.parametrize("shape", [(1, 2048, 7, 7, 512), (1, 8192, 3, 3, 64), (2, 2048, 1, 1, 999)])
def test_long_sums_over_few_pixels_are_accurate_and_repeatable(shape):
    x, w = map(abs, operands(*shape))
    y = conv1x1(x, w)
    assert relative_error(y, reference(x, w)) < 2e-6
    for _ in range(20):
        conv1x1(-x, w)  # leaves other sums in the workspace
        np.testing.assert_array_equal(conv1x1(x, w), y)
