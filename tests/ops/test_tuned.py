"""The tuned convolutions are right on every shape, and as accurate as float32 at every scale."""

from dataclasses import replace

import numpy as np
import pytest

from warpbook.ops.accuracy import relative_error
from warpbook.ops.conv3x3 import conv3x3, filter_format, reference, reorder
from warpbook.ops.plan import DATA_FORMATS, ConvShape
from warpbook.ops.tuned import chunks, direct, fused, winograd
from warpbook.paths import KERNELS
from warpbook.runtime import devices
from warpbook.runtime.compiler import compile_file
from warpbook.runtime.kernel import Kernel

LIMIT = 5e-6

AWKWARD_SHAPES = [
    ConvShape(n=1, c=1, h=1, w=1, k=1),
    ConvShape(n=33, c=3, h=5, w=7, k=65),  # more tiles and filters than one block takes
    ConvShape(n=2, c=132, h=9, w=14, k=12),  # three slices, the last almost empty
    ConvShape(n=1, c=18, h=3, w=83, k=6),  # wider than a strip, and than a run
]


def operands(shape, seed=0):
    random = np.random.default_rng(seed)
    x = random.standard_normal(shape.input_shape("NCHW"), np.float32)
    return x, random.standard_normal(shape.filter_shape("NCHW"), np.float32)


def plan_mma(shape, data_format):
    return winograd.plan(shape, data_format, shape.n, winograd.MMA_PRODUCT)


def plan_wgmma(shape, data_format):
    return winograd.plan(shape, data_format, shape.n, winograd.wgmma_product(shape))


def plan_direct(shape, data_format):
    if data_format == "CHWN":
        pytest.skip("the direct kernel takes NCHW and NHWC")
    return direct.plan(shape, data_format, direct.best_cut(shape))


PLANNERS = {
    "mma": plan_mma,
    "wgmma": plan_wgmma,
    "direct": plan_direct,
    "fused_mma": fused.plan_mma,
    "fused_wgmma": fused.plan_wgmma,
}


@pytest.fixture(
    params=[
        pytest.param((name, planner), id=f"{name}-{path}", marks=marks)
        for name, marks in (("simulator", ()), ("gpu", pytest.mark.gpu))
        for path, planner in PLANNERS.items()
    ]
)
def convolve(request):
    """One path, whatever `auto` would choose. It takes and gives NCHW, and runs in any format."""
    name, planner = request.param

    def run(x, w, data_format="NCHW"):
        if (name, planner) == ("simulator", plan_wgmma) and data_format != "NCHW":
            pytest.skip("only the transforms see the format, and plan_mma runs the same ones")
        shape = ConvShape(*x.shape, len(w))
        plan = planner(shape, data_format)
        x = device.adopt(reorder(x, "NCHW", data_format).copy())
        w = device.adopt(reorder(w, "KCRS", filter_format(data_format)).copy())
        y = device.xp.full(shape.output_shape(data_format), np.nan, np.float32)
        plan.run(x, w, y, device.xp.full(plan.workspace_bytes, 0xFF, np.uint8))  # NaN in any type
        return reorder(y if name == "simulator" else y.get(), data_format, "NCHW")

    needs = {fused.plan_mma: 75, plan_mma: 80}.get(planner, 90)
    with devices.device(name, capability=needs if name == "simulator" else None), devices.checked():
        device = devices.current_device()
        if device.capability < needs or needs == 90 != device.capability:
            pytest.skip("this card lacks the instructions")
        yield run


@pytest.mark.parametrize("data_format", DATA_FORMATS)
@pytest.mark.parametrize("shape", AWKWARD_SHAPES, ids=lambda shape: "x".join(map(str, shape)))
def test_awkward_shapes(convolve, shape, data_format):
    x, w = operands(shape)
    scale = reference(abs(x), abs(w))
    assert relative_error(convolve(x, w, data_format), reference(x, w), scale) < LIMIT


@pytest.mark.gpu
@pytest.mark.parametrize("data_format", ["NCHW", "NHWC"])
def test_the_turing_form_is_right_on_any_card(data_format, monkeypatch, tmp_path):
    """The driver compiles sm_75's PTX for the card at hand."""

    def for_turing(file, name, **defines):
        compiled = compile_file(KERNELS / file, "sm_75", defines)
        assert "m16n8k16" not in compiled.ptx and "cp.async" not in compiled.ptx
        (path := tmp_path / f"{name}.ptx").write_text(compiled.ptx, "utf-8")
        return Kernel(devices.current_device(), replace(compiled, cubin_path=path), name)

    monkeypatch.setattr(fused, "own_kernel", for_turing)
    monkeypatch.setattr(chunks, "own_kernel", for_turing)
    shape = ConvShape(n=8, c=68, h=55, w=57, k=72)
    x, w = operands(shape)
    x = reorder(x, "NCHW", data_format).copy()
    with devices.device("gpu"):
        xp, plan = devices.current_device().xp, fused.plan_mma(shape, data_format)
        y = xp.full(shape.output_shape(data_format), np.nan, np.float32)
        plan.run(xp.asarray(x), xp.asarray(w), y, xp.empty(plan.workspace_bytes, np.uint8))
    assert relative_error(y.get(), reference(x, w, data_format)) < LIMIT


