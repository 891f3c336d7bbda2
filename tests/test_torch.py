"""warpbook.torch: on CPU tensors and the simulator, and again on CUDA tensors."""

import contextlib
import copy
import io
import subprocess
import sys
import warnings

import pytest

import warpbook as wb
from warpbook.ops import call
from warpbook.ops.conv3x3 import _plan
from warpbook.ops.plan import ConvShape
from warpbook.runtime import module

torch = pytest.importorskip("torch")
ours = pytest.importorskip("warpbook.torch")
dispatch = pytest.importorskip("torch.utils._python_dispatch")
nn, grad, forward_ad = torch.nn, torch.autograd.grad, torch.autograd.forward_ad

FORMATS = pytest.mark.parametrize("form", [torch.contiguous_format, torch.channels_last], ids=str)


@pytest.fixture
def place(device, monkeypatch):
    torch.manual_seed(0)
    monkeypatch.setattr(torch.backends.cudnn, "allow_tf32", False)
    # Autograd runs a GPU's backward pass in a thread of its own, which sees only the variable.
    monkeypatch.setenv("WARPBOOK_DEVICE", device.name)
    return "cuda" if device.name == "gpu" else "cpu"


def operands(place, form=torch.contiguous_format, channels=4, side=5):
    x = torch.randn(2, channels, side, 4, device=place).contiguous(memory_format=form)
    w, bias = torch.randn(6, channels, 3, 3, device=place), torch.randn(6, device=place)
    return [each.requires_grad_() for each in (x, w, bias)]


def plain(x, w, bias=None):
    return nn.functional.conv2d(x, w, bias, padding=1)


def close(got, wanted):
    torch.testing.assert_close(got, wanted, rtol=1e-4, atol=1e-4)


def network(place):
    return nn.Sequential(
        nn.Conv2d(3, 4, 3, padding="same"),
        nn.ReLU(inplace=True),
        nn.Conv2d(4, 4, 3, padding=1, bias=False),
        nn.BatchNorm2d(4),
        nn.Conv2d(4, 2, 3, stride=2, padding=1),
    ).to(place)


@FORMATS
def test_values_gradients_and_memory_format_are_conv2ds(place, form):
    given = operands(place, form)
    y, wanted = ours.conv3x3(*given), plain(*given)
    assert y.is_contiguous(memory_format=form)
    close(y, wanted)
    dy = torch.randn_like(y)
    close(grad(y, given, dy), grad(wanted, given, dy))
    close(ours.conv3x3(given[0][0], given[1]), plain(given[0][0], given[1]))


def test_channels_last_images_are_not_copied(monkeypatch):
    x, w, _ = operands("cpu", torch.channels_last)
    seen = []

    def convolve(images, *rest, real=ours.convolve):
        seen.extend(
            [images.data_ptr(), images.is_contiguous(), (y := real(images, *rest)).data_ptr()]
        )
        return y

    monkeypatch.setattr(ours, "convolve", convolve)
    y = ours.conv3x3(x, w)
    assert seen == [x.data_ptr(), True, y.data_ptr()]


@pytest.mark.gpu
@FORMATS
def test_on_a_gpu_only_the_result_stays_and_call_is_not_needed(form, monkeypatch):
    x = torch.randn(8, 64, 14, 10, device="cuda").contiguous(memory_format=form)
    w, bias = torch.randn(96, 64, 3, 3, device="cuda") / 24, torch.randn(96, device="cuda")
    wanted = plain(x.double(), w.double(), bias.double()).float()
    shifted = x.new_empty(x.numel() + 1).as_strided(x.shape, x.stride(), 1).copy_(x)
    strided = torch.cat([x, x], 1)[:, :64]
    for each in (shifted, strided, torch._neg_view(-x)):
        close(ours.conv3x3(each, w, bias, dynamic=True), wanted)
    monkeypatch.delattr("warpbook.ops.conv3x3.Call")
    allocated = torch.cuda.memory_allocated()
    y = ours.conv3x3(x, w, bias, dynamic=True)
    assert torch.cuda.memory_allocated() - allocated == y.nbytes
    assert y.stride() == ours._describe(x, w, bias, True).stride()
    close(y, wanted)


@FORMATS
@pytest.mark.parametrize("mode", [torch.enable_grad, torch.no_grad, torch.inference_mode])
def test_an_eager_layer_skips_the_operator_and_sees_new_weights(place, form, mode, monkeypatch):
    monkeypatch.setattr(ours, "_operator", None)
    layer = ours.accelerate(nn.Conv2d(4, 6, 3, padding=1)).to(place, memory_format=form)
    x = operands(place, form)[0]
    for _ in range(2):
        layer.weight.data.normal_()
        with mode():
            y = layer(x).relu_()
        wanted = plain(x, layer.weight, layer.bias).relu()
        close(y, wanted)
        assert y.requires_grad == (mode is torch.enable_grad)
        if y.requires_grad:
            close(grad(y.sum(), x), grad(wanted.sum(), x))


