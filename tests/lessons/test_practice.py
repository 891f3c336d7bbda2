from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from warpbook import lessons
from warpbook.cli import main
from warpbook.lessons import answers, exercises, practice
from warpbook.lessons.exercises import lesson_00

GENERATOR = """
def generate(factor):
    return 'extern "C" __global__ void times(float* y) { y[threadIdx.x] *= %s; }' % FACTOR
"""


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(practice, "judged_in_cells", {})
    Path("exercises").mkdir()


def answer(name, text):
    Path("exercises", name).write_text(text, encoding="utf-8")


def test_a_passing_answer_stands_beside_ours(device, add_kernel, capsys):
    twice = "if (i < n) { volatile float* o = out; o[i] = a[i]; o[i] = a[i] + b[i]; }"
    answer("00_add.cu", add_kernel(twice))
    lessons.check("00_add")
    rows = [line.split(" | ") for line in capsys.readouterr().out.splitlines()]
    table = {row[0][2:]: [row[1], row[2][:-2]] for row in rows if len(row) == 3}
    yours, ours = (int(each.replace(",", "")) for each in table["Sectors stored"])
    assert yours == 2 * ours > 0
    assert ("Median time on your GPU (µs)" in table) == (device.name == "gpu")


def test_a_students_copy_does_not_run_our_solution(add_kernel, capsys, monkeypatch):
    main(["lab", "handout", "--no-solutions", "--copy-only"])
    monkeypatch.chdir("handout/notebooks")
    answer("00_add.cu", add_kernel())
    lessons.check("00_add")
    printed = capsys.readouterr().out
    assert "passes" in printed
    assert "Ours" not in printed


def test_reset_keeps_every_earlier_answer():
    for text in ("first", "second"):
        answer("00_add.cu", text)
        lessons.reset("00_add")
    lessons.reset("00_add")
    assert {file.name: file.read_bytes() for file in Path("exercises").iterdir()} == {
        "00_add.cu": answers.starter(exercises.find("00_add")),
        "00_add.old1.cu": b"first",
        "00_add.old2.cu": b"second",
    }


def test_a_starter_that_was_spoilt_in_the_checkout_comes_back_from_git(tmp_path, monkeypatch):
    starters = tmp_path / "notebooks" / "exercises"
    starters.mkdir(parents=True)
    monkeypatch.chdir(starters.parent)
    monkeypatch.setattr(answers, "CHECKOUT", tmp_path)
    in_place = replace(exercises.find("00_add"), starters=starters)
    monkeypatch.setattr(lesson_00, "EXERCISES", [in_place])
    answer("00_add.cu", "starter")
    with pytest.raises(ValueError, match="git has no other"):
        lessons.reset("00_add")
    if answers.git("init") is None:
        pytest.skip("needs git")
    answers.git("add", ".")
    answers.git("-c", "user.name=a", "-c", "user.email=a@example.org", "commit", "-m", "start")
    answer("00_add.cu", "spoilt")
    lessons.reset("00_add")
    assert (starters / "00_add.cu").read_bytes() == b"starter"
    assert (starters / "00_add.old1.cu").read_bytes() == b"spoilt"


def test_progress_counts_files_cells_and_saved_notebooks(add_kernel, write_notebook):
    def solution(name):
        return exercises.find(name).solution.read_text(encoding="utf-8")

    answer("00_add.cu", add_kernel())
    answer("00_smooth.cu", "typo")
    lessons.reset("08_tree")
    practice.check_cell("00_mirror", solution("00_mirror"))
    unsolved = answers.starter_cell(exercises.find("08_wide"))
    write_notebook(Path("a.ipynb"), f"%%cuda --check 00_square\n{solution('00_square')}", unsolved)
    total, *lines = repr(lessons.progress()).splitlines()
    assert total == f"3 of {len(exercises.everything())} exercises pass."
    assert {line for line in lines if "not started" not in line} == {
        *(f"00_{name}: ✓ passes" for name in ("add", "mirror", "square")),
        "00_smooth: ✗ does not compile",
    }


@pytest.fixture
def generator(monkeypatch, tmp_path):
    def cases(random):
        for case, factor in enumerate((2, 3)):
            y = random.random(4, np.float32)
            args = {"y": lessons.Output(factor * y, initial=y)}
            yield lessons.Case(f"factor {factor}", 1, 4, args, defines={"CASE": case})

    (tmp_path / "00_times.py").write_text(GENERATOR.replace("FACTOR", "factor"), encoding="utf-8")
    folders = {"starters": tmp_path, "solutions": tmp_path}
    exercise = lessons.Exercise("00_times", "times", cases, generated_from=[2, 3], **folders)
    monkeypatch.setattr(lesson_00, "EXERCISES", [exercise])
    return exercise


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (GENERATOR.replace("FACTOR", "factor"), "Ours"),
        (GENERATOR.replace("FACTOR", "2"), "wrong result on factor 3"),
        (GENERATOR, "00_times.py, line 3: NameError"),
        ("def generate(factor): pass", "returned NoneType"),
        ("def generate(", "SyntaxError"),
        ("", "defines no function"),
    ],
)
def test_a_generator_is_judged_by_what_it_writes(generator, capsys, text, words):
    answer("00_times.py", text)
    lessons.check("00_times")
    assert words in capsys.readouterr().out


def test_a_generator_in_a_cell_leaves_a_file_to_hand_in(generator, verdict_on):
    names = {}
    exec(GENERATOR.replace("FACTOR", "factor"), names)
    lessons.check("00_times", names["generate"])
    assert verdict_on(Path("exercises/00_times.cu").read_text("utf-8"), generator).passed
    assert "00_times: ✓ passes" in repr(lessons.progress())


@pytest.mark.parametrize(
    ("load", "passes"),
    [
        ('asm("ld.global.f32 %0, [%1];" : "=f"(v) : "l"(a + i));', True),
        ('asm("{\\nld.global.f32 %0, [%1];}" : "=f"(v) : "l"(a + i));', True),
        ('asm(R"(\n ld.global.f32 %0, [%1];\n)" : "=f"(v) : "l"(a + i));', True),
        ("v = a[i];", False),
        ('v = __ldg(a + i);  // asm("ld.global.nc.f32")\n', False),
        ('v = a[i]; asm volatile("// ld.global.f32");', False),
        (
            'v = a[i]; if (n < 0) asm volatile("ld.global.ca.f32 %0, [%1];" : "=f"(v) : "l"(a));',
            False,
        ),
    ],
)
def test_inline_ptx_must_be_the_answers_own_and_must_run(verdict_on, add_kernel, load, passes):
    exercise = replace(exercises.find("00_add"), inline_ptx=["ld.global"])
    verdict = verdict_on(
        add_kernel(f"float v; if (i < n) {{ {load} out[i] = v + b[i]; }}"), exercise
    )
    assert verdict.outcome == ("passed" if passes else "over_budget"), verdict
