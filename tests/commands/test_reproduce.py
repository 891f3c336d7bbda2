"""`warpbook reproduce`: once for real, and with short notebooks for the ways it can go wrong."""

import json
import os
import shutil
import signal
import subprocess
import sys

import nbformat
import pytest

from warpbook import cli, paths
from warpbook.bench import provenance, runs, verification
from warpbook.bench.verification import Check
from warpbook.commands import reproduce
from warpbook.errors import SetupError
from warpbook.files import replace_file
from warpbook.runtime import devices, nvrtc
from warpbook.views import sections
from warpbook.views.report import Report

# The real notebook's measuring step, with a copy of the recorded run in place of a GPU.
FAKE_GPU = """
import json, shutil
from pathlib import Path
from warpbook.bench import runs, provenance

def measure_all(runs_dir, quick, progress):
    folder = shutil.copytree(runs.default_run().path, runs_dir / "measured")
    meta = runs.default_run().meta | {"date": "2999-01-01", "quick": quick, "complete": True}
    (folder / "run.json").write_text(json.dumps(meta), encoding="utf-8")
    progress("measuring")
    return runs.load_run(folder)

provenance.on_gpu, provenance.measure_all = lambda: True, measure_all
provenance.get_runs(stored, out, quick)
Path(out, "figures").mkdir()
Path(out, "figures", "tflops.svg").write_bytes(b"new")
"""


def files(folder):
    return {
        file.relative_to(folder).as_posix(): file.read_bytes()
        for file in folder.rglob("*")
        if file.is_file()
    }


@pytest.fixture
def out(tmp_path):
    """A results folder that holds an earlier reproduction, and a file of the user's."""
    folder = tmp_path / "résultats {de} l'an"
    for name in ("figures/tflops.svg", "figures/mine.svg", "runs/measured/run.json", "report.html"):
        replace_file(folder / name, b"earlier")
    return folder


@pytest.fixture
def with_cells(tmp_path, monkeypatch):
    """Puts a notebook of these cells in place of the real one, and pretends that there is a GPU."""

    def install(*sources):
        real = nbformat.read(reproduce.NOTEBOOK, 4)
        real.cells = [cell for cell in real.cells if "parameters" in cell.metadata.get("tags", [])]
        real.cells += map(nbformat.v4.new_code_cell, sources)
        nbformat.write(real, tmp_path / reproduce.NOTEBOOK.name)
        monkeypatch.setattr(reproduce, "NOTEBOOK", tmp_path / reproduce.NOTEBOOK.name)
        monkeypatch.setattr(devices, "on_gpu", lambda: True)

    return install


def test_without_a_gpu_it_checks_and_redraws_the_same_files_each_time(out, tmp_path):
    # The user's own "python3" kernel is broken, and must not be the one that is used.
    spec = json.dumps({"argv": ["no-such-python"], "display_name": "Other", "language": "python"})
    replace_file(tmp_path / "jupyter/kernels/python3/kernel.json", spec.encode())
    settings = {"WARPBOOK_DEVICE": "simulator", "JUPYTER_PATH": str(tmp_path / "jupyter")}
    done = subprocess.run(
        [sys.executable, "-m", "warpbook", "reproduce", "--out", out],
        env=os.environ | settings | {"PYTHONUTF8": "1"},
        cwd=tmp_path,
        capture_output=True,
        encoding="utf-8",
    )
    assert done.returncode == 0, done.stderr
    assert "Every kernel agrees with its reference." in done.stdout

    made, recorded = files(out), runs.default_run()
    assert {entry.name for entry in out.iterdir()} == {
        "figures",
        "runs",
        "report.html",
        reproduce.NOTEBOOK.name,
    }
    for name in (*sections.discover()["paper"].figures, "tuned_speedup", "photograph"):
        assert made[f"figures/{name}.png"].startswith(b"\x89PNG")
        assert f"figures/{name}.svg".encode() in made["report.html"]
    assert made["figures/mine.svg"] == b"earlier"
    assert recorded.gpu.encode() in made["report.html"]

    Report([recorded], tmp_path / "again").write()
    again = files(tmp_path / "again" / "figures")
    assert "tflops.svg" in again
    assert [name for name in again if again[name] != made[f"figures/{name}"]] == []


