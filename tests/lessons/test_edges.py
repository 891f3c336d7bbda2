"""Lesson 12's program has the faults that it is said to have, and its report is read as stored."""

import runpy
from types import SimpleNamespace

import numpy as np
import pytest

import warpbook as wb
from warpbook.lessons.pictures.lesson_12 import stored_profile
from warpbook.paths import CHECKOUT, KERNELS

script = SimpleNamespace(**runpy.run_path(str(CHECKOUT / "scripts" / "profile_edges.py")))

# In the form of ncu's output, with made-up values. A metric's row is shorter than the heading.
OUTPUT = """\
==PROF== Connected to process 7 (/somewhere/python)
"ID","Process ID","Process Name","Host Name","Kernel Name","Metric Value","Rule Description"
"0","7","python","a-host","histogram","1,234.5",
"0","7","python","a-host","histogram","","Waits, and waits."
"""


def strength_as_found(image):
    height, width = image.shape
    strength = np.zeros_like(image)
    with wb.device("simulator"):
        kernel = wb.load(KERNELS / "edges" / "program.cu")["edge_strength"]
        kernel(1, (16, 16), (image, strength, height, width))
    return strength


def test_the_first_bug_is_a_fault():
    with pytest.raises(wb.KernelFault, match="unwritten"):
        strength_as_found(np.zeros((9, 9), np.uint8))


def test_the_second_bug_takes_the_far_edge_for_the_near_one():
    image = np.zeros((16, 16), np.uint8)
    image[:, -1] = 200
    assert strength_as_found(image)[0].tolist() == [100, *[0] * 13, 100, 100]


def test_the_profiled_launches_agree_with_numpy(device):
    script.launch(64)


def test_a_report_is_stored_without_the_machine_and_read_back(tmp_path, capsys):
    text = script.without_private_columns(OUTPUT)
    assert not any(word in text for word in ("python", "a-host", "PROF"))
    (tmp_path / "report.csv").write_text(f"# Some card, some day.\n{text}", encoding="utf-8")
    report = stored_profile(tmp_path / "report.csv")
    assert capsys.readouterr().out == "Some card, some day.\n"
    assert report["Metric Value"][0] == 1234.5
    assert report["Rule Description"][1] == "Waits, and waits."


def test_an_absent_report_is_said_to_be_so(tmp_path, capsys):
    assert stored_profile(tmp_path / "report.csv") is None
    assert "No profiler's report is stored" in capsys.readouterr().out
