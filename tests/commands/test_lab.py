import sys

import nbformat
import pytest

from warpbook import copies, lessons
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


def test_a_checkout_is_opened_in_a_copy_with_jupyters_own_options(started, tmp_path, monkeypatch):
    monkeypatch.setattr(lab, "CHECKOUT", tmp_path / "clone")
    assert main(["lab", "--no-browser", "--port", "9999", "--LabApp.news_url="]) == 0
    (arguments,) = started
    assert arguments[0] == f"--ServerApp.root_dir={tmp_path / 'clone' / 'workbook'}"
    assert arguments[-3:] == ["--port=9999", "--no-browser", "--LabApp.news_url="]


def test_a_checkout_that_is_named_is_opened_in_place(started):
    assert main(["lab", str(WORKBOOK)]) == 0
    assert started[0][0] == f"--ServerApp.root_dir={WORKBOOK}"
    assert not (WORKBOOK / copies.MANIFEST).exists()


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


def test_a_students_copy_has_hints_and_no_solutions(started, tmp_path, monkeypatch):
    assert main(["lab", "für alle", "--no-solutions", "--copy-only"]) == 0
    assert main(["lab", "für alle", "--copy-only"]) == 0  # as a student may well open it
    notebooks = tmp_path / "für alle" / "notebooks"
    assert not started
    assert not (notebooks / "solutions").exists()
    assert (notebooks / "exercises" / "00_add.cu").is_file()
    for original in NOTEBOOKS.glob("*.ipynb"):
        nbformat.validate(nbformat.read(notebooks / original.name, as_version=4))
        text = (notebooks / original.name).read_text(encoding="utf-8")
        assert text.count("lessons.check") == original.read_text("utf-8").count("lessons.check")
        assert "<summary>Solution" not in text
        assert text.count("<summary>Hint") == original.read_text("utf-8").count("<summary>Hint")
    assert "<summary>Solution" in (WORKBOOK / lab.FIRST_LESSON).read_text(encoding="utf-8")
    monkeypatch.chdir(notebooks)
    assert "Hint 1" in lessons.reveal("00_add").markdown
    assert "__global__" not in lessons.reveal("00_add").markdown


def test_a_folder_with_solutions_is_no_students_copy(started, capsys):
    main(["lab", "full", "--copy-only"])
    assert main(["lab", "full", "--no-solutions"]) == 1
    assert "already has the solutions" in capsys.readouterr().err


def test_other_commands_still_refuse_unknown_options(capsys):
    with pytest.raises(SystemExit):
        main(["check", "answers", "--no-browser"])
    assert "unrecognized arguments: --no-browser" in capsys.readouterr().err