@pytest.mark.parametrize(
    ("source", "status", "message"),
    [
        ("%no_such_magic", 1, "failed in cell [4]:\n    %no_such_magic"),
        pytest.param(
            f"import os, time\nos.kill({os.getpid()}, {int(signal.SIGINT)})\ntime.sleep(60)",
            130,
            "finished measurements are kept",
            marks=pytest.mark.skipif(os.name == "nt", reason="Windows cannot send itself Ctrl-C"),
        ),
    ],
    ids=["failure", "interruption"],
)
def test_a_bad_ending_keeps_old_results_and_new_measurements(
    out, with_cells, capsys, request, source, status, message
):
    # A shell's background job starts with Ctrl-C ignored.
    earlier = signal.signal(signal.SIGINT, signal.default_int_handler)
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, earlier))
    before = files(out)
    with_cells(FAKE_GPU, source)
    assert cli.main(["reproduce", "--out", str(out)]) == status
    assert message in capsys.readouterr().err
    assert {k: v for k, v in files(out).items() if not k.startswith("unfinished")} == before
    (kept,) = out.glob("unfinished-*/runs/measured")
    assert len(runs.load_run(kept).timings) > 0


def test_a_new_run_lands_beside_the_earlier_ones_and_is_published(
    out, with_cells, tmp_path, monkeypatch, capsys
):
    with_cells(FAKE_GPU)
    checkout = tmp_path / "checkout"
    replace_file(checkout / "README.md", b"<!-- generated: headline -->\n<!-- end -->\n")
    monkeypatch.setattr(paths, "CHECKOUT", checkout)
    monkeypatch.setattr(paths, "NOTEBOOKS", checkout / "notebooks")
    monkeypatch.setattr(runs, "RECORDED_RUNS", checkout / "data/runs")
    assert cli.main(["reproduce", "--publish", "--out", str(out)]) == 0
    assert "measuring" in capsys.readouterr().out
    assert runs.load_run(out / "runs/measured_2").meta["quick"] is False
    assert files(out)["runs/measured/run.json"] == b"earlier"
    assert files(out)["figures/tflops.svg"] == b"new"

    published = files(checkout)
    assert published["figures/tflops.svg"] == b"new"
    assert b"2999-01-01" in published["README.md"]
    assert b"2999-01-01" in published["data/runs/measured/run.json"]
    lesson = published[f"notebooks/{reproduce.NOTEBOOK.name}"].decode()
    nbformat.validate(nbformat.reads(lesson, 4))
    assert tmp_path.name not in lesson


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--run", "nowhere"], "no such run folder"),
        (["--publish", "--quick"], "needs a full run"),
        (["--out", str(paths.WORKBOOK)], "would overwrite the workbook"),
        (["--out", __file__], "it is a file"),
    ],
)
def test_bad_arguments_are_refused_before_any_work(
    arguments, message, tmp_path, monkeypatch, capsys
):
    monkeypatch.chdir(tmp_path)
    assert cli.main(["reproduce", *arguments]) == 1
    assert message in capsys.readouterr().err
    assert not list(tmp_path.iterdir())


def test_a_wrong_kernel_stops_the_check(monkeypatch):
    monkeypatch.setattr(verification, "on_gpu", lambda: True)
    monkeypatch.setattr(
        verification, "check_all", lambda progress, only: [Check("conv3x3", "lds64", 1, False)]
    )
    with pytest.raises(provenance.WrongResult, match="conv3x3 lds64"):
        verification.Checks()


def test_a_wrong_measurement_stops_the_notebook(tmp_path, monkeypatch):
    run = runs.load_run(shutil.copytree(runs.default_run().path, tmp_path / "run"))
    run.timings.loc[run.timings["implementation"] == "lds64", "status"] = "wrong"
    monkeypatch.setattr(provenance, "on_gpu", lambda: True)
    monkeypatch.setattr(provenance, "measure_all", lambda *args, **kwargs: run)
    with pytest.raises(provenance.WrongResult, match="lds64: wrong"):
        provenance.get_runs([], str(tmp_path), quick=True)


def test_without_a_compiler_the_check_is_skipped_with_a_line(monkeypatch, capsys):
    def no_compiler():
        raise SetupError("NVIDIA has no compiler for macOS.")

    monkeypatch.setenv("WARPBOOK_COMPILER", "nvrtc")
    monkeypatch.setattr(nvrtc, "version", no_compiler)
    assert not verification.can_compile()
    assert "not checked. NVIDIA has no compiler for macOS." in capsys.readouterr().out
