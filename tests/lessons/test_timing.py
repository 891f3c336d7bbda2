"""The times in here are made up. Only the test marked `gpu` measures anything."""

import importlib
import math
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import pytest

from warpbook import lessons
from warpbook.bench import machine
from warpbook.bench.rows import Row, as_table
from warpbook.bench.runs import Run
from warpbook.lessons import hardware, timing
from warpbook.runtime import devices

CASE = "N1_C2_H3_W4_K5"
CARD = {"gpu": "Made-up 1", "versions": {}}


def row(name, us, data_format="NCHW", math="fp32", options="", error=1e-7):
    status, note = ("ok", "") if us else ("unsupported", "too old")
    return Row("conv3x3", CASE, name, data_format, math, options, status, note, us, us, us, error)


@pytest.fixture
def recorded(monkeypatch):
    rows = [
        row("base", 8, "CHWN"),
        row("auto", 4, "CHWN", options="splits=1"),
        row("auto", 2, "CHWN", options="splits=16"),
        row("auto", 3, "NHWC"),
        row("lds64", None, "CHWN"),
        row("torch", 16),
        row("torch", 1, math="tf32", error=1e-3),
        row("cudnn_fft", 10),
        row("cudnn_fft", 5, "NHWC"),
    ]
    run = Run(Path(), {**CARD, "date": "2001-02-03T04:05"}, as_table(rows))
    monkeypatch.setattr(timing, "default_run", lambda: run)
    with devices.device("simulator"):
        yield run


def test_each_name_finds_its_row(recorded):
    expected = {"base": 8, "auto": 2, "auto splits=1": 4, "torch": 16, "best_fp32": 10}
    times = lessons.times("conv3x3", CASE, list(expected), "CHWN")
    assert {name: times[name] for name in expected} == expected
    times = lessons.times("conv3x3", CASE, ["auto", "best_fp32"], "NHWC")
    assert (times["auto"], times["best_fp32"]) == (3, 5)


def test_every_form_names_the_card_and_the_date(recorded, capsys):
    times = lessons.times("conv3x3", CASE, ["base", "auto"], "CHWN")
    footer = times.ladder("A title").get_supxlabel()
    assert lessons.measurements("conv3x3") is recorded
    for text in (repr(times), times._repr_html_(), footer, capsys.readouterr().out):
        assert all(words in text for words in ("Made-up 1", "2001-02-03", "not measured now"))


def test_a_loss_is_told_as_plainly_as_a_win(recorded):
    times = lessons.times("conv3x3", CASE, ["base", "auto"], "CHWN")
    assert times.compare("auto", "base") == "On the Made-up 1, auto runs 4.00× as fast as base."
    assert times.compare("base", "auto") == "On the Made-up 1, base takes 4.00× as long as auto."


@pytest.mark.parametrize("case", [CASE, "N9_C9_H9_W9_K9"])
def test_what_has_no_time_gets_none(recorded, capsys, case):
    times = lessons.times("conv3x3", case, ["lds64", "typo", "best_fp32"], "CHWN")
    assert math.isnan(times["lds64"])
    assert math.isnan(times["typo"])
    assert "typo" in capsys.readouterr().out
    assert "not both measured" in times.compare("lds64", "best_fp32")
    assert ("unsupported: too old" in repr(times)) == (case == CASE)
    assert not times.ladder("A title").axes[0].patches[1:]


@pytest.mark.parametrize(
    ("experiment", "case", "data_format", "names", "rows_made"),
    [
        ("brighten", "H3_W5", "", ["down_columns"], 2),
        ("matmul", "M3_N4_K5", "", ["naive"], 2),
        ("gemv", "column_b2_N3_K4", "", ["warp_per_column"], 2),
        ("conv1x1", CASE, "", ["split_sum splits=2"], 6),
        ("conv3x3", CASE, "CHWN", ["auto"], 2),
        ("sparse", "layer12_z99", "", ["csr"], 2),
    ],
)
def test_a_gpu_measures_the_named_case_and_stops_early(
    monkeypatch, experiment, case, data_format, names, rows_made
):
    made = []

    def trial(row, *args, **kwargs):
        made.append(row)
        return replace(row, status="ok", median_us=7.0)

    module = importlib.import_module(f"warpbook.bench.experiments.{experiment}")
    monkeypatch.setattr(module, "trial", trial)
    monkeypatch.setattr(module, "copies_past_l2", lambda nbytes: 1, raising=False)
    monkeypatch.setattr(module, "compile_all", lambda problems: None, raising=False)
    monkeypatch.setattr(timing, "on_gpu", lambda: True)
    monkeypatch.setattr(machine, "describe", lambda: CARD)
    monkeypatch.setattr(machine, "release_memory", lambda: None)
    with devices.device("simulator"):
        times = lessons.times(experiment, case, names, data_format)
    assert times[names[0]] == 7
    assert times.origin.startswith("Measured just now on the Made-up 1")
    assert len(made) == rows_made


@pytest.mark.parametrize(("experiment", "case"), [("matmul", CASE), ("matmull", "M1_N1_K1")])
def test_a_case_that_no_gpu_could_measure_is_refused_without_one_too(recorded, experiment, case):
    with pytest.raises(ValueError, match=r"M.._N.._K..|no experiment"):
        lessons.times(experiment, case, ["naive"])


@pytest.mark.parametrize(("capability", "moves"), [(75, True), (80, False)])
def test_an_old_card_hands_over_to_the_simulator(monkeypatch, capsys, capability, moves):
    old = SimpleNamespace(name="gpu", capability=capability)
    monkeypatch.setattr(hardware, "current_device", lambda: old)
    with lessons.needs(80):
        assert (devices._choice.get() == "simulator") == moves
    assert ("8.0 and this card has 7.5" in capsys.readouterr().out) == moves


@pytest.mark.gpu
def test_times_are_measured_on_a_gpu():
    with devices.device("gpu"):
        times = lessons.times("brighten", "H64_W96", ["along_rows", "cupy"])
    assert times.measured_now
    assert list(times.rows["status"]) == ["ok", "ok"]
