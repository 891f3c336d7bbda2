import sys

import pytest

import warpbook as wb
from warpbook.errors import SetupError
from warpbook.runtime import devices, gpu
from warpbook.runtime.driver import Card
from warpbook.runtime.timer import time_calls


@pytest.fixture(autouse=True)
def no_gpu(monkeypatch):
    monkeypatch.setattr(devices, "find_card", lambda: None)
    monkeypatch.delenv("WARPBOOK_DEVICE", raising=False)


def test_without_a_gpu_the_simulator_compiles_for_sm_80():
    device = devices.current_device()
    assert (device.name, device.arch) == ("simulator", "sm_80")


def test_a_simulated_hopper_lasts_through_inner_blocks_and_traces():
    with wb.device("simulator", capability=90):
        with wb.device("simulator"), wb.trace():
            assert devices.current_device().arch == "sm_90a"
        with wb.device("simulator", capability=80):
            assert devices.current_device().arch == "sm_80"
    assert devices.current_device().arch == "sm_80"


@pytest.mark.parametrize(
    ("name", "capability", "words"),
    [("simulator", 9.0, "80 .* or 90"), ("simulator", "90", "'90'"), ("auto", 90, "Only the")],
)
def test_a_capability_that_cannot_be_simulated_is_refused(name, capability, words):
    with pytest.raises(ValueError, match=words), wb.device(name, capability=capability):
        pass


def test_gpu_without_a_gpu_is_an_error_that_a_block_overrides(monkeypatch):
    monkeypatch.setenv("WARPBOOK_DEVICE", "gpu")
    with wb.device("simulator"):
        assert devices.current_device().name == "simulator"
    with pytest.raises(SetupError, match="no NVIDIA GPU"):
        devices.current_device()


def test_an_unknown_device_is_refused_on_entry():
    with pytest.raises(ValueError, match="'cpu'"), wb.device("cpu"):
        pass


def test_a_broken_cupy_does_not_slide_onto_the_simulator(monkeypatch):
    monkeypatch.setattr(devices, "find_card", lambda: Card("Test card", 75, (12, 4)))
    monkeypatch.setattr(devices, "import_cupy", gpu.import_cupy.__wrapped__)
    monkeypatch.setitem(sys.modules, "cupy", None)
    with pytest.raises(SetupError, match=r"has a GPU, but CuPy.*warpbook doctor"):
        devices.current_device()


def test_the_simulator_gives_no_times():
    with pytest.raises(SetupError, match="Only a GPU"):
        time_calls(lambda: None)
