"""What `auto` promises: a bounded workspace, real layers at full size, and capture in a graph."""

from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import pytest

import warpbook as wb
from warpbook.bench.inputs import normal
from warpbook.bench.paper import LAYERS, PAPER_CASES, layer_shape, parse_case
from warpbook.bench.photograph import first_3x3_layer
from warpbook.bench.ratios import fastest, select
from warpbook.bench.runs import default_run
from warpbook.ops.accuracy import relative_error
from warpbook.ops.conv3x3 import plan, reference
from warpbook.ops.limits import runnable
from warpbook.ops.plan import ConvShape
from warpbook.ops.tuned import choice, floors, winograd

LIMIT = 5e-6
LAYER = ConvShape(n=6, c=64, h=8, w=8, k=64)


def operands(shape, data_format="NCHW"):
    x = normal(*shape.input_shape(data_format), seed=1)
    return x, normal(*shape.filter_shape(data_format), seed=2)


def test_the_default_workspace_is_within_what_cudnn_asked_for():
    theirs = fastest(select(default_run().timings, implementation="cudnn_winograd_nonfused"))
    assert set(PAPER_CASES) <= set(theirs.index)
    for case, their_bytes in theirs["workspace_bytes"].items():
        assert choice.default_workspace_limit(parse_case(case)) <= their_bytes


@pytest.mark.parametrize("shape", [*map(parse_case, PAPER_CASES)], ids=PAPER_CASES)
def test_the_papers_shapes_fit_that_workspace_in_one_piece(shape):
    assert winograd.images_per_piece(shape, choice.default_workspace_limit(shape)) == shape.n


def test_a_huge_batch_goes_in_pieces():
    shape = layer_shape("Conv4", 10_000)
    images = winograd.images_per_piece(shape, choice.default_workspace_limit(shape))
    assert 1 < images < shape.n
    assert winograd.workspace_bytes(shape, images) < 1.01 * choice.PIECE_BYTES


@pytest.mark.parametrize("limit", [0, 300_000, winograd.workspace_bytes(LAYER, 3)])
def test_auto_keeps_to_any_limit(device, limit):
    x, w = operands(LAYER)
    assert plan(LAYER, workspace_limit=limit).workspace_bytes <= limit
    assert relative_error(wb.conv3x3(x, w, workspace_limit=limit), reference(x, w)) < LIMIT


def test_f4x4_says_what_it_needs_when_one_image_does_not_fit():
    needed = winograd.workspace_bytes(LAYER, 1)
    with wb.device("simulator"), pytest.raises(ValueError, match=f"f4x4 needs {needed}"):
        plan(LAYER, "f4x4", workspace_limit=needed - 1)


def test_auto_takes_tensor_cores_for_deep_layers_but_not_for_three_channels():
    deep, shallow = layer_shape("Conv4", 32), ConvShape(n=8, c=3, h=224, w=224, k=64)
    with wb.device("simulator"):
        assert (plan(deep).name, plan(shallow).name) == ("f4x4", "few_channels")


@pytest.mark.parametrize(
    ("capability", "shallow", "deep"),
    [(75, "fused_mma", "fused_mma"), (80, "fused_mma", "f4x4"), (90, "fused_wgmma", "f4x4")],
)
def test_winograd_on_tensor_cores_takes_large_layers_on_every_card(capability, shallow, deep):
    shapes = layer_shape("Conv2", 128), ConvShape(n=64, c=1024, h=12, w=12, k=1024)
    with wb.device("simulator", capability=capability):
        assert [plan(shape, "auto", "NHWC").name for shape in shapes] == [shallow, deep]


def test_without_wgmma_a_hopper_launches_none():
    with wb.device("simulator", capability=90), wb.trace() as launches:
        x, w = operands(LAYER)
        chosen = choice.plan_auto(LAYER, "NCHW", None, wgmma=False)
        chosen.run(x, w, x.copy(), np.zeros(chosen.workspace_bytes, np.uint8))
    opcodes = {name.split(".")[0] for launch in launches for name in launch.opcodes()}
    assert "mma" in opcodes and "wgmma" not in opcodes


def test_fused_wgmma_says_which_cards_have_it():
    with wb.device("simulator"), pytest.raises(ValueError, match=r"9\.0.*capability=90"):
        plan(LAYER, "fused_wgmma")


def test_the_floors_count_each_array_and_product():
    shape = ConvShape(n=8, c=64, h=4, w=4, k=64)  # one tile an image
    arrays = 4 * (2 * 8 * 64 * 16 + 64 * 64 * 9)
    between = 4 * 36 * (64 * 64 + 2 * 8 * 64)
    assert floors.winograd_demand(shape) == (arrays + 2 * between, 3 * 2 * 36 * 8 * 64 * 64)
    assert floors.direct_demand(shape).tensor_flops == 3 * 2 * 9 * 16 * 8 * 64 * 64
    assert 2 * floors.fused_demand(shape).tensor_flops == floors.direct_demand(shape).tensor_flops


