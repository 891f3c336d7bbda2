"""The kernels in corpus/ give the same answers on the simulator as on a GPU.

Without a GPU they are held to answers recorded on one. Run this file as a script on a Hopper GPU to
record the kernels that have no answer yet, or name the kernels to record again after a change.
"""

import functools
import itertools
import multiprocessing
import re
import sys
import traceback
from pathlib import Path

import numpy as np
import pytest

from warpbook.runtime import devices
from warpbook.runtime.compiler import compile_file
from warpbook.runtime.kernel import Kernel

CORPUS = Path(__file__).parent / "corpus"
RECORDED = CORPUS / "gpu_answers.npz"
FILES = {
    name: path
    for path in sorted(CORPUS.glob("*.cu"))
    for name in re.findall(r"^KERNEL\((\w+)\)", path.read_text(encoding="utf-8"), re.MULTILINE)
}
THREADS, MAX_RESULTS = 192, 48
HOPPER = [name for name, path in FILES.items() if path.stem == "hopper"]
GEOMETRY = {
    "grid_in_three_dimensions": ((2, 2, 2), (4, 3, 2)),
    **dict.fromkeys(HOPPER, (1, THREADS)),
}
TOLERANCES = {"exact": 0, "floats": 2e-6, "doubles": 1e-14}

AWKWARD_INTEGERS = [0, 1, -1, 31, 32, -128, 65535, 2**31 - 1, -(2**31), 2**63 - 1, -(2**63)]
AWKWARD_REALS = [0.0, -0.0, 1.0, -2.5, 0.5, 1e-40, 3e9, -1e20, 3e38, np.inf, np.nan]


def inputs():
    """Three rows of each. The first two start with every pair of awkward values."""
    generator = np.random.RandomState(0)  # the one generator whose stream NumPy never changes
    integers = generator.randint(-(2**63), 2**63 - 1, (3, THREADS), np.int64)
    reals = generator.uniform(-1, 1, (3, THREADS)) * [[10], [10], [2]]
    for rows, values in ((integers, AWKWARD_INTEGERS), (reals, AWKWARD_REALS)):
        rows[:2, : len(values) ** 2] = np.array(list(itertools.product(values, repeat=2))).T
    return integers, reals


compiled = functools.cache(compile_file)


def answers(name, device):
    results = {
        kind: np.zeros((MAX_RESULTS, THREADS), dtype)
        for kind, dtype in zip(TOLERANCES, (np.int64, np.float32, np.float64), strict=True)
    }
    grid, block = GEOMETRY.get(name, (3, 64))
    capability = 90 if name in HOPPER and device == "simulator" else None
    with devices.device(device, capability=capability):
        card = devices.current_device()
        arrays = [card.xp.asarray(array) for array in (*inputs(), *results.values())]
        kernel = Kernel(card, compiled(FILES[name], card.arch), name, check=True)
        kernel(grid, block, (*arrays, 7), shared_mem=512)
    found = [array if device == "simulator" else array.get() for array in arrays[2:]]
    return dict(zip(results, found, strict=True))


def assert_same(simulated, real):
    assert any(values.any() for values in real.values())
    np.testing.assert_array_equal(simulated["exact"], real["exact"])
    for kind in ("floats", "doubles"):
        tiny = np.finfo(real[kind].dtype).tiny
        np.testing.assert_allclose(simulated[kind], real[kind], rtol=TOLERANCES[kind], atol=tiny)


@pytest.mark.parametrize(
    "name",
    [
        pytest.param(name, marks=[pytest.mark.nvrtc] * (path.stem in ("groups", "wmma")))
        for name, path in FILES.items()
    ],
)
def test_matches_the_answers_recorded_on_a_gpu(name):
    with np.load(RECORDED) as recorded:
        real = {kind: recorded[f"{name}.{kind}"] for kind in TOLERANCES}
    assert_same(answers(name, "simulator"), real)


@pytest.mark.gpu
@pytest.mark.parametrize("name", FILES)
def test_matches_this_gpu(name):
    with devices.device("gpu"):
        capability = devices.current_device().capability
    if capability < 80 or (name in HOPPER and capability != 90):
        pytest.skip("this card lacks the instructions")
    assert_same(answers(name, "simulator"), answers(name, "gpu"))


def answers_or_error(name, device):
    try:
        return answers(name, device)
    except Exception:
        return traceback.format_exc()


def record(path, names=(), device="gpu", seconds=30):
    """Add answers to the file, one by one, and return the kernels that failed.

    A kernel that fails may take its process's use of the GPU with it, so the next gets a new one.
    """
    with np.load(path) as recorded:
        arrays = dict(recorded)
    waiting = list(names) or [name for name in FILES if f"{name}.exact" not in arrays]
    failed = []
    while waiting:
        with multiprocessing.get_context("spawn").Pool(1) as pool:
            while waiting:
                name = waiting.pop(0)
                try:
                    found = pool.apply_async(answers_or_error, (name, device)).get(seconds)
                except multiprocessing.TimeoutError:
                    found = f"no answer after {seconds} s"
                print(name, found if isinstance(found, str) else "recorded", flush=True)
                if isinstance(found, str):
                    failed.append(name)
                    break
                arrays |= {f"{name}.{kind}": values for kind, values in found.items()}
                np.savez_compressed(path, **arrays)
    return failed


if __name__ == "__main__":
    sys.exit(bool(record(RECORDED, sys.argv[1:])))
