"""A teacher's own exercises, by the example in docs/teaching.md."""

import csv
import re
import shlex
import shutil
from pathlib import Path

import nbformat
import pytest

from warpbook import lessons
from warpbook.cli import main
from warpbook.paths import CHECKOUT

PAGE = (CHECKOUT / "docs" / "teaching.md").read_text(encoding="utf-8")
FILES = dict(re.findall(r"`(course/[\w/.]+)` [^`]*```\w+\n(.*?)```", PAGE, re.DOTALL))
HAND_OUT, GRADE = (
    shlex.split(line) for line in re.findall(r"^warpbook (.* course .*)", PAGE, re.M)
)
SOLUTION = FILES["course/private/hw1_relu.cu"]


@pytest.fixture(autouse=True)
def course(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, text in FILES.items():
        write(name, text)


def write(name, text):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(text, encoding="utf-8")


def test_the_example_is_handed_out_solved_and_graded(tmp_path, monkeypatch, capsys):
    write("course/notes.txt", "secret")
    assert main(HAND_OUT) == 0
    given = [file.read_bytes() for file in Path("handout").rglob("*.[ctp][uxy]*")]
    assert not [text for text in given if re.search(rb"secret|def ragged|fmaxf\(x\[i\], 0", text)]
    sheet = nbformat.read("handout/notebooks/course.ipynb", 4)
    assert 'lessons.check("hw1_relu")' in [cell.source for cell in sheet.cells]

    for student, text in {"ann": SOLUTION, "bo": SOLUTION.replace("if (i < n) ", "")}.items():
        shutil.copytree("handout", f"answers/{student}")
        with monkeypatch.context() as patch:
            patch.chdir(f"answers/{student}/notebooks")
            lessons.check("hw1_relu")
            assert "Not yet" in capsys.readouterr().out
            write("exercises/hw1_relu.cu", text)
            lessons.check("hw1_relu")
            assert "`hw1_relu` passes" in capsys.readouterr().out
            assert "fmaxf" in lessons.reveal("hw1_relu").markdown
            assert "__global__" not in lessons.reveal("hw1_relu").markdown

    assert main(GRADE) == 0
    with Path("grades.csv").open(encoding="utf-8-sig") as file:
        found = {
            row["student"]: (row["outcome"], row["detail"][:7]) for row in csv.DictReader(file)
        }
    assert found == {"ann": ("passed", ""), "bo": ("fault", "n = 100")}


@pytest.mark.parametrize(
    ("file", "old", "new", "words"),
    [
        ("exercises.py", "import numpy", "import nompy", "line 1: ModuleNotFoundError"),
        ("exercises.py", "EXERCISES", "TASKS", "defines no EXERCISES"),
        ("exercises.py", "hw1_relu", "hw2", "keys are among hw2"),
        ("exercises.py", "load_sectors", "loaded_sectors", "loaded_sectors"),
        ("private/hw1_relu.cu", "if (i < n)", "", "stopped by the simulator. n = 100"),
    ],
)
def test_a_teachers_mistake_is_named_before_anything_is_handed_out(file, old, new, words, capsys):
    write(f"course/{file}", FILES[f"course/{file}"].replace(old, new))
    assert main(HAND_OUT) == 1
    assert words in capsys.readouterr().err
    assert not Path("handout").exists()
