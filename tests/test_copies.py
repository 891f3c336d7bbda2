"""What a reader's copy runs, before and after an upgrade."""

import re
from pathlib import Path

import pytest
from nbformat import read

import warpbook as wb
from warpbook import copies, lessons
from warpbook.commands.handout import update
from warpbook.commands.notebook import execute
from warpbook.paths import KERNELS, WORKBOOK

NAIVE, STARTER = "kernels/matmul/1_naive.cu", "notebooks/exercises/00_add.cu"
LESSON = "notebooks/00_start.ipynb"
OLD = b"an older version\n"


@pytest.fixture
def copy(tmp_path, monkeypatch):
    update(tmp_path)
    monkeypatch.chdir(tmp_path / "notebooks")
    return tmp_path


@pytest.fixture(params=["with a manifest", "of the first release"])
def old_copy(request, copy, monkeypatch):
    names = (NAIVE, STARTER, LESSON)
    for name in names:
        (copy / name).write_bytes(OLD)
    if request.param == "with a manifest":
        copies.Copy(copy, True, dict.fromkeys(names, copies.fingerprint(OLD))).save()
    else:
        (copy / copies.MANIFEST).unlink()
        released = {name: [copies.fingerprint(OLD)] for name in names}
        monkeypatch.setattr(copies, "first_release", lambda: released)
    return copy


def test_an_edited_header_and_a_new_one_are_shown_and_compiled(copy, capsys):
    (copy / "kernels/banks/access.cuh").write_bytes(b'#include "mine.cuh"\n')
    (copy / "kernels/banks/mine.cuh").write_bytes(b"#error it is mine\n")
    assert repr(lessons.show("banks/access.cuh")) == '#include "mine.cuh"'
    assert capsys.readouterr().out == "Using your edited kernels/banks/access.cuh.\n"
    with pytest.raises(wb.CompileError, match="it is mine"):
        wb.load(KERNELS / "banks" / "probe.cu")


def test_an_edit_takes_effect_in_the_next_cell(copy, write_notebook):
    run = "try: print(wb.matmul([[2]], [[3]], kernel='naive'))\nexcept wb.CompileError: print('no')"
    file = f"pathlib.Path('../{NAIVE}')"
    cells = ["import pathlib, warpbook as wb, warpbook.lessons", run]
    cells += [f"{file}.write_bytes(b'#error');", run, f"{file}.unlink()", run]
    execute(write_notebook(Path("a.ipynb"), *cells), Path("b.ipynb"), cwd=Path.cwd())
    printed = ["".join(each.text for each in cell.outputs) for cell in read("b.ipynb", 4).cells]
    assert printed[1::2] == ["[[6]]\n", f"Using your edited {NAIVE}.\nno\n", "[[6]]\n"]


def test_an_old_file_that_was_never_edited_is_not_used(old_copy, capsys):
    assert copies.in_use(WORKBOOK / NAIVE) == WORKBOOK / NAIVE
    assert not capsys.readouterr().out
    lessons.check("00_add")
    assert (old_copy / STARTER).read_bytes() == (WORKBOOK / STARTER).read_bytes()
    (report,) = update(old_copy)
    assert "Brought up to date: 2." in report
    for name in (NAIVE, LESSON):
        assert (old_copy / name).read_bytes() == (WORKBOOK / name).read_bytes()


def test_an_old_file_that_was_edited_is_kept_and_named(old_copy, capsys):
    for name in (NAIVE, STARTER, LESSON):
        (old_copy / name).write_bytes(b"mine")
    assert copies.in_use(WORKBOOK / NAIVE) == old_copy / NAIVE
    assert "began as an older version" in capsys.readouterr().out
    _, *notes = update(old_copy)
    assert [note.split()[3].rstrip(",") for note in notes] == [NAIVE, LESSON, STARTER]

    kernel, lesson = old_copy / "kernels/matmul/1_naive.new.cu", Path("00_start.new.ipynb")
    assert kernel.read_bytes() == (WORKBOOK / NAIVE).read_bytes()
    kernel.unlink()
    lesson.write_bytes(b"mine")
    _, note = update(old_copy)
    assert LESSON in note
    assert not kernel.exists()
    for name in (NAIVE, STARTER, LESSON, lesson.resolve()):
        assert (old_copy / name).read_bytes() == b"mine"


def test_other_line_ends_are_no_edit(copy):
    (copy / NAIVE).write_bytes((WORKBOOK / NAIVE).read_bytes().replace(b"\n", b"\r\n"))
    assert copies.in_use(WORKBOOK / NAIVE) == WORKBOOK / NAIVE


def test_a_copy_holds_what_its_notebooks_link_to(copy):
    links = set()
    for notebook in Path().glob("*.ipynb"):
        prose = (cell.source for cell in read(notebook, 4).cells if cell.cell_type == "markdown")
        links |= set(re.findall(r"\]\((\.\./[^)#\s]+)", "\n".join(prose)))
    assert links
    assert not [link for link in links if not Path(link).exists()]
