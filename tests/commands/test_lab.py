import sys

import nbformat
import pytest

from warpbook.cli import main
from warpbook.commands import lab
from warpbook.lessons import exercises
from warpbook.paths import NOTEBOOKS, WORKBOOK

labapp = pytest.importorskip("jupyterlab.labapp")


@pytest.fixture
def started(monkeypatch, tmp_path):
    """The arguments of each JupyterLab that would have started."""
    calls = []
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "argv", [])
    monkeypatch.setattr(labapp, "main", lambda: calls.append(sys.argv[1:]))
    return calls


def test_a_checkout_is_opened_in_place_with_jupyters_own_options(started, tmp_path):
    assert main(["lab", "--no-browser", "--port", "9999", "--LabApp.news_url="]) == 0
    (arguments,) = started
    assert arguments[0] == f"--ServerApp.root_dir={WORKBOOK}"
    assert arguments[2:] == ["--port=9999", "--no-browser", "--LabApp.news_url="]
    assert not any(tmp_path.iterdir())


def test_an_install_is_copied_and_edits_are_kept(started, tmp_path, monkeypatch):
    monkeypatch.setattr(lab, "CHECKOUT", None)
    main(["lab"])
    copy = tmp_path / "workbook"
    edited, deleted = copy / lab.FIRST_LESSON, copy / "notebooks" / "solutions" / "00_add.cu"
    edited.write_bytes(b"my edit")
    deleted.unlink()
    main(["lab"])
    assert started[-1][0] == f"--ServerApp.root_dir={copy}"
    assert edited.read_bytes() == b"my edit"
    assert deleted.read_bytes() == exercises.find("00_add").solution.read_bytes()
    assert (copy / "kernels" / "brighten" / "2_along_rows.cu").is_file()


def test_a_students_copy_has_no_hints_or_solutions(started, tmp_path):
    assert main(["lab", "für alle", "--no-solutions", "--copy-only"]) == 0
    notebooks = tmp_path / "für alle" / "notebooks"
    assert not started
    assert not (notebooks / "solutions").exists()
    assert (notebooks / "exercises" / "00_add.cu").is_file()
    for original in NOTEBOOKS.glob("*.ipynb"):
        nbformat.validate(nbformat.read(notebooks / original.name, as_version=4))
        text = (notebooks / original.name).read_text(encoding="utf-8")
        assert text.count("lessons.check") == original.read_text("utf-8").count("lessons.check")
        assert "<summary>Solution" not in text
        assert "<summary>Hint" not in text
    assert "<summary>Solution" in (WORKBOOK / lab.FIRST_LESSON).read_text(encoding="utf-8")


def test_a_folder_with_solutions_is_no_students_copy(started, capsys):
    main(["lab", "full", "--copy-only"])
    assert main(["lab", "full", "--no-solutions"]) == 1
    assert "already has the solutions" in capsys.readouterr().err


def test_other_commands_still_refuse_unknown_options(capsys):
    with pytest.raises(SystemExit):
        main(["check", "answers", "--no-browser"])
    assert "unrecognized arguments: --no-browser" in capsys.readouterr().err
