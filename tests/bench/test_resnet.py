"""A network's check against plain PyTorch, and the command's answers to bad input."""

import pytest

from warpbook.bench import resnet

AGREEING = resnet.Agreement({"layer": 3e-7}, [1, 2], [1, 2], 1e-6, 1e-6)


@pytest.mark.parametrize(
    "fault",
    [
        {"layer_errors": {"layer": 1e-5}},
        {"our_top_five": [2, 1]},
        {"logit_error": 2e-4},
        {"gradient_error": 2e-4},
    ],
)
def test_any_one_fault_fails_the_comparison(fault):
    assert AGREEING.holds
    assert "DOES NOT AGREE" in str(AGREEING._replace(**fault))


@pytest.mark.parametrize(
    ("name", "cause"), [("model.pth", "only a .safetensors"), ("no.safetensors", "is not a file")]
)
def test_weights_must_be_a_safetensors_file(tmp_path, capsys, name, cause):
    with pytest.raises(SystemExit):
        resnet.main(["--weights", str(tmp_path / name)])
    assert cause in capsys.readouterr().err


def test_a_network_is_checked_layer_by_layer_and_timed_on_a_gpu(device):
    torch = pytest.importorskip("torch")
    torch.manual_seed(0)
    place = "cuda" if device.name == "gpu" else "cpu"
    network = torch.nn.Sequential(
        torch.nn.Conv2d(3, 8, 3, stride=2, padding=1, bias=False),
        torch.nn.Conv2d(8, 8, 3, padding=1, bias=False),
        torch.nn.ReLU(inplace=True),
        torch.nn.AdaptiveAvgPool2d(1),
        torch.nn.Flatten(),
    ).to(place)
    images = torch.randn(2, 3, 8, 8, device=place)
    found = resnet.check(network, images)
    assert list(found.layer_errors) == ["1"]
    assert found.holds
    if device.name == "gpu":
        assert resnet.race(network, images).count("a speed-up of") == 4
        assert "10 new image sizes" in resnet.new_sizes(network, images)


def test_a_relu_that_rounding_flips_is_counted_and_set_alike(monkeypatch):
    torch = pytest.importorskip("torch")
    layer = torch.nn.Conv2d(1, 5, 3, padding=1, bias=False)
    torch.nn.init.ones_(layer.weight)
    network = torch.nn.Sequential(layer, torch.nn.ReLU(inplace=True), torch.nn.Flatten())
    images = torch.tensor([[[[1.0, -1.0 - 2**-23]]]])  # every sum is just under zero

    def rounding_up(x, w, bias, dynamic):
        return torch.nn.functional.conv2d(x, w, padding=1) + 2**-22

    monkeypatch.setattr("warpbook.torch._conv3x3", rounding_up)
    found = resnet.check(network, images)
    assert found.flips == 10
    assert found.gradient_error < 1e-6 < 0.1 < found.error_with_flips
