import importlib.util
import re
import shutil
import subprocess
import sys
from types import SimpleNamespace

import pytest

from warpbook.paths import CHECKOUT


@pytest.fixture
def bootstrap(tmp_path, monkeypatch):
    """The script, in a small copy of the checkout, with its installer only recorded."""
    for name in ("scripts", "locks"):
        shutil.copytree(CHECKOUT / name, tmp_path / name)
    shutil.copy(CHECKOUT / "pyproject.toml", tmp_path)
    spec = importlib.util.spec_from_file_location("bootstrap", tmp_path / "scripts/bootstrap.py")
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)

    def create(folder, **options):
        for python in ("bin/python", "Scripts/python.exe"):
            (folder / python).parent.mkdir(parents=True, exist_ok=True)
            (folder / python).touch()

    module.installs, module.card = [], None
    monkeypatch.setattr(module.runpy, "run_path", lambda _: {"find_card": lambda: module.card})
    monkeypatch.setattr(module.venv, "create", create)
    monkeypatch.setattr(module.shutil, "which", lambda name: name)
    monkeypatch.setattr(module.subprocess, "check_output", lambda c, **_: module.installs.append(c))
    return module


def test_an_environment_that_has_everything_is_left_alone(bootstrap):
    assert bootstrap.prepare(["test"]) == sys.executable
    assert not bootstrap.installs and not bootstrap.VENV.exists()


def test_too_old_a_version_counts_as_missing(bootstrap):
    assert bootstrap.satisfied("numpy>=1.10") and not bootstrap.satisfied("numpy>=10")
    assert not bootstrap.satisfied("no-such-package")


@pytest.mark.parametrize(
    ("card", "project"), [(None, ".[nvrtc12,test]"), ("a card", ".[nvrtc12,test,cuda12]")]
)
def test_gpu_libraries_come_only_with_a_gpu(bootstrap, card, project):
    bootstrap.card, bootstrap.satisfied = card, lambda requirement: False
    assert bootstrap.prepare(["test"]).startswith(str(bootstrap.VENV))
    assert [command[-4:] for command in bootstrap.installs] == [
        ["-c", bootstrap.LOCK, "-e", project]
    ]


def test_the_venv_is_reused_until_the_lock_changes(bootstrap):
    bootstrap.install(["test"])
    bootstrap.install([])
    assert len(bootstrap.installs) == 1
    (bootstrap.ROOT / bootstrap.LOCK).write_text("numpy==2.0\n")
    bootstrap.install([])
    assert len(bootstrap.installs) == 2


def test_a_failed_install_gives_the_installers_own_reason(bootstrap, monkeypatch):
    def fail(command, **options):
        raise subprocess.CalledProcessError(1, command, b"some-package has no wheel for win_amd64")

    monkeypatch.setattr(subprocess, "check_output", fail)
    bootstrap.satisfied = lambda requirement: False
    with pytest.raises(SystemExit, match=r"has no wheel for win_amd64$"):
        bootstrap.prepare([])
    assert not list(bootstrap.VENV.glob("installed-*"))


@pytest.mark.parametrize("system", ["linux", "win32", "darwin"])
def test_each_system_needs_one_compiler(bootstrap, system):
    bootstrap.sys = SimpleNamespace(platform=system)
    bootstrap.satisfied = lambda requirement: False
    wanted = " ".join(bootstrap.missing([]))
    assert ("ziglang" in wanted) == ("cuda-bindings" not in wanted) == (system == "darwin")


def test_the_first_failure_is_the_exit_status(bootstrap, tmp_path):
    later = tmp_path / "later"
    commands = ["-c", "raise SystemExit(3)"], ["-c", f"open({str(later)!r}, 'w')"]
    assert bootstrap.run(*commands) == 3 and not later.exists()


@pytest.mark.parametrize("extra", ["cuda12", "cuda13"])
def test_the_locks_pin_every_requirement(bootstrap, extra):
    bootstrap.satisfied = lambda requirement: False
    wanted = {re.match(r"[\w-]+", each)[0] for each in bootstrap.missing(["test", extra])}
    lock = (CHECKOUT / "locks" / f"{extra}.txt").read_text(encoding="utf-8")
    assert wanted <= set(re.findall(r"^([\w-]+)==", lock, re.MULTILINE))