@pytest.mark.parametrize("index", range(3), ids=["x", "w", "bias"])
def test_one_operand_alone_gets_its_gradient(place, index):
    given = [each.detach() for each in operands(place)]
    one = given[index].requires_grad_()
    close(grad(ours.conv3x3(*given).sum(), one), grad(plain(*given).sum(), one))


class Listening:
    def __init__(self):
        super().__init__()
        self.heard = []

    def listen(self, function, types, args=(), kwargs=None):
        self.heard.append(str(function))
        return function(*args, **kwargs or {})


class FunctionMode(Listening, torch.overrides.TorchFunctionMode):
    __torch_function__ = Listening.listen


class DispatchMode(Listening, dispatch.TorchDispatchMode):
    __torch_dispatch__ = Listening.listen


@pytest.mark.parametrize("mode", [FunctionMode, DispatchMode])
def test_a_mode_hears_the_operator(place, mode):
    given = operands(place)
    with mode() as listener:
        y = ours.conv3x3(*given)
    assert "warpbook.conv3x3.default" in listener.heard
    close(y, plain(*given))


def test_the_profiler_names_the_operator():
    with torch.autograd.profiler.profile() as profile:
        ours.conv3x3(*operands("cpu"))
    assert "warpbook::conv3x3" in [event.name for event in profile.function_events]


def test_subclasses_and_tensors_without_memory_keep_their_kind():
    class Marked(torch.Tensor):
        pass

    x, w, bias = operands("cpu")
    assert type(ours.conv3x3(x, w.as_subclass(Marked), bias)) is Marked
    y = ours.conv3x3(*operands("meta"))
    assert (y.is_meta, y.shape) == (True, (2, 6, 5, 4))


@pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::torch.jit.TracerWarning")
@pytest.mark.parametrize("mode", [contextlib.nullcontext, torch.no_grad])
@pytest.mark.parametrize(
    "record",
    [
        torch.jit.trace,
        lambda model, given: torch.export.export(model, given, strict=False).module(),
        lambda model, given: torch.export.export(model, given, strict=True).module(),
        lambda model, given: torch.compile(model, fullgraph=True, backend="eager"),
    ],
    ids=["trace", "export", "strict export", "compile"],
)
def test_a_recorded_model_takes_new_images(place, record, mode):
    model = network(place).eval()
    first, second = torch.randn(2, 1, 3, 4, 4, device=place)
    with mode():
        recorded = record(ours.accelerate(copy.deepcopy(model)), (first,))
        close(recorded(second), model(second))


def second_derivative(f, x):
    (first,) = grad(f(x).square().sum(), x, create_graph=True)
    return grad(first.square().mean(), x)


def batched_gradients(f, x):
    y = f(x)
    return grad(y, x, torch.stack([y, -y]), is_grads_batched=True)


def tangent(f, x):
    with forward_ad.dual_level():
        return forward_ad.unpack_dual(f(forward_ad.make_dual(x, x.cos()))).tangent


DERIVED = {
    "second derivative": second_derivative,
    "batched gradients": batched_gradients,
    "a gradient of zeros with no memory": lambda f, x: grad(f(x).sgn().sum(), x)[0] + 1,
    "forward mode": tangent,
    "jvp": lambda f, x: torch.func.jvp(f, (x,), (x.cos(),)),
    "grad": lambda f, x: torch.func.grad(lambda x: f(x).sum())(x),
    "vmap": lambda f, x: torch.vmap(f)(x),
}


@pytest.mark.parametrize("derive", DERIVED.values(), ids=DERIVED)
def test_other_derivatives_and_transforms_are_conv2ds(place, derive):
    layer, x = nn.Conv2d(4, 6, 3, padding=1).to(place), operands(place)[0]
    close(derive(ours.accelerate(copy.deepcopy(layer)), x), derive(layer, x))


@FORMATS
def test_it_passes_opcheck(place, form):
    verdicts = torch.library.opcheck(torch.ops.warpbook.conv3x3, (*operands(place, form), False))
    assert set(verdicts.values()) == {"SUCCESS"}


@FORMATS
def test_an_accelerated_model_compiles_whole_and_trains(place, form):
    model = network(place).to(memory_format=form)
    fast = ours.accelerate(copy.deepcopy(model))
    x = torch.randn(2, 3, 6, 6, device=place).contiguous(memory_format=form)
    compiled = torch.compile(fast, fullgraph=True, backend="aot_eager")
    for run in (fast, compiled):
        got, wanted = run(x).square().sum(), model(x).square().sum()
        close(got, wanted)
        close(grad(got, [*fast.parameters()]), grad(wanted, [*model.parameters()]))


def test_keys_hooks_and_pickling_keep_working(place):
    model, heard = network(place).eval(), []
    keys, x = list(model.state_dict()), torch.randn(1, 3, 4, 4, device=place)
    wanted = model(x)
    hook = model[0].register_forward_hook(lambda *_: heard.append("hook"))
    assert ours.accelerate(model) is model
    close(model(x), wanted)
    assert (heard, list(model.state_dict())) == (["hook"], keys)
    hook.remove()
    torch.save(model, file := io.BytesIO())
    file.seek(0)
    assert ours.explain(torch.load(file, weights_only=False))["0"] == "accelerated"


