"""The 3×3 convolution of one to four channels."""

import numpy as np
import pytest

from warpbook.ops.accuracy import relative_error
from warpbook.ops.conv3x3 import reference
from warpbook.ops.plan import DATA_FORMATS, ConvShape
from warpbook.ops.tuned import few_channels
from warpbook.runtime import devices
from warpbook.runtime.simulated import watching

every_format = pytest.mark.parametrize("data_format", DATA_FORMATS)


def operands(shape, data_format):
    rng = np.random.default_rng(shape)
    shapes = shape.input_shape(data_format), shape.filter_shape(data_format)
    return [rng.standard_normal(each, np.float32) for each in shapes]


def convolve(device, shape, data_format, x, w):
    plan = few_channels.plan(shape, data_format)
    assert (plan.name, plan.workspace_bytes) == (few_channels.NAME, 0)
    y = device.xp.full(shape.output_shape(data_format), np.nan, np.float32)
    plan.run(device.xp.asarray(x), device.xp.asarray(w), y, None)
    return y if device.xp is np else y.get()


def assert_close(device, shape, data_format):
    x, w = operands(shape, data_format)
    y = convolve(device, shape, data_format, x, w)
    scale = reference(abs(x), abs(w), data_format)
    assert relative_error(y, reference(x, w, data_format), scale) < 3e-7


@every_format
@pytest.mark.parametrize(
    "shape",
    [
        ConvShape(n=1, c=1, h=1, w=1, k=1),
        ConvShape(n=2, c=1, h=28, w=28, k=32),
        ConvShape(n=3, c=2, h=9, w=1, k=3),
        ConvShape(n=3, c=3, h=5, w=37, k=10),  # the last group of filters is part empty
        ConvShape(n=1, c=2, h=6, w=5, k=37),
        ConvShape(n=2, c=4, h=1, w=7, k=68),
    ],
    ids=str,
)
def test_awkward_shapes(device, shape, data_format):
    assert_close(device, shape, data_format)


@every_format
@pytest.mark.parametrize("k", [32, 68, 135])
def test_a_block_takes_many_filters_when_the_card_is_full(device, monkeypatch, data_format, k):
    monkeypatch.setattr(device, "sm_count", 1)
    assert_close(device, ConvShape(n=9, c=1, h=6, w=31, k=k), data_format)


@every_format
def test_an_infinity_reaches_only_the_outputs_that_see_it(device, data_format):
    shape = ConvShape(n=3, c=2, h=9, w=1, k=3)
    x, w = operands(shape, data_format)
    x.flat[[0, x.size // 2]] = np.inf
    with np.errstate(invalid="ignore"):
        expected = reference(x, w, data_format)
    np.testing.assert_allclose(convolve(device, shape, data_format, x, w), expected, atol=1e-5)


@every_format
def test_a_new_image_size_compiles_nothing(data_format):
    launches = []
    with devices.device("simulator"), watching(launches.append):
        for n, h, w in ((1, 3, 4), (5, 18, 33)):
            assert_close(devices.current_device(), ConvShape(n, 3, h, w, 10), data_format)
    first, second = launches
    assert first.compiled is second.compiled


def test_more_channels_are_refused():
    with pytest.raises(ValueError, match="at most 4 channels, and x has 5"):
        few_channels.plan(ConvShape(1, few_channels.MOST_CHANNELS + 1, 2, 2, 2), "NCHW")


@pytest.mark.parametrize("device", [pytest.param("gpu", marks=pytest.mark.gpu)], indirect=True)
@every_format
@pytest.mark.parametrize("shape", [ConvShape(2, 3, 224, 227, 64), ConvShape(70_000, 1, 2, 3, 1)])
def test_full_size(device, shape, data_format):
    assert_close(device, shape, data_format)
