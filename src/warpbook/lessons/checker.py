"""Judge an answer to an exercise. This always happens on the simulator, which sees races."""

import contextlib
import functools
import hashlib
import math
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from matplotlib.figure import Figure

from warpbook import simulator
from warpbook.errors import CompileError, CompileWarning, KernelFault, SetupError
from warpbook.lessons import answers
from warpbook.lessons.exercise import Budget, Case, Exercise
from warpbook.lessons.inline_ptx import asm_budget
from warpbook.lessons.outputs import Launch
from warpbook.runtime.devices import device
from warpbook.runtime.module import Module
from warpbook.runtime.record import Record
from warpbook.runtime.sources import Sources
from warpbook.runtime.tracing import trace

OUTCOMES = {
    "passed": "passes",
    "compile_error": "does not compile",
    "wrong_signature": "cannot be launched",
    "fault": "is stopped by the simulator",
    "wrong_result": "gives a wrong result",
    "over_budget": "gives the right result, but misses its budget",
}


@dataclass(frozen=True)
class Verdict:
    outcome: str  # one of OUTCOMES
    details: str
    case: str = ""  # the label of the case that failed
    advice: str = ""
    picture: Callable[[], Figure] | None = None

    @property
    def passed(self) -> bool:
        return self.outcome == "passed"


def judge(exercise: Exercise, answer: Sources) -> Verdict:
    """The first thing that is wrong with the answer. Budgets count once every result is right."""
    spent: list[tuple[Case, Budget, float]] = []
    with device("simulator"), without_warnings():
        cases = cases_for(exercise, answer)
        module = functools.cache(lambda *defines: Module(answer, defines=dict(defines)))
        for case in cases:
            outcome = _try(exercise, case, module)
            if isinstance(outcome, Verdict):
                return outcome
            spent += [(case, budget, budget.measure(outcome[0])) for budget in case.budgets]

    for case, budget, count in spent:
        if not budget.at_least <= count <= budget.at_most:
            return Verdict("over_budget", _account(budget, count), case.label, budget.advice)
    lines = [f"Right, with no bad access or race, on: {'; '.join(case.label for case in cases)}."]
    lines += [f"{_account(budget, count)} [{case.label}]" for case, budget, count in spent]
    return Verdict("passed", "\n".join(lines))


def without_warnings() -> contextlib.AbstractContextManager[object]:
    """A starter has variables that are not used yet, and the compiler's warnings would say so."""
    return warnings.catch_warnings(action="ignore", category=CompileWarning)


def vet(exercise: Exercise) -> None:
    """Stop at a teacher's exercise whose cases cannot be made, or whose own solution fails."""
    solved = exercise.solution.is_file()
    answer = answers.read(exercise, exercise.solution if solved else exercise.starter)
    try:
        verdict = judge(exercise, answer)
    except SetupError:
        raise
    except Exception as error:
        cause = f"{type(error).__name__}: {error}"
        raise ValueError(f"The cases of {exercise.name} cannot be run. {cause}") from error
    if solved and not verdict.passed:
        problem = f"{OUTCOMES[verdict.outcome]}. {verdict.case}".strip()
        raise ValueError(f"{exercise.solution} {problem}\n{verdict.details}")


def cases_for(exercise: Exercise, answer: Sources) -> list[Case]:
    first, *others = exercise.cases(_generator_for(answer))
    by_hand = [asm_budget(opcode, answer.written[answer.main]) for opcode in exercise.inline_ptx]
    return [replace(first, budgets=[*first.budgets, *by_hand]), *others]


def _generator_for(answer: Sources) -> np.random.Generator:
    """Seeded by the answer: the verdict repeats, but numbers pasted into it go out of date."""
    text = "\n".join(answer.written.values())
    return np.random.default_rng(list(hashlib.sha256(text.encode()).digest()))


def _try(exercise: Exercise, case: Case, module: Callable[..., Module]) -> Verdict | list[Record]:
    """What went wrong in this case, or else the records that its budgets need."""
    launch = Launch(case)
    try:
        kernel = module(*case.defines.items())[exercise.kernel]
        with _watch(case.budgets) as records, simulator.limits(exercise.max_instructions):
            launch.run(kernel)
    except CompileError as error:
        return Verdict("compile_error", str(error))
    except (KernelFault, simulator.LaunchTooLarge) as error:
        return Verdict("fault", _with_names(str(error), list(case.args)), case.label)
    except (KeyError, TypeError, ValueError) as error:
        advice = (
            f"Keep the starter's `{exercise.kernel}({', '.join(case.args)})` as it is declared."
        )
        return Verdict("wrong_signature", str(error.args[0]), advice=advice)

    for output in launch.outputs.values():
        if problem := output.problem():
            return Verdict("wrong_result", problem, case.label, output.advice(), output.picture)
    for name, array in launch.inputs.items():
        if array.tobytes() != case.args[name].tobytes():
            return Verdict("wrong_result", f"The kernel changed its input {name}.", case.label)
    return records


def _watch(budgets: Sequence[Budget]) -> contextlib.AbstractContextManager[list[Record]]:
    """Tracing takes time, so only a case with a budget pays for it."""
    return trace() if budgets else contextlib.nullcontext([])


def _with_names(message: str, names: Sequence[str]) -> str:
    """The simulator knows an array only by its place among the arguments."""
    for place, name in enumerate(names):
        message = message.replace(f"args[{place}]", f"`{name}`")
    return message


def _account(budget: Budget, count: float) -> str:
    limits = [f"at least {budget.at_least:,.10g}"] if budget.at_least else []
    limits += [f"at most {budget.at_most:,.10g}"] if budget.at_most < math.inf else []
    return f"{budget.what}: {round(count, 2):,.10g} (the budget is {' and '.join(limits)})"