def test_every_filter_is_accurate_on_real_activations(device):
    x, w = first_3x3_layer()
    x = x if device.name == "gpu" else x[..., 16:32, 16:32]
    expected = reference(x, w)
    for kernel in runnable(["auto", "f4x4", "fused_mma", "fused_wgmma"]):
        y = wb.conv3x3(x, w, kernel)
        assert max(relative_error(y[:, k], expected[:, k]) for k in range(len(w))) < LIMIT


FULL_SIZE = [
    *(layer_shape(layer, 33) for layer in LAYERS),
    layer_shape("Conv4", 64),
    ConvShape(n=3, c=3, h=223, w=225, k=70),
    ConvShape(n=3, c=7, h=223, w=225, k=70),  # each step starts a job
]


@pytest.mark.gpu
@pytest.mark.parametrize("data_format", ["NCHW", "NHWC"])
@pytest.mark.parametrize("shape", FULL_SIZE, ids=lambda shape: "x".join(map(str, shape)))
@pytest.mark.parametrize("kernel", ["auto", "fused_mma", "fused_wgmma"])
def test_a_full_card_gives_the_same_right_answer_every_time(kernel, shape, data_format):
    """The Hopper kernels reuse their shared memory from job to job, which a race would show in."""
    with wb.device("gpu"):
        if not runnable([kernel]):
            pytest.skip("this card lacks the instructions")
        x, w = operands(shape, data_format)
        y = wb.conv3x3(x, w, kernel, data_format)
        expected = reference(x, w, data_format)
        assert max(map(relative_error, y, expected)) < LIMIT
        assert all((wb.conv3x3(x, w, kernel, data_format) == y).all() for _ in range(20))


@pytest.mark.gpu
@pytest.mark.parametrize("layer", ["Conv2", "Conv5"])
def test_a_captured_call_reads_its_inputs_afresh(layer):
    import cupy

    with wb.device("gpu"), cupy.cuda.Stream(non_blocking=True) as stream:
        x, w = operands(layer_shape(layer, 33))
        before = wb.conv3x3(x, w)
        stream.begin_capture()
        y = wb.conv3x3(x, w)
        graph = stream.end_capture()
        x *= 2
        w *= -4
        graph.launch()
        assert (y == -8 * before).all()


@pytest.mark.gpu
@pytest.mark.parametrize("library", ["cupy", "torch"])
def test_ready_operands_take_the_shortcut_and_others_get_the_same_answer(library, monkeypatch):
    xp = pytest.importorskip(library)
    with wb.device("gpu"):
        x, w = map(xp.from_dlpack, operands(layer_shape("Conv5", 33)))
        shifted = xp.concatenate([x.ravel()[:1], x.ravel()])[1:].reshape(x.shape)
        strided = xp.concatenate([x, x], axis=3)[..., :7]
        wide = xp.asarray(x, dtype=xp.float64)
        answers = [wb.conv3x3(each, w) for each in (shifted, strided, wide)]
        monkeypatch.delattr("warpbook.ops.conv3x3.Call")
        y = wb.conv3x3(x, w)
        assert type(y) is type(x)
        assert all((answer == y).all() for answer in answers)


@pytest.mark.gpu
def test_threads_share_a_plan():
    with wb.device("gpu"):
        x, w = operands(layer_shape("Conv5", 33))
        inputs = [x * 2**power for power in range(8)]
        y = wb.conv3x3(x, w)
        with ThreadPoolExecutor(4) as pool:
            answers = list(pool.map(partial(wb.conv3x3, w=w), inputs * 8))
        assert all((answer == y * 2 ** (i % 8)).all() for i, answer in enumerate(answers))


@pytest.mark.gpu
def test_pytorch_gets_its_workspace_back_and_may_capture_the_call():
    torch = pytest.importorskip("torch")
    with wb.device("gpu"):
        x, w = map(torch.from_dlpack, operands(layer_shape("Conv5", 33)))
        before = wb.conv3x3(x, w)
        allocated = torch.cuda.memory_allocated()
        wb.conv3x3(x, w)
        assert torch.cuda.memory_allocated() == allocated
        with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
            y = wb.conv3x3(x, w)
        x *= 2
        graph.replay()
        assert (y == 2 * before).all()
        assert (wb.conv3x3(torch._neg_view(x), w) == -y).all()
