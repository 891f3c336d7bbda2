"""Run a command in an environment that has warpbook, making that environment if need be.

Standard library only: this runs before anything is installed.
"""

import hashlib
import importlib.metadata
import os
import re
import runpy
import shutil
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

if sys.version_info < (3, 11):  # noqa: UP036 (an older Python should hear this, not a traceback)
    sys.exit(f"warpbook needs Python 3.11 or later, and this is {sys.version.split()[0]}.")

import tomllib
import venv

ROOT = Path(__file__).resolve().parent.parent
VENV = ROOT / ".venv"
LOCK = "locks/cuda12.txt"  # relative, because uv splits such a path at its spaces


def run(*commands: Sequence[str], extras: Sequence[str] = (), cwd: Path | None = None) -> int:
    """Run each command as arguments to Python, and stop at the first that fails."""
    paths = filter(None, [str(ROOT / "src"), os.environ.get("PYTHONPATH")])
    env = {**os.environ, "PYTHONPATH": os.pathsep.join(paths)}
    try:
        python = prepare(extras)
        env["PATH"] = os.pathsep.join([str(Path(python).parent), env.get("PATH", "")])
        for command in commands:
            if status := subprocess.call([python, *command], env=env, cwd=cwd):
                return status
    except KeyboardInterrupt:
        return 130
    return 0


def prepare(extras: Sequence[str]) -> str:
    """This Python if it has all that the job needs, and otherwise that of .venv/."""
    card = runpy.run_path(str(ROOT / "src/warpbook/runtime/driver.py"))["find_card"]()
    if not missing(extras) and (card is None or has_cupy()):
        return sys.executable
    try:
        return install([*extras, "cuda12"] if card else extras)
    except subprocess.CalledProcessError as error:
        said = error.output.decode(errors="replace").strip() or error
        sys.exit(f"Could not set up {VENV}. The installer said:\n{said}")
    except OSError as error:
        sys.exit(f"Could not set up {VENV}: {error}")


def missing(extras: Sequence[str]) -> list[str]:
    """The project's requirements that this Python lacks, or has in too old a version."""
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    wanted = list(project["dependencies"])
    for extra in extras:
        wanted += project["optional-dependencies"][extra]
    elsewhere = "!= 'darwin'" if sys.platform == "darwin" else "== 'darwin'"
    return [each for each in wanted if elsewhere not in each and not satisfied(each)]


def satisfied(requirement: str) -> bool:
    name, floor = re.findall(r"^([\w.-]+)(?:\[.*?\])?(?:>=([\d.]+))?", requirement)[0]
    try:
        installed = importlib.metadata.version(name)
    except importlib.metadata.PackageNotFoundError:
        return False
    return numbers(installed) >= numbers(floor)


def numbers(version: str) -> list[int]:
    return [int(part) for part in re.findall(r"\d+", version)]


def has_cupy() -> bool:
    return any(map(satisfied, ("cupy", "cupy-cuda12x", "cupy-cuda13x")))


def install(extras: Sequence[str]) -> str:
    """Bring .venv/ up to the lock. A stamp per extra lets the next run skip this, offline too."""
    python = VENV / ("Scripts/python.exe" if sys.platform == "win32" else "bin/python")
    recipe = (ROOT / LOCK).read_bytes() + (ROOT / "pyproject.toml").read_bytes() + bytes(ROOT)
    digest = hashlib.sha256(recipe).hexdigest()[:16]
    stamps = [VENV / f"installed-{part}-{digest}" for part in ("base", *extras)]
    if python.exists() and all(stamp.exists() for stamp in stamps):
        return str(python)

    print(f"Installing into {VENV.name}/ from {LOCK}. This happens once.", flush=True)
    if not (python.exists() and any(VENV.glob("installed-*"))):  # absent, or left half made
        venv.create(VENV, symlinks=sys.platform != "win32", with_pip=True)
    if found := shutil.which("uv"):
        uv = [found]
    else:
        quietly([str(python), "-m", "pip", "install", "--quiet", "uv"])
        uv = [str(python), "-m", "uv"]
    project = f".[{','.join(['nvrtc12', *extras])}]"
    quietly([*uv, "pip", "install", "-q", "--python", str(python), "-c", LOCK, "-e", project])
    for stamp in stamps:
        stamp.touch()
    return str(python)


def quietly(command: Sequence[str]) -> None:
    """If it fails, the error holds what it printed."""
    subprocess.check_output(command, stderr=subprocess.STDOUT, cwd=ROOT)
