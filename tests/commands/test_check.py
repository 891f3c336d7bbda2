import csv
import multiprocessing
from pathlib import Path

import pytest

from warpbook.cli import main
from warpbook.commands.grading import examiner
from warpbook.lessons import exercises


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def hand_in(name, content):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())


def grades():
    with Path("grades.csv").open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def test_a_class_is_graded_whatever_it_hands_in(add_kernel, write_notebook, capsys):
    hand_in("class/Zoë/notebooks/exercises/00_add.cu", add_kernel())
    hand_in("class/=1+1/00_add.cu", add_kernel("typo;"))
    hand_in("class/endless/00_add.cu", add_kernel("while (n > 0) *(volatile float*)out = 1;"))
    hand_in("class/latin1/00_add.cu", b"// caf\xe9")
    hand_in("class/idle/solutions/00_add.cu", add_kernel())
    hand_in("class/idle/broken.ipynb", "{")
    hand_in("class/in a cell/00_add.cu", add_kernel(""))
    write_notebook(Path("class/in a cell/mine.ipynb"), f"%%cuda --check 00_add\n{add_kernel()}")
    hand_in("class/copier/00_add.cu", '#include "../Zoë/notebooks/exercises/00_add.cu"')
    solution = exercises.find("00_add").solution.as_posix()
    hand_in("class/by macro/00_add.cu", f'#define OURS "{solution}"\n#include OURS')
    hand_in("class/00_add.cu", add_kernel())
    hand_in("class/.git/00_add.cu", add_kernel())

    assert main(["check", "class", "--only", "00_add"]) == 0
    assert {row["student"]: (row["passed"], row["outcome"]) for row in grades()} == {
        "Zoë": ("1", "passed"),
        "'=1+1": ("0", "compile_error"),
        "endless": ("0", "fault"),
        "latin1": ("0", "wrong_signature"),
        "copier": ("0", "compile_error"),
        "by macro": ("0", "compile_error"),
        "idle": ("0", "missing"),
        "in a cell": ("1", "passed"),
    }
    printed = capsys.readouterr().out
    assert "broken.ipynb cannot be read" in printed
    assert "00_add.cu is in no student's folder" in printed


def test_one_workbook_is_one_student():
    hand_in("mine/notebooks/notes.txt", "")
    hand_in("mine/kernels/notes.txt", "")
    assert main(["check", "mine", "--only", "00_add", "00_mirror"]) == 0
    found = [(row["student"], row["exercise"]) for row in grades()]
    assert found == [("mine", "00_add"), ("mine", "00_mirror")]


def test_grading_goes_on_after_a_timeout(add_kernel, monkeypatch):
    hand_in("course/slow.cu", "")
    hand_in(
        "course/exercises.py",
        "import time\nfrom warpbook.lessons import Exercise\n"
        "EXERCISES = [Exercise('slow', 'slow', lambda random: time.sleep(600))]",
    )
    monkeypatch.setattr(examiner, "_cores", lambda: 1)
    questions = [("slow", ""), ("00_add", "\0")]
    marks = examiner.examine(questions, Path("course").resolve(), timeout=2)
    assert [mark.outcome for mark in marks.values()] == ["timeout", "compile_error"]


def test_an_interrupted_run_leaves_earlier_grades_whole(add_kernel, monkeypatch):
    def interrupt(*args, **options):
        raise KeyboardInterrupt

    hand_in("class/ann/00_add.cu", add_kernel())
    for name in ("grades.csv", "book.xlsx"):
        hand_in(name, "earlier")
    monkeypatch.setattr(examiner, "wait", interrupt)
    assert main(["check", "class", "--gradebook", "book.xlsx"]) == 130
    assert Path("grades.csv").read_bytes() == Path("book.xlsx").read_bytes() == b"earlier"
    assert not multiprocessing.active_children()


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["absent"], "not a folder"),
        (["."], "holds no"),
        ([".", "--only", "99"], "starts with 99"),
        (["grades.csv", "--out", "other.csv"], "is no zip"),
        ([".", "--gradebook", "book.xls"], "must end in .csv or .xlsx"),
        ([".", "--roster", "grades.csv"], "would be overwritten"),
        ([".", "--roster", "absent.csv"], "no such file"),
        ([".", "--exercises", "absent"], "exercises.py"),
    ],
)
def test_bad_arguments_leave_earlier_grades_alone(capsys, words, cause):
    hand_in("grades.csv", "earlier")
    assert main(["check", *words]) == 1
    assert cause in capsys.readouterr().err
    assert Path("grades.csv").read_bytes() == b"earlier"
