"""What the first release's notebooks, docs and run folder rely on. `promised.toml` lists it.

scripts/run_released.py is the slow and complete form of this check.
"""

import functools
import importlib
import inspect
import re
import tomllib
from inspect import Parameter
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import warpbook as wb
from warpbook import lessons
from warpbook.bench.photograph import run_photograph
from warpbook.bench.runs import load_run
from warpbook.cli import main
from warpbook.lessons.pictures import lesson_08, lesson_10
from warpbook.ops.probes import Probe
from warpbook.paths import KERNELS
from warpbook.views.report import Report
from warpbook.views.sections import sparse

HERE = Path(__file__).parent
PROMISED = tomllib.loads((HERE / "promised.toml").read_text(encoding="utf-8"))
RUN = HERE / "2026-12-25_h200"  # as released, byte for byte


def accepts_every_call(function, parameters):
    """Each old parameter has its name, place and default, and each new one is optional."""
    names = {}
    exec(f"def old({parameters}): ...", names)
    old = inspect.signature(names["old"]).parameters
    new = inspect.signature(function).parameters
    places = [name for name in new if new[name].kind == Parameter.POSITIONAL_OR_KEYWORD]
    variadic = (Parameter.VAR_POSITIONAL, Parameter.VAR_KEYWORD)

    def is_kept(place, was):
        if was.kind in variadic:
            return any(now.kind == was.kind for now in new.values())
        if was.name not in new:
            return False
        if was.kind != Parameter.KEYWORD_ONLY and places[place : place + 1] != [was.name]:
            return False
        if was.default is ...:  # any default will do
            return new[was.name].default is not Parameter.empty
        return was.default in (Parameter.empty, new[was.name].default)

    added = [now for name, now in new.items() if name not in old and now.kind not in variadic]
    kept = all(is_kept(place, was) for place, was in enumerate(old.values()))
    return kept and all(now.default is not Parameter.empty for now in added)


def assert_has(owner, entries):
    for entry in entries:
        path, bracket, parameters = entry.partition("(")
        value = functools.reduce(getattr, path.split("."), owner)
        if bracket:
            assert accepts_every_call(value, parameters[:-1]), (entry, inspect.signature(value))


@pytest.mark.parametrize(
    ("function", "accepts"),
    [
        (lambda a, b=1, more=None, *, c=2: 0, True),
        (lambda a=0, b=1, c=3: 0, True),
        (lambda a, more=None, b=1, *, c=2: 0, False),
        (lambda x, b=1, *, c=2: 0, False),
        (lambda a, b=2, *, c=2: 0, False),
        (lambda a, b=1, *, c: 0, False),
        (lambda a, b=1, *, c=2, more: 0, False),
    ],
)
def test_a_signature_may_only_gain_optional_parameters(function, accepts):
    assert accepts_every_call(function, "a, b=1, *, c=...") == accepts


@pytest.mark.parametrize("module", PROMISED["modules"])
def test_a_module_has_its_names(module):
    assert_has(importlib.import_module(module), PROMISED["modules"][module])


@pytest.fixture(scope="module")
def objects():
    """Got as the notebooks get them, so their classes are free to move."""
    kernel = wb.load(KERNELS / "brighten" / "2_along_rows.cu")["along_rows"]
    image = np.ones((1, 32), np.float32)
    with wb.trace() as launches:
        kernel(1, 32, (image, image.copy(), 1.5, 1, 32))
    with wb.device("simulator"):
        with pytest.raises(wb.KernelFault) as fault:
            kernel(1, 64, (image, image.copy(), 1.5, 1, 64))
        return {
            "kernel": kernel,
            "launch": launches[0],
            "access": launches[0].access(op="load"),
            "fault": fault.value,
            "layer": wb.compile_sparse([[1.0]]),
            "run": load_run(RUN),
            "times": lessons.times("matmul", "M1025_N1031_K1035", ["naive"]),
            "probe": Probe(4 * np.arange(32), 4, "load"),
            "pattern": lesson_08.measured_patterns()[0],
            "photograph": run_photograph(["direct"]),
        }


@pytest.mark.parametrize("name", PROMISED["objects"])
def test_an_object_has_its_attributes(objects, name):
    assert_has(objects[name], PROMISED["objects"][name])


@pytest.mark.parametrize("operation", PROMISED["kernels"])
def test_an_operation_knows_its_kernels(operation):
    no_work = {
        "matmul": [(0, 1), (1, 1)],
        "gemv": [(0, 1), (0, 1, 1)],
        "conv1x1": [(0, 1, 1, 1), (1, 1)],
        "conv3x3": [(0, 1, 1, 1), (1, 1, 3, 3)],
    }
    operands = [np.zeros(shape, np.int32) for shape in no_work[operation]]
    with wb.device("simulator"):
        for kernel in PROMISED["kernels"][operation]:
            assert getattr(wb, operation)(*operands, kernel=kernel).size == 0
        with pytest.raises(ValueError, match="unheard_of"):
            getattr(wb, operation)(*operands, kernel="unheard_of")


@pytest.mark.parametrize("command", PROMISED["commands"])
def test_a_command_has_its_flags(command, capsys):
    with pytest.raises(SystemExit, match="0"):
        main([*command.split(), "--help"])
    words = re.findall(r"[\w-]+", capsys.readouterr().out)
    assert set(PROMISED["commands"][command]) <= set(words)


@pytest.mark.parametrize("module", PROMISED["run_as_main"])
def test_a_module_can_be_run(module):
    source = Path(importlib.util.find_spec(module).origin).read_text(encoding="utf-8")
    assert 'if __name__ == "__main__":' in source


def test_the_exercises_are_there():
    for name in PROMISED["exercises"]:
        assert name in repr(lessons.reveal(name))  # which reads its hints and its solution


@pytest.mark.parametrize("file", PROMISED["files"])
def test_a_kernel_file_has_what_is_looked_up_in_it(file):
    assert (KERNELS / file).is_file()
    for part in PROMISED["files"][file]:
        assert repr(lessons.show(file, **part))


def test_the_run_opens_whole():
    run = load_run(RUN)
    assert (run.gpu, run.date, run.complete) == ("NVIDIA H200", "2026-12-25", True)
    for file in RUN.glob("*.csv"):
        stored = pd.read_csv(file)
        opened = run.timings if file.stem == "timings" else run.table(file.stem)
        for name, column in stored.items():
            assert opened[name][column.notna()].tolist() == pytest.approx(column.dropna().tolist())


def test_the_run_draws(monkeypatch):
    monkeypatch.setattr(Report, "_keep", lambda *_: None)  # rendering is slow, and reads no run
    run = load_run(RUN)
    report = Report([run])
    for name in PROMISED["figures"]:
        report.figure(name)
    for name in PROMISED["tables"]:
        report.table(name)
    for chapter in report.chapters.values():
        drawn = [*chapter.figures.values(), *chapter.tables.values()]
        assert not [why_not for why_not in drawn if isinstance(why_not, str)]
    assert {"Layer", "Over cuBLAS (×)", "Over cuSPARSE (×)"} <= set(sparse.layers_table(run))
    assert lesson_10.floors(run, images=128).axes
