"""Judge answers on every core, in processes of their own: a compiler may hang or die."""

import contextlib
import functools
import io
import multiprocessing
import os
import sys
from collections.abc import Collection
from concurrent.futures import Future, wait
from pathlib import Path
from typing import NamedTuple

from pebble import ProcessPool
from tqdm import tqdm

from warpbook.lessons import course, exercises
from warpbook.lessons.checker import judge
from warpbook.lessons.exercise import Exercise
from warpbook.runtime import backend, sources

_DETAIL_LENGTH = 300
Question = tuple[str, str]  # an exercise's name, and the text of an answer


class Mark(NamedTuple):
    outcome: str
    detail: str = ""


@functools.cache
def syllabus(own: Path | None) -> dict[str, Exercise]:
    """The workbook's exercises, and those in a teacher's folder."""
    found = exercises.everything() + (course.load(own) if own else [])
    course.refuse_twins(found)
    return {exercise.name: exercise for exercise in found}


def examine(
    questions: Collection[Question], own: Path | None, timeout: float
) -> dict[Question, Mark]:
    if not questions:
        return {}
    workers, spawn = min(_cores(), len(questions)), multiprocessing.get_context("spawn")
    pool = ProcessPool(workers, initializer=_get_ready, initargs=[own], context=spawn)
    pause = 0.2 if sys.stderr.isatty() else 10
    try:
        jobs = {each: pool.schedule(_mark, [*each, own], timeout=timeout) for each in questions}
        waiting: set[Future[Mark]] = set(jobs.values())
        with tqdm(desc="Judging", total=len(jobs), unit=" answers", mininterval=pause) as bar:
            while waiting and pool.active:
                done, waiting = wait(waiting, timeout=0.2)  # Windows cannot interrupt a long wait
                bar.update(len(done))
    finally:
        pool.stop()  # type: ignore[no-untyped-call]
        pool.join()
    if waiting:
        raise OSError("The processes that judge the answers could not be started.")
    return {question: _result(job, timeout) for question, job in jobs.items()}


def _cores() -> int:
    if hasattr(os, "sched_getaffinity"):  # which knows a container's share
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def _result(job: Future[Mark], timeout: float) -> Mark:
    try:
        return job.result()
    except TimeoutError:
        return Mark("timeout", f"There was no verdict within {timeout} s.")
    except Exception as error:
        return Mark("error", f"{type(error).__name__}: {error}")


def _get_ready(own: Path | None) -> None:
    """Starting up is not on a student's time."""
    backend.current()
    syllabus(own)


def _mark(name: str, text: str, own: Path | None) -> Mark:
    if "\0" in text:
        return Mark("compile_error", "It is not a text file.")
    with contextlib.redirect_stdout(io.StringIO()):  # the student's printf
        verdict = judge(syllabus(own)[name], sources.from_text(text, f"{name}.cu", confined=True))
    detail = " ".join(f"{verdict.case}: {verdict.details}".removeprefix(": ").split())
    return Mark(verdict.outcome, "" if verdict.passed else detail[:_DETAIL_LENGTH])