def test_what_does_not_fit_is_left_alone_with_its_reason():
    def conv(**options):
        return nn.Conv2d(2, 2, **{"kernel_size": 3, "padding": 1} | options)

    layers = {
        "stride": conv(stride=2),
        "groups": conv(groups=2),
        "dilation": conv(dilation=2),
        "padding_mode": conv(padding_mode="reflect"),
        "padding": conv(padding=0),
        "kernel_size": conv(kernel_size=1),
        "dtype": conv(dtype=torch.float64),
        "ParametrizedConv2d": nn.utils.parametrizations.weight_norm(conv()),
        "accelerated": conv(),
    }
    model = nn.ModuleDict(layers)
    assert ours.explain(model)["accelerated"] == "fits"
    reasons = ours.explain(ours.accelerate(model))
    assert [name for name in layers if name in reasons[name]] == list(layers)
    assert type(model["stride"]) is nn.Conv2d


@pytest.mark.parametrize("first", [True, False])
def test_a_channels_last_model_keeps_our_filters_contiguous(first):
    model = nn.Sequential(nn.Conv2d(2, 4, 3, padding=1), nn.Conv2d(4, 2, 3))
    weight, before = model[0].weight, model[0].weight.detach().clone()
    steps = [ours.accelerate, lambda model: model.to(memory_format=torch.channels_last)]
    for step in steps if first else reversed(steps):
        step(model)
    assert model[0].weight is weight and weight.is_contiguous() and torch.equal(weight, before)
    assert not model[1].weight.is_contiguous()


def test_autocast_and_other_dtypes_go_back_to_pytorch(monkeypatch):
    layer, x = ours.accelerate(nn.Conv2d(2, 2, 3, padding=1)), torch.randn(1, 2, 3, 3)
    monkeypatch.setattr(ours, "convolve", None)
    with torch.autocast("cpu"):
        assert layer(x).dtype == torch.bfloat16
    assert layer.double()(x.double()).dtype == torch.float64


@pytest.mark.parametrize("capability", [80, 90])
@pytest.mark.parametrize(
    ("channels", "name"), [(3, "few_channels"), (64, "fused_mma"), (96, "f4x4")]
)
def test_with_dynamic_no_new_size_compiles(capability, channels, name):
    def plan(n, side):
        return _plan(device, ConvShape(n, channels, side, side + 3, 128), "dynamic", "NHWC", None)

    with wb.device("simulator", capability=capability):
        device = module.current_device()
        plan(1, 20)
        compiled = module._own_file.cache_info().misses
        names = {plan(n, side).name for n in (1, 32) for side in (2, 5, 25, 56, 112, 300)}
    assert module._own_file.cache_info().misses == compiled
    assert names == {name}


@FORMATS
def test_dynamic_gives_the_same_values(place, form):
    given = operands(place, form, channels=32, side=9)
    close(ours.conv3x3(*given, dynamic=True), plain(*given))


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda x, w, b: (x.double(), w, b), "x is torch.float64"),
        (lambda x, w, b: (x, w[:, :2], b), "must be .N, C, H, W. and"),
        (lambda x, w, b: (x, w, b[:2]), "bias has shape"),
        (lambda x, w, b: (x, w.detach().cpu().numpy(), b), "w is ndarray"),
    ],
)
def test_bad_operands_are_named(place, change, words):
    with pytest.raises((TypeError, ValueError), match=words):
        ours.conv3x3(*change(*operands(place)))


def test_an_operation_warns_once_that_it_drops_a_gradient(place):
    x, w, _ = operands(place)
    call._warn_once.cache_clear()
    with warnings.catch_warnings(record=True) as heard:
        warnings.simplefilter("always")
        with torch.no_grad():
            wb.conv3x3(x, w)
        ours.conv3x3(x, w)
        assert not heard
        wb.conv3x3(x, w), wb.conv1x1(x, w[:, :, 0, 0])
    assert ["warpbook.torch.conv3x3" in str(each.message) for each in heard] == [True]


@pytest.mark.gpu
@pytest.mark.parametrize("convolve", [wb.conv3x3, ours.conv3x3], ids=["operation", "operator"])
def test_the_usual_recipe_captures_channels_last_tensors(convolve):
    x, w, _ = (each.detach() for each in operands("cuda", torch.channels_last, 64, 16))
    side = torch.cuda.Stream()
    side.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(side):
        convolve(x, w)
    torch.cuda.current_stream().wait_stream(side)
    with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
        y = convolve(x, w)
    x.normal_()
    graph.replay()
    close(y.double(), plain(x.double(), w.double()))


def test_pytorch_stays_optional():
    code = "import sys, warpbook, warpbook.lessons; sys.exit('torch' in sys.modules)"
    assert subprocess.call([sys.executable, "-c", code]) == 0
