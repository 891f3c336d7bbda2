"""For every exercise: the solution passes, and the starter and each wrong answer fail."""

import re
import tomllib
from pathlib import Path

import pytest

from warpbook.lessons import answers, exercises
from warpbook.lessons.checker import judge
from warpbook.paths import NOTEBOOKS

EXERCISES = exercises.everything()
WRONG = [
    pytest.param(name, answer, id=f"{name}-{answer['mistake']}")
    for file in sorted(Path(__file__).with_name("wrong").glob("*.toml"))
    for name, mistakes in tomllib.loads(file.read_text(encoding="utf-8")).items()
    for answer in mistakes
]
CLEARED_SUM = re.compile(r"((?:unsigned|int|float) sums?(?:\[\w+\])*) = (?:0|0\.0f|\{\});")
WITH_A_SUM = [each for each in EXERCISES if CLEARED_SUM.search(each.solution.read_text("utf-8"))]
each_exercise = pytest.mark.parametrize("exercise", EXERCISES, ids=lambda each: each.name)


@each_exercise
def test_the_solution_passes(exercise):
    verdict = judge(exercise, answers.read(exercise, exercise.solution))
    assert verdict.passed, verdict


@each_exercise
def test_the_starter_runs_and_fails(exercise):
    verdict = judge(exercise, answers.read(exercise, exercise.starter))
    assert verdict.outcome not in ("passed", "wrong_signature"), verdict


@pytest.mark.parametrize(("name", "answer"), WRONG)
def test_a_wrong_answer_fails_for_its_own_reason(name, answer, tmp_path):
    exercise = exercises.find(name)
    text = exercise.solution.read_text(encoding="utf-8")
    for old, new in answer["edits"]:
        assert old in text
        text = text.replace(old, new)
    (tmp_path / exercise.file_name).write_text(text, encoding="utf-8")
    verdict = judge(exercise, answers.read(exercise, tmp_path / exercise.file_name))
    assert verdict.outcome == answer["outcome"] != "passed", verdict


@pytest.mark.parametrize("exercise", WITH_A_SUM, ids=lambda each: each.name)
def test_a_sum_that_is_not_cleared_is_a_fault(exercise, tmp_path):
    text = CLEARED_SUM.sub(r"\1;", exercise.solution.read_text(encoding="utf-8"))
    (tmp_path / exercise.file_name).write_text(text, encoding="utf-8")
    verdict = judge(exercise, answers.read(exercise, tmp_path / exercise.file_name))
    assert verdict.outcome == "fault" and "set" in verdict.details, verdict


@each_exercise
def test_it_has_hints_a_wrong_answer_and_a_place_in_its_notebook(exercise):
    assert exercise.hints
    assert exercise.name in [wrong.values[0] for wrong in WRONG]
    (notebook,) = NOTEBOOKS.glob(f"{exercise.name[:2]}_*.ipynb")
    for call in ("check", "reveal"):
        assert f'lessons.{call}(\\"{exercise.name}\\")' in notebook.read_text(encoding="utf-8")


@pytest.mark.parametrize("folder", ["exercises", "solutions"])
def test_each_file_belongs_to_one_exercise(folder):
    files = {file.stem for file in (NOTEBOOKS / folder).glob("[0-9]*") if ".old" not in file.name}
    assert sorted(files) == sorted(each.name for each in EXERCISES)
