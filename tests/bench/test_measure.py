import math

import pandas as pd
import pytest

from warpbook.bench import machine, store
from warpbook.bench.experiment import Experiment
from warpbook.bench.measure import measure_all, problems
from warpbook.bench.rows import Row
from warpbook.bench.runs import load_run
from warpbook.bench.verification import check_all
from warpbook.errors import SetupError
from warpbook.runtime.devices import device


def row(case="a", implementation="ours", status="ok"):
    median_us = 1.25 if status == "ok" else None
    return Row("made_up", case, implementation, status=status, median_us=median_us)


def experiment(*steps, **fields):
    """Yields the steps that are rows, raises the exceptions, and calls the rest."""

    def measure(quick):
        for step in steps:
            if isinstance(step, BaseException):
                raise step
            yield step if isinstance(step, Row) else step()

    return Experiment("made up", measure=measure, **fields)


def test_a_run_is_stored_with_its_tables_and_hashes(fake_gpu, tmp_path):
    probes = pd.DataFrame({"probe": ["lds32"], "warps": [32], "cycles": [1.125]})
    fake_gpu.experiments["one"] = experiment(row(), row(), tables=lambda quick: {"probes": probes})
    fake_gpu.experiments["left_out"] = experiment(row("b"))
    run = measure_all(tmp_path / "runs", quick=True, only=["one"])
    assert run.name == f"{run.date}_made-up-1"
    assert (run.complete, run.meta["quick"], problems(run)) == (True, True, [])
    assert list(run.timings["median_us"]) == [1.25, 1.25]
    assert (run.meta["peak_memory_bytes"], list(run.meta["experiment_seconds"])) == (3, ["one"])
    pd.testing.assert_frame_equal(run.table("probes"), probes)
    assert "common/mma.cuh" in run.meta["sources"]
    assert {file.name for file in run.path.iterdir()} == {"probes.csv", "run.json", "timings.csv"}


def test_only_our_own_wrong_result_is_a_problem(fake_gpu, tmp_path):
    rows = [row("a", "cudnn_fft", "wrong"), row("b", "sts64", "wrong"), row("c", "auto", "missing")]
    fake_gpu.experiments["one"] = experiment(*rows)
    (problem,) = problems(measure_all(tmp_path))
    assert "b sts64: wrong" in problem


def test_an_interruption_keeps_finished_rows_and_earlier_runs(fake_gpu, tmp_path):
    fake_gpu.experiments["one"] = experiment(row("earlier"))
    earlier = measure_all(tmp_path).path
    before = {file: file.read_bytes() for file in earlier.iterdir()}

    fake_gpu.experiments["one"] = experiment(row(), row(), KeyboardInterrupt())
    with pytest.raises(KeyboardInterrupt):
        measure_all(tmp_path)
    (later,) = [load_run(folder) for folder in tmp_path.iterdir() if folder != earlier]
    assert (later.complete, len(later.timings)) == (False, 2)
    assert "KeyboardInterrupt" in problems(later)[0]
    assert before == {file: file.read_bytes() for file in earlier.iterdir()}


def test_a_killed_process_would_leave_a_readable_run(fake_gpu, tmp_path):
    seen = []

    def look():
        seen.extend(load_run(folder) for folder in tmp_path.iterdir())
        return row("c")

    fake_gpu.experiments["one"] = experiment(row("a"), row("b"), look)
    measure_all(tmp_path)
    assert list(seen[0].timings["case"]) == ["a", "b"]
    assert problems(seen[0]) == ["The run was cut off."]


@pytest.mark.parametrize("error", [MemoryError("no room for the inputs"), KeyError("a bug")])
def test_a_failed_experiment_is_reported_and_the_next_one_runs(fake_gpu, tmp_path, error):
    fake_gpu.experiments.update(one=experiment(row("a"), error), two=experiment(row("b")))
    run = measure_all(tmp_path)
    assert list(run.timings["case"]) == ["a", "b"]
    assert error.args[0] in problems(run)[0]


def test_nothing_is_measured_after_the_gpu_has_faulted(fake_gpu, tmp_path):
    def fault():
        fake_gpu.works = False
        return row("b", status="fault")

    fake_gpu.experiments.update(one=experiment(row("a"), fault, row("c")), two=experiment(row("d")))
    run = measure_all(tmp_path)
    assert list(run.timings["status"]) == ["ok", "fault"]
    assert "two: not started" in problems(run)[-1]


def test_the_simulator_gives_no_run(tmp_path):
    with device("simulator"), pytest.raises(SetupError, match="Only a GPU"):
        measure_all(tmp_path, only=["conv3x3"])
    assert not list(tmp_path.iterdir())


def test_an_unknown_experiment_is_refused_by_name():
    with pytest.raises(ValueError, match=r"no experiment 'conv5x5'.*conv3x3"):
        check_all(only=["conv5x5"])


def test_a_check_fails_past_its_limit_and_on_nan(fake_gpu):
    results = [("exact", 0, 0), ("off", 2e-6, 1e-6), ("nan", math.nan, 1e-6)]
    fake_gpu.experiments["one"] = experiment(check=lambda: results)
    assert [check.ok for check in check_all()] == [True, False, False]


def test_source_hashes_ignore_line_endings_and_nothing_else(tmp_path):
    def hashes(text):
        (tmp_path / "kernel.cu").write_bytes(text)
        return store.source_hashes(tmp_path)

    assert hashes(b"a\nb\n") == hashes(b"a\r\nb\r\n") != hashes(b"a\nc\n")


def test_a_setting_that_the_card_does_not_report_is_none():
    assert list(machine.parse_settings("1000, 2000, 3000, [N/A]\n").values()) == [
        1e3,
        2e3,
        3e3,
        None,
    ]
    assert set(machine.parse_settings("").values()) == {None}
