import argparse
import subprocess
import sys
from dataclasses import replace

import pytest

from warpbook.bench.experiment import Experiment
from warpbook.bench.experiments import conv3x3
from warpbook.bench.rows import COLUMNS, Row
from warpbook.commands import bench as command
from warpbook.runtime.devices import device

CASE = ("conv3x3", "N1_C1_H1_W1_K1")
MADE_UP = [
    Row(*CASE, "cudnn_fft", "NCHW", status="ok", median_us=30, rel_error=1e-7),
    Row(*CASE, "sts64", "CHWN", status="ok", median_us=10, rel_error=1e-7),
    Row(*CASE, "cudnn_winograd", "NCHW", status="unsupported", note="not here"),
]


def bench(*words):
    parser = argparse.ArgumentParser()
    command.add_arguments(parser)
    return command.run(parser.parse_args([str(word) for word in words]))


def test_the_table_has_the_fastest_first_and_says_why_a_row_has_no_time(fake_gpu, capsys):
    fake_gpu.experiments["conv3x3"] = Experiment("made up", bench=lambda args: MADE_UP)
    assert bench("conv3x3") == 0
    heading, _, first, _, last = capsys.readouterr().out.splitlines()
    assert "over cudnn_fft" in heading
    assert (first.split()[0], first.split()[-1]) == ("sts64", "3.00")
    assert last == "cudnn_winograd NCHW fp32: unsupported (not here)"


def test_csv_goes_to_stdout_alone_or_to_a_file(fake_gpu, capsys, tmp_path):
    fake_gpu.experiments["conv3x3"] = replace(conv3x3.EXPERIMENT, bench=lambda args: MADE_UP)
    assert bench("conv3x3", "--opencnn-csv", tmp_path / "card.csv", "--csv") == 0
    header, *lines = capsys.readouterr().out.splitlines()
    assert (header, len(lines)) == (",".join(COLUMNS), 3)
    assert "\n1,1,1,1,3,0.010000," in (tmp_path / "card.csv").read_text(encoding="utf-8")


def test_a_wrong_kernel_fails_the_command(fake_gpu):
    rows = [*MADE_UP, Row(*CASE, "base", status="wrong")]
    fake_gpu.experiments["conv3x3"] = Experiment("made up", bench=lambda args: rows)
    assert bench("conv3x3") == 1


def test_finished_rows_are_shown_when_memory_runs_out(fake_gpu, capsys):
    def rows(args):
        yield from MADE_UP
        raise MemoryError("no room")

    fake_gpu.experiments["conv3x3"] = Experiment("made up", bench=rows)
    assert bench("conv3x3") == 1
    out, err = capsys.readouterr()
    assert "sts64" in out
    assert "no room" in err


def test_without_a_gpu_it_checks_and_gives_no_times(capsys):
    with device("simulator"):
        assert bench("conv3x3", "--n", 8) == 1
    out, err = capsys.readouterr()
    assert out == ""
    assert "Only a GPU gives kernel times" in err
    assert "conv3x3 sts64: error" in err
    assert "WRONG" not in err


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["--n", "0"], "at least 1"),
        (["--csv", "no/such/folder.csv"], "folder that exists"),
        (["--opencnn-csv", "--height", "4", "--width", "5"], "only square images"),
    ],
)
def test_bad_arguments_are_refused_before_anything_runs(words, cause, capsys):
    with pytest.raises(SystemExit):
        bench("conv3x3", *words)
    assert cause in capsys.readouterr().err


def test_help_does_not_wait_for_pandas():
    code = (
        "import argparse, sys; from warpbook.commands import bench as command;"
        "command.add_arguments(argparse.ArgumentParser()); sys.exit('pandas' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
