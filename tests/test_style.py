"""Rules for the source that ruff and mypy do not see."""

import ast
import subprocess
import sysconfig
from pathlib import Path

import pytest

from warpbook.paths import CHECKOUT, KERNELS, NOTEBOOKS

LAYERS = ["simulator", "runtime", "ops", "bench", "views", "lessons", "commands"]


@pytest.mark.parametrize("layer", LAYERS[:-1])
def test_imports_point_one_way(layer):
    above = tuple(f"warpbook.{name}." for name in LAYERS[LAYERS.index(layer) + 1 :])
    for path in (CHECKOUT / "src/warpbook" / layer).rglob("*.py"):
        if path.name == "refresh.py":  # a command, under the name that released docs give it
            continue
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Import | ast.ImportFrom):
                package = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
                imported = [f"{package}{alias.name}." for alias in node.names]
                assert not any(name.startswith(above) for name in imported), (path, imported)


def test_kernels_are_formatted():
    files = [*KERNELS.rglob("*.cu*"), *(NOTEBOOKS / "solutions").glob("*.cu")]
    tool = Path(sysconfig.get_path("scripts")) / "clang-format"
    done = subprocess.run([tool, "--dry-run", "-Werror", *files], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
