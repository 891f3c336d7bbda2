import sys
from types import SimpleNamespace

import pytest

from warpbook import cli
from warpbook.commands import doctor
from warpbook.runtime import driver, gpu, nvrtc
from warpbook.runtime.driver import Card


@pytest.mark.parametrize("command", cli.COMMANDS)
def test_every_command_has_help(command, capsys):
    with pytest.raises(SystemExit) as caught:
        cli.main([command, "--help"])
    assert caught.value.code == 0 and f"usage: warpbook {command}" in capsys.readouterr().out


def test_doctor_runs_a_kernel(device, capsys):
    assert cli.main(["doctor"]) == 0
    assert f"ran on the {device.name}" in capsys.readouterr().out


def test_doctor_reports_a_bad_device_variable(monkeypatch, capsys):
    monkeypatch.setenv("WARPBOOK_DEVICE", "tpu")
    assert cli.main(["doctor"]) == 1
    assert (
        "PROBLEM: The device (from wb.device or WARPBOOK_DEVICE) is 'tpu'"
        in capsys.readouterr().out
    )


@pytest.mark.parametrize(("major", "wanted"), [(12, "cupy-cuda12x"), (13, "cupy-cuda13x")])
def test_doctor_names_the_cupy_that_the_driver_can_run(major, wanted, monkeypatch, capsys):
    versions = {"cuda-bindings": "13.0.3", "cupy-cuda13x": "14.2.0"}
    monkeypatch.setattr(doctor, "_version", versions.get)
    monkeypatch.setattr(doctor, "find_card", lambda: Card("Test card", 75, (major, 0)))
    monkeypatch.setattr(doctor, "import_cupy", gpu.import_cupy.__wrapped__)
    monkeypatch.setitem(sys.modules, "cupy", None)
    assert cli.main(["doctor"]) == 1
    said = capsys.readouterr().out
    assert "pip uninstall -y cupy-cuda13x && " in said and f"pip install {wanted} " in said


@pytest.mark.parametrize(
    ("card", "problem"),
    [
        (Card("Old driver", 75, (12, 4)), "a driver for CUDA 12 cannot load"),
        (Card("Old card", 35, (13, 0)), "cannot compile for this card"),
    ],
)
def test_doctor_names_a_compiler_that_is_too_new(card, problem, monkeypatch):
    monkeypatch.setattr(doctor, "_version", {"cuda-bindings": "13.0.3"}.get)
    monkeypatch.setattr(doctor, "find_card", lambda: card)
    monkeypatch.setattr(nvrtc, "version", lambda: "13.0")
    finding = next(each for each in doctor.examine() if each.subject == "NVRTC")
    assert not finding.ok and problem in finding.text and "bindings[all]==12.*" in finding.mend


@pytest.mark.parametrize(("status", "broken"), [(100, False), (803, True)])
def test_doctor_tells_a_broken_driver_from_an_absent_card(status, broken, monkeypatch):
    monkeypatch.setattr(doctor, "find_card", lambda: None)
    monkeypatch.setattr(driver, "library", lambda: SimpleNamespace(cuInit=lambda flags: status))
    finding = next(each for each in doctor.examine() if each.subject == "GPU")
    assert finding.ok != broken and ("CUDA error 803" in finding.text) == broken
