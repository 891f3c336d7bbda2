import contextlib
import itertools
from pathlib import Path
from types import SimpleNamespace

import hypothesis
import nbformat
import pytest

from warpbook.bench import experiments, machine, measure
from warpbook.runtime import backend, devices

# Seeded, and with no deadline: a first example pays for compiling.
hypothesis.settings.register_profile(
    "warpbook",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=[hypothesis.HealthCheck.function_scoped_fixture],
)
hypothesis.settings.load_profile("warpbook")


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu") and not devices.gpu_present():
        pytest.skip("needs an NVIDIA GPU")
    if item.get_closest_marker("nvrtc") and backend.current().NAME != "NVRTC":
        pytest.skip("needs NVRTC: its headers, its messages, its PTX or what ptxas makes of that")


@pytest.fixture(params=["simulator", pytest.param("gpu", marks=pytest.mark.gpu)])
def device(request):
    """Runs a test on the simulator, with its checks on, and again on the GPU."""
    checks = devices.checked() if request.param == "simulator" else contextlib.nullcontext()
    with devices.device(request.param), checks:
        yield devices.current_device()


@pytest.fixture(scope="session")
def shared_data():
    """A folder beside the checkout, for test data that the project may not carry."""
    folder = Path(__file__).resolve().parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("needs the folder ../shared/data, which is not part of the project")
    return folder


@pytest.fixture
def add_kernel():
    """The text of an answer to 00_add, given what its thread `i` does."""

    def text(statement="if (i < n) out[i] = a[i] + b[i];"):
        return (
            'extern "C" __global__ void add(const float* a, const float* b, float* out, int n) {\n'
            f"  const int i = blockIdx.x * blockDim.x + threadIdx.x;\n  {statement}\n}}\n"
        )

    return text


@pytest.fixture
def write_notebook():
    def write(path, *cells):
        notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, cells)))
        notebook.metadata.kernelspec = {"name": "python3", "display_name": "", "language": "python"}
        nbformat.write(notebook, path)
        return path

    return write


@pytest.fixture
def fake_gpu(monkeypatch):
    """A made-up card, whose experiments are those that the test puts in `.experiments`."""
    card = SimpleNamespace(name="gpu", works=True, experiments={})
    for module in (measure, devices):
        monkeypatch.setattr(module, "current_device", lambda: card)
    monkeypatch.setattr(machine, "describe", lambda: {"gpu": "NVIDIA Made-up 1", "versions": {}})
    monkeypatch.setattr(machine, "ceilings", lambda: {"copy_bytes_per_s": 1.0})
    monkeypatch.setattr(machine, "settings", dict)
    monkeypatch.setattr(machine, "memory_in_use", itertools.cycle([1, 3, 2]).__next__)
    monkeypatch.setattr(machine, "release_memory", lambda: None)
    monkeypatch.setattr(machine, "still_works", lambda: card.works)
    monkeypatch.setattr(experiments, "names", lambda: list(card.experiments))
    monkeypatch.setattr(experiments, "load", card.experiments.__getitem__)
    return card
