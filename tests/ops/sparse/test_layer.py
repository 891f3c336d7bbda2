from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from unittest.mock import Mock

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from warpbook.bench.mobilenet import LAYERS, pruned
from warpbook.errors import SetupError
from warpbook.ops.accuracy import relative_error
from warpbook.ops.sparse import compile_sparse, design, generator, tuning
from warpbook.ops.sparse.blocking import Blocking
from warpbook.ops.sparse.generator import compile_designs
from warpbook.ops.sparse.weights import read_arrays
from warpbook.runtime import devices

LIMIT = 2e-6
FORMATS = st.sampled_from(["NCHW", "NHWC"])


def normal(*shape):
    return np.random.default_rng(shape).standard_normal(shape, dtype=np.float32)


def product(w, x):
    return np.einsum("kc,nchw->nkhw", np.float64(w), np.float64(x), optimize=True)


def laid_out(nchw, data_format):
    return nchw if data_format == "NCHW" else nchw.transpose(0, 2, 3, 1)


def assert_right(w, x, bias=False, residual=False, relu=False, formats=("NCHW",) * 2, **blocking):
    bias = normal(len(w)) if bias else np.zeros(len(w))
    added = normal(len(x), len(w), *x.shape[2:]) * residual
    expected = product(w, x) + bias[:, None, None] + added
    expected = np.maximum(expected, 0) if relu else expected
    scale = product(abs(w), abs(x)) + abs(bias)[:, None, None] + abs(added)

    layer = compile_sparse(
        w, bias, relu=relu, data_format=formats[0], output_format=formats[1], **blocking
    )
    y = layer(laid_out(x, formats[0]), laid_out(added, formats[1]) if residual else None)
    assert y.dtype == np.float32
    assert relative_error(y, laid_out(expected, formats[1]), scale) < LIMIT
    return layer


@settings(max_examples=30)
@given(
    k=st.integers(1, 40),
    c=st.integers(1, 80),
    images=st.tuples(st.integers(1, 3), st.integers(1, 9), st.integers(1, 9)),
    zeros=st.sampled_from([90, 50, 0, 99]),
    extras=st.tuples(st.booleans(), st.booleans(), st.booleans()),
    formats=st.tuples(FORMATS, FORMATS),
    rows=st.none() | st.integers(1, 20),
    pixels=st.none() | st.integers(1, 70),
    groups=st.none() | st.integers(1, 5),
)
def test_any_shape_option_and_blocking(
    device, k, c, images, zeros, extras, formats, rows, pixels, groups
):
    x = normal(images[0], c, *images[1:])
    w = pruned(k, c, zeros)
    assert_right(w, x, *extras, formats, rows=rows, pixels=pixels, groups=groups)


def test_the_reference_blocking(device):
    w, x = pruned(64, 32, 90), normal(1, 32, 112, 112)
    layer = assert_right(w, x, rows=8, pixels=49, groups=1)
    assert layer.design(1, 112 * 112).grid == (1, 8, 256)


def test_nhwc_input_too_wide_for_shared_memory_takes_several_passes(device):
    w, x = pruned(5, 1100, 95), normal(2, 1100, 3, 3)
    layer = assert_right(w, x, bias=True, formats=("NHWC", "NHWC"), pixels=128, groups=2)
    assert layer.design(2, 9).passes > 2


def test_a_very_long_row_takes_several_passes(device):
    layer = assert_right(pruned(2, 1500, 40), normal(1, 1500, 2, 2), bias=True, groups=1)
    assert layer.design(1, 4).passes == 2


def test_pixel_blocks_beyond_the_depth_of_a_grid(device, monkeypatch):
    if device.name == "simulator":
        monkeypatch.setattr(design, "MAX_GRID", (2**31 - 1, 65535, 100))
    side = 17 if device.name == "simulator" else 400
    layer = assert_right(pruned(3, 2, 30), normal(1, 2, side, side), pixels=1)
    assert layer.design(1, side**2).grid[0] == 3


def test_one_layer_takes_inputs_of_several_sizes(device):
    w = pruned(9, 12, 70)
    layer = compile_sparse(w)
    for n, side in ((1, 4), (5, 4), (2, 3), (1, 4)):
        x = normal(n, 12, side, side)
        assert relative_error(layer(x), product(w, x)) < LIMIT


def test_weights_keep_their_exact_bits(device):
    bits = np.array([0x3F800001, 0x00000001, 0x807FFFFF, 0x7F7FFFFF, 0x3DCCCCCD, 0xFF800000])
    w = bits.astype(np.uint32).view(np.float32)
    y = compile_sparse(w[:, None])(np.ones((1, 1, 1, 1)))
    assert y.ravel().view(np.uint32).tolist() == bits.tolist()