def test_each_image_and_filter_is_accurate_at_its_own_scale(convolve):
    scales = np.float32([1e-12, 1e12, 1, 3e-7, 7e4])
    x, w = operands(ConvShape(n=5, c=70, h=8, w=8, k=5))
    x *= scales[:, None, None, None]
    w *= scales[:, None, None, None]
    y, expected = convolve(x, w), reference(x, w)
    assert max(relative_error(y[at], expected[at]) for at in np.ndindex(5, 5)) < LIMIT


@pytest.mark.parametrize("filters", [16, 72])  # f4x4 finds the channels' scales in two ways
@pytest.mark.parametrize("power", [4, 5, 12])
def test_channels_may_differ_in_scale_where_the_filters_undo_it(convolve, power, filters):
    x, w = operands(ConvShape(n=1, c=64, h=8, w=8, k=filters))
    scales = np.random.default_rng(1).permutation(np.logspace(-power, power, 64, dtype=np.float32))
    x *= scales[:, None, None]
    w /= scales[:, None, None]
    y, expected = convolve(x, w), reference(x, w)
    assert max(relative_error(y[:, k], expected[:, k]) for k in range(filters)) < LIMIT


def test_a_huge_filter_that_ignores_a_channel_does_not_take_it_from_a_tiny_one(convolve):
    x, w = operands(ConvShape(n=1, c=20, h=8, w=8, k=2))
    w[0] *= 1e12
    w[0, 3], w[1] = 0, w[1] * 1e-12
    assert relative_error(convolve(x, w)[:, 1], reference(x, w)[:, 1]) < LIMIT


def test_a_huge_channel_that_every_filter_ignores_does_no_harm(convolve):
    x, w = operands(ConvShape(n=1, c=20, h=8, w=8, k=4))
    x[:, 3], w[:, 3] = 1e25, 0
    assert relative_error(convolve(x, w), reference(x, w)) < LIMIT


def test_the_transforms_largest_gain_does_not_overflow(convolve):
    x, w = operands(ConvShape(n=1, c=16, h=12, w=4, k=2))
    x[:] = np.float32([0, 0, 0, 0, -1, -1, 1, 1, 0, 0, 0, 0])[:, None] * np.float32(1.9999)
    w[:] = np.float32(1.9999)
    assert relative_error(convolve(x, w), reference(x, w)) < LIMIT


def test_a_long_sum_of_one_sign_does_not_drift(convolve):
    """Tensor cores truncate, and here every truncation errs in the same direction."""
    x, w = map(abs, operands(ConvShape(n=1, c=512, h=7, w=7, k=8)))
    assert relative_error(convolve(x, w), reference(x, w)) < LIMIT


@pytest.mark.parametrize("poison", [np.nan, np.inf])
def test_poison_stays_in_its_image(convolve, poison):
    x, w = operands(ConvShape(n=5, c=70, h=8, w=8, k=5))
    clean = convolve(x, w)
    x[2, 3, 0, 0] = x[2, 69, -1, -1] = poison
    y = convolve(x, w)
    assert not np.isfinite(y[2, :, :2, :2]).any()
    np.testing.assert_array_equal(np.delete(y, 2, axis=0), np.delete(clean, 2, axis=0))


@pytest.mark.parametrize("poison", [np.inf, -np.inf, np.nan])
@pytest.mark.parametrize("operand", ["x", "w"])
def test_beside_poison_an_output_is_right_or_not_finite(convolve, operand, poison):
    x, w = operands(ConvShape(n=1, c=64, h=8, w=8, k=16))
    (x if operand == "x" else w)[0, 5, 2, 2] = poison
    with np.errstate(invalid="ignore"):
        expected = reference(x, w)
    y = convolve(x, w)
    finite = np.isfinite(y)
    np.testing.assert_allclose(y[finite], expected[finite], atol=1e-3)
    assert operand == "x" or finite[:, 1:].all()  # the other filters are untouched


def test_a_blank_image_or_filter_gives_exact_zeros(convolve):
    x, w = operands(ConvShape(n=5, c=70, h=8, w=8, k=5))
    x[1] = w[3] = 0
    y = convolve(x, w)
    assert not y[1].any() and not y[:, 3].any()
    assert relative_error(y, reference(x, w)) < LIMIT


@pytest.mark.parametrize("data_format", DATA_FORMATS)
def test_a_batch_in_pieces_gives_the_same_bits(device, data_format):
    if device.capability < 80:
        pytest.skip("this card lacks the instructions")
    shape = ConvShape(n=5, c=6, h=9, w=14, k=4)
    x, w = operands(shape)
    x, w = reorder(x, "NCHW", data_format), reorder(w, "KCRS", filter_format(data_format))
    limit = winograd.workspace_bytes(shape, piece_images=2)
    assert winograd.images_per_piece(shape, limit) == 2
    whole = conv3x3(x, w, "f4x4", data_format)
    np.testing.assert_array_equal(conv3x3(x, w, "f4x4", data_format, workspace_limit=limit), whole)
