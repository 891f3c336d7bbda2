from dataclasses import replace

import numpy as np
import pytest

from warpbook.lessons import checker, exercises
from warpbook.lessons.exercise import Budget, Case, Exercise, Output, executed
from warpbook.lessons.outputs import Comparison
from warpbook.runtime import sources
from warpbook.views import style


@pytest.mark.parametrize(
    ("statement", "outcome", "words"),
    [
        ("", "wrong_result", "256 never written"),
        ("if (i < n) out[i] = 0.0f / 0.0f;", "wrong_result", "out[0] is nan"),
        ("if (i < n) out[i] += a[i] + b[i];", "fault", "`out` was read before it was set"),
        ("if (i < n) out[i] = (a[i] + b[i]) * (i == 7 ? 1.01f : 1);", "wrong_result", "out[7] is"),
        ("if (i < n) out[n - 1 - i] = a[i] + b[i];", "wrong_result", "in the wrong places"),
        ("if (i < n) out[i] = ((float*)a)[i] += b[i];", "wrong_result", "changed its input a"),
        ("out[i] = a[i] + b[i];", "fault", "`a`"),
        ("while (n > 0) *(volatile float*)out = 1;", "fault", "answer.cu:3"),
        ("out[i] = c[i];", "compile_error", "answer.cu(3)"),
    ],
)
def test_a_mistake_is_named(verdict_on, add_kernel, statement, outcome, words):
    verdict = verdict_on(add_kernel(statement))
    assert verdict.outcome == outcome
    assert words in verdict.details + verdict.advice


@pytest.mark.parametrize(
    "edit", [("add", "plus"), ("float* out", "double* out"), ("n)", "n, int)")]
)
def test_a_changed_declaration_is_named(verdict_on, add_kernel, edit):
    verdict = verdict_on(add_kernel().replace(*edit, 1))
    assert verdict.outcome == "wrong_signature"
    assert "add(a, b, out, n)" in verdict.advice


def test_pasting_in_the_expected_numbers_does_not_pass(verdict_on, add_kernel):
    add = exercises.find("00_add")
    one_element = replace(add, cases=lambda random: list(add.cases(random))[-1:])
    text = add_kernel("if (i < n) out[i] = 1234;")
    assert verdict_on(text, one_element).details == verdict_on(text, one_element).details
    (case,) = one_element.cases(checker._generator_for(sources.from_text(text, "answer.cu")))
    pasted = text.replace("1234", repr(float(case.args["out"].expected[0])))
    assert verdict_on(pasted, one_element).outcome == "wrong_result"
    assert verdict_on(add_kernel(), one_element).passed


@pytest.mark.parametrize(
    ("budget", "passes"),
    [
        (Budget("sectors", "sectors", 12), True),
        (Budget("sectors", "sectors", 11), False),
        (Budget("stack", "stack_bytes", 0), True),
        (Budget("registers", "registers", 1), False),
        (Budget("additions", executed("add.f32"), at_least=1), True),
        (Budget("shuffles", executed("shfl"), at_least=1), False),
    ],
)
def test_budgets_come_from_the_trace_and_the_compiler(verdict_on, add_kernel, budget, passes):
    def cases(random):
        a = random.random(32, np.float32)
        yield Case("one warp", 1, 32, {"a": a, "b": a, "out": Output(2 * a), "n": 32}, [budget])

    verdict = verdict_on(add_kernel(), Exercise("00_one_warp", "add", cases, hints=[]))
    assert verdict.outcome == ("passed" if passes else "over_budget")
    assert f"{budget.what}: " in verdict.details


def test_a_race_is_found_whatever_the_device(device, verdict_on):
    verdict = verdict_on(exercises.find("00_smooth").starter.read_text("utf-8"), "00_smooth")
    assert verdict.outcome == "fault"
    assert "race" in verdict.details.lower()


@pytest.mark.parametrize("dtype", [np.float64, np.int32, np.uint8])
@pytest.mark.parametrize("shape", [(1,), (45,), (3, 5), (2, 3, 4)])
def test_an_unwritten_zero_is_found_and_drawn(dtype, shape):
    output = Comparison("c", Output(np.zeros(shape, dtype)))
    output.array.flat[1:] = 0
    assert f"c[{', '.join('0' * len(shape))}] was never written" in output.problem()
    (image,) = output.picture().axes[0].images
    assert np.nansum(image.get_array()) == 2
    output.array.flat[0] = 0
    assert output.problem() is None


def test_the_picture_renders():
    assert style.render(Comparison("c", Output(np.ones(45))).picture(), "png")[1:4] == b"PNG"


def test_an_unknown_exercise_gets_the_nearest_names():
    with pytest.raises(ValueError, match="nearest names are 00_add"):
        exercises.find("00_ad")
