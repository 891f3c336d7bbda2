import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import warpbook as wb
from warpbook.bench.paper import LAYERS, layer_shape
from warpbook.ops import conv3x3 as op
from warpbook.ops.accuracy import relative_error
from warpbook.ops.plan import DATA_FORMATS, ConvShape
from warpbook.ops.rungs import RUNGS
from warpbook.ops.winograd import LAYOUTS

KERNELS = ("direct", *RUNGS, *LAYOUTS, "auto")
AWKWARD = [
    ConvShape(1, 1, 1, 1, 1),
    ConvShape(1, 3, 5, 7, 65),
    ConvShape(33, 9, 2, 3, 5),
    ConvShape(34, 17, 3, 1, 70),
]


def operands(shape, data_format="NCHW"):
    rng = np.random.default_rng(list(shape))
    x = rng.standard_normal(shape.input_shape(data_format), np.float32)
    return x, rng.standard_normal(shape.filter_shape(data_format), np.float32)


def limit(kernel):
    return 5e-6 if kernel == "auto" else 2e-6


def assert_right(device, shape, kernel, data_format):
    """Output and workspace start as NaN, so that nothing unwritten can pass."""
    x, w = operands(shape, data_format)
    plan = op.plan(shape, kernel, data_format)
    y = device.xp.full(shape.output_shape(data_format), np.nan, np.float32)
    workspace = device.xp.full(plan.workspace_bytes, 0xFF, np.uint8)
    plan.run(device.adopt(x), device.adopt(w), y, workspace)
    expected, scale = op.reference(x, w, data_format), op.reference(abs(x), abs(w), data_format)
    assert relative_error(y, device.adopt(expected), device.adopt(scale)) <= limit(kernel)


def test_reference_is_correlation_with_zero_padding():
    x = np.arange(1.0, 7.0).reshape(1, 1, 2, 3)
    w = np.zeros((1, 1, 3, 3))
    w[0, 0, 1, 2], w[0, 0, 0, 1] = 1, 10  # the right neighbour, plus ten times the one above
    assert op.reference(x, w)[0, 0].tolist() == [[2, 3, 0], [15, 26, 30]]


@pytest.mark.parametrize("data_format", ["NHWC", "CHWN"])
def test_reference_agrees_across_formats(data_format):
    x, w = operands(ConvShape(2, 3, 4, 5, 6))
    moved = op.reorder(x, "NCHW", data_format), op.reorder(w, "KCRS", op.filter_format(data_format))
    y = op.reorder(op.reference(*moved, data_format), data_format, "NCHW")
    np.testing.assert_allclose(y, op.reference(x, w), atol=1e-12)


@pytest.mark.parametrize("shape", AWKWARD, ids=str)
@pytest.mark.parametrize("data_format", DATA_FORMATS)
@pytest.mark.parametrize("kernel", KERNELS)
def test_awkward_shapes(device, kernel, data_format, shape):
    assert_right(device, shape, kernel, data_format)


@settings(max_examples=20)
@given(
    st.builds(ConvShape, *(st.integers(1, most) for most in (35, 18, 5, 5, 68))),
    st.sampled_from((*RUNGS, *LAYOUTS)),
    st.sampled_from(DATA_FORMATS),
)
def test_any_shape(device, shape, kernel, data_format):
    assert_right(device, shape, kernel, data_format)


@pytest.mark.parametrize("kernel", ["sts64", "auto"])
def test_error_over_the_papers_longest_sum(device, kernel):
    x, w = operands(ConvShape(2, 512, 7, 7, 64))
    assert relative_error(wb.conv3x3(x, w, kernel), op.reference(x, w)) <= limit(kernel)


@pytest.mark.gpu
@pytest.mark.parametrize("layer", LAYERS)
def test_error_on_the_papers_layers(layer):
    import cupy

    x, w = map(cupy.asarray, operands(layer_shape(layer, 32), "CHWN"))
    expected = op.reference(x, w, "CHWN")
    for kernel in KERNELS:
        assert relative_error(wb.conv3x3(x, w, kernel, "CHWN"), expected) <= limit(kernel), kernel


@pytest.mark.gpu
@pytest.mark.parametrize("shape", [ConvShape(70_000, 2, 2, 2, 3), ConvShape(1, 2, 3000, 1500, 3)])
@pytest.mark.parametrize("kernel", ["direct", *RUNGS, "sts64", "auto"])
def test_more_than_65535_images_or_tiles(kernel, shape):
    import cupy

    x, w = map(cupy.asarray, operands(shape))
    assert relative_error(wb.conv3x3(x, w, kernel), op.reference(x, w)) <= limit(kernel)


@pytest.mark.parametrize("kernel", ["direct", *RUNGS, "sts64"])
def test_a_nan_stays_in_its_image(device, kernel):
    x, w = operands(ConvShape(3, 3, 4, 4, 2))
    x[1] = np.nan
    assert np.isnan(wb.conv3x3(x, w, kernel)).any(axis=(1, 2, 3)).tolist() == [False, True, False]


@pytest.mark.parametrize(
    "shape", [ConvShape(0, 3, 4, 4, 2), ConvShape(2, 0, 4, 4, 2), ConvShape(2, 3, 4, 4, 0)]
)
def test_empty_axes(device, shape):
    y = wb.conv3x3(*operands(shape))
    assert y.shape == shape.output_shape("NCHW") and y.dtype == np.float32 and not y.any()


@pytest.mark.parametrize(
    ("change", "error", "message"),
    [
        ({"x": np.ones((3, 4, 4))}, ValueError, r"x has shape \(3, 4, 4\).*N, C, H, W"),
        ({"w": np.ones((2, 4, 3, 3))}, ValueError, r"w has shape .* must be \(K, 3, 3, 3\)"),
        ({"w": np.ones((2, 3, 5, 5))}, ValueError, r"w has shape \(2, 3, 5, 5\)"),
        ({"w": 1.0}, ValueError, r"w has shape \(\)"),
        ({"w": None}, TypeError, "w is NoneType"),
        ({"data_format": "CHWN"}, ValueError, r"must be \(1, 3, 3, K\)"),
        ({"data_format": "nchw"}, ValueError, "data_format is 'nchw'.*NCHW, NHWC, CHWN"),
        ({"kernel": "fft"}, ValueError, "kernel is 'fft'.*sts64_compact"),
        ({"workspace_limit": -1}, ValueError, "workspace_limit is -1"),
        ({"kernel": "sts64", "workspace_limit": 8}, ValueError, "sts64 needs 32768"),
        ({"kernel": "three_pass", "workspace_limit": 8}, ValueError, "three_pass needs 1664"),
        ({"x": np.broadcast_to(1.0, (2**20, 3, 32, 32))}, ValueError, "x has .* 3,221,225,472"),
        (
            {"x": np.broadcast_to(1.0, (2**20, 1, 32, 32)), "w": np.ones((2, 1, 3, 3))},
            ValueError,
            "the result has shape",
        ),
    ],
)
def test_bad_input_is_named(change, error, message):
    with pytest.raises(error, match=message):
        wb.conv3x3(**{"x": np.ones((1, 3, 4, 4)), "w": np.ones((2, 3, 3, 3)), **change})