@pytest.mark.parametrize("channels", [3, 0])
def test_a_matrix_of_zeros_still_writes_its_output(device, channels):
    layer = compile_sparse(np.full((4, channels), -0.0), bias=[0, 1, 0, -2])
    x, y = device.xp.full((channels, 6), np.nan, "f4"), device.xp.full((4, 6), np.nan, "f4")
    layer.launcher(layer.design(1, 6))(x, None, y)
    assert y.tolist() == [[value] * 6 for value in (0, 1, 0, -2)]


def test_relu_passes_a_nan_on(device):
    y = compile_sparse([[1]], relu=True)([[[[np.nan, -1, 2]]]])
    np.testing.assert_array_equal(y.ravel(), [np.nan, 0, 2])


def test_empty_results(device):
    assert compile_sparse(np.ones((2, 3)))(np.ones((0, 3, 4, 5))).shape == (0, 2, 4, 5)
    assert compile_sparse(np.ones((0, 3)))(np.ones((1, 3, 4, 5))).shape == (1, 0, 4, 5)


def test_input_of_any_strides_and_dtype(device):
    w, x = pruned(6, 8, 50), normal(2, 8, 4, 4)
    layer = compile_sparse(w)
    shifted = device.xp.asarray(np.append(np.float32(0), x))[1:].reshape(x.shape)
    assert relative_error(layer(shifted), device.xp.asarray(product(w, x))) < LIMIT
    for odd in (x[::-1], x.swapaxes(2, 3), x.astype(">f8"), x.astype("f2"), x.tolist()):
        assert relative_error(layer(odd), product(w, odd)) < LIMIT


def test_a_layer_keeps_its_own_copy_of_the_weights(device):
    w = np.ones((1, 1), np.float32)
    layer = compile_sparse(w)
    w[:] = 5
    assert layer(np.ones((1, 1, 1, 1))).item() == 1


def test_real_pruned_weights(device, shared_data):
    """The simulator takes four of the layers, on small images, to keep the test short."""
    on_gpu = device.name == "gpu"
    sides = {n: LAYERS[n].side for n in range(12)} if on_gpu else dict.fromkeys((0, 1, 3, 5), 7)
    arrays = read_arrays(shared_data / "mobilenet_pruned.npz")
    layers = {n: compile_sparse(arrays[f"layer{n}"], arrays[f"bias{n}"]) for n in sides}
    compile_designs([layers[n].design(1, side**2) for n, side in sides.items()], device.arch)
    for n, side in sides.items():
        w, bias = arrays[f"layer{n}"], arrays[f"bias{n}"]
        x = normal(1, w.shape[1], side, side)
        assert relative_error(layers[n](x), product(w, x) + bias[:, None, None]) < LIMIT
        assert layers[n].source.count("fma") == np.count_nonzero(w)


@pytest.mark.parametrize(
    ("options", "error", "words"),
    [
        ({"data_format": "CHWN"}, ValueError, "data_format is 'CHWN'"),
        ({"output_format": "nhwc"}, ValueError, "output_format is 'nhwc'"),
        ({"rows": 0}, ValueError, "rows is 0"),
        ({"groups": 1.5}, TypeError, "groups is 1.5"),
        ({"pixels": 512, "groups": 4}, ValueError, "2048 threads"),
        ({"rows": 128, "pixels": 512, "groups": 2}, ValueError, "524,288 bytes of shared memory"),
        ({"bias": [1, 2, 3]}, ValueError, r"bias has shape \(3,\); it must be \(2,\)"),
    ],
)
def test_bad_options_are_refused_by_name(options, error, words):
    with pytest.raises(error, match=words):
        compile_sparse(np.ones((2, 3)), **options)


@pytest.mark.parametrize(
    ("x", "residual", "words"),
    [
        ((3, 4, 4), None, r"x has shape \(3, 4, 4\); it must be \(N,C,H,W\)"),
        ((1, 4, 4, 3), None, "is 4 channels; the weights take 3"),
        ((1, 3, 4, 4), (1, 3, 4, 4), r"residual has shape .* \(1, 2, 4, 4\)"),
        ((2**20, 3, 32, 32), None, "at most 2,147,483,647"),
        ((1, 3, 2**14, 2**14), None, "in one image"),
    ],
)
def test_bad_input_is_refused_by_name(x, residual, words):
    operands = [shape and np.broadcast_to(np.float32(1), shape) for shape in (x, residual)]
    with pytest.raises(ValueError, match=words):
        compile_sparse(np.ones((2, 3)))(*operands)


def test_tuning_needs_a_gpu():
    with devices.device("simulator"), pytest.raises(SetupError, match="needs a GPU"):
        compile_sparse(np.ones((2, 3))).tune(np.ones((1, 3, 2, 2)))


def test_a_kept_choice_is_used_unless_it_is_damaged(device, tmp_path, monkeypatch):
    monkeypatch.setattr(tuning, "choice_path", lambda *_: tmp_path / "choice.json")
    w, x, kept = pruned(9, 12, 70), normal(1, 12, 4, 4), Blocking(rows=3, pixels=7, groups=2)
    default = assert_right(w, x).blocking
    tuning.keep(tmp_path / "choice.json", kept)
    assert assert_right(w, x).blocking == kept != default
    for damage in ('{"rows": 3', '{"rows": 0, "pixels": 7, "groups": 2}', "[]"):
        (tmp_path / "choice.json").write_text(damage, encoding="utf-8")
        assert compile_sparse(w).design(1, 16).blocking == default


def test_a_kept_choice_need_not_be_one_that_tuning_would_try(device, tmp_path, monkeypatch):
    monkeypatch.setattr(tuning, "choice_path", lambda *_: tmp_path / "choice.json")
    (tmp_path / "choice.json").write_text('{"rows": 12, "pixels": 192, "groups": 1}', "utf-8")
    assert assert_right(pruned(20, 12, 70), normal(1, 12, 4, 4)).blocking == Blocking(12, 192, 1)


def test_batches_with_one_blocking_share_a_kernel(device, monkeypatch):
    compiler = Mock(wraps=generator.compile_source)
    monkeypatch.setattr(generator, "compile_source", compiler)
    w = pruned(8, 12, 50)
    layer = compile_sparse(w, rows=8, pixels=32, groups=2)
    for batch in (1, 3, 9):
        x = normal(batch, 12, 4, 8)
        assert relative_error(layer(x), product(w, x)) < LIMIT
    assert compiler.call_count == 1


@pytest.mark.gpu
def test_tuning_keeps_the_fastest_for_that_size_alone(tmp_path, monkeypatch):
    monkeypatch.setattr(tuning, "cache_folder", lambda: tmp_path)
    w, x = pruned(48, 64, 90), normal(2, 64, 14, 14)
    with devices.device("gpu"):
        layer = compile_sparse(w)
        times = layer.tune(x)
        best = min(times, key=times.get)
        assert len(times) > 3
        assert layer.blocking == best
        assert relative_error(layer(x), product(w, x)) < LIMIT
        (path,) = tmp_path.iterdir()
        assert tuning.recall(path) == best == compile_sparse(2 * w).design(2, 196).blocking

        tuning.keep(path, marked := Blocking(rows=3, pixels=7, groups=2))
        assert compile_sparse(w).design(2, 196).blocking == marked
        assert compile_sparse(w).design(1, 196).blocking != marked
        assert {each.rows for each in compile_sparse(w, rows=6).tune(x)} == {6}


def test_large_code_takes_its_input_in_bands(device, monkeypatch):
    monkeypatch.setattr(design, "SMALL_CODE_BYTES", 0)
    monkeypatch.setattr(design, "BAND_BYTES", 4000)
    layer = assert_right(pruned(9, 12, 70), normal(2, 12, 10, 10), rows=4, pixels=32)
    assert layer.design(2, 100).grid == (3, 3, 3)


@pytest.mark.gpu
@pytest.mark.parametrize("data_format", ["NCHW", "NHWC"])
@pytest.mark.parametrize("groups", [1, 2])
def test_overlapping_launches_wait_for_each_other(data_format, groups):
    """Each layer moves channels and adds one, and overwrites what the layer before it read."""
    w, steps = np.roll(np.eye(64), 21, axis=0), 200
    with devices.device("gpu"):
        xp = devices.current_device().xp
        layer = compile_sparse(w, np.ones(64), data_format=data_format, groups=groups)
        run = layer.launcher(layer.design(1, 28 * 28))
        x = np.round(100 * normal(1, 64, 28, 28))
        a, b = (xp.asarray(laid_out(x, data_format).copy()) for _ in range(2))
        xp.cuda.Device().synchronize()
        with xp.cuda.Stream() as stream:
            stream.begin_capture()
            for _ in range(steps // 2):
                run(a, None, b)
                run(b, None, a)
            graph = stream.end_capture()
            graph.launch()
            stream.synchronize()
    expected = np.roll(x, 21 * steps, axis=1) + steps
    np.testing.assert_array_equal(a.get(), laid_out(expected, data_format))


@pytest.mark.gpu
def test_a_layer_runs_in_a_new_thread_and_on_a_large_batch():
    w, x = pruned(256, 256, 90), normal(16, 256, 28, 28)
    with devices.device("gpu"):
        layer = assert_right(w, x, bias=True, residual=True, relu=True)
        with ThreadPoolExecutor(1) as pool:
            y = pool.submit(copy_context().run, layer, x).result()
        np.testing.assert_array_equal(y, layer(x))
