"""The magic, the checker and an explorer in a real Jupyter kernel, in an otherwise empty folder."""

import nbformat
import pytest

from warpbook.commands.notebook import NotebookFailed, execute
from warpbook.lessons import check, exercises
from warpbook.lessons.refresh import refresh

SET_UP = "from warpbook import lessons\n%load_ext warpbook.lessons"
RAISES = {"tags": ["raises-exception"]}


def test_a_notebook_runs_alone_and_is_saved_with_still_pictures(
    tmp_path, write_notebook, add_kernel
):
    cells = {
        "set-up": SET_UP,
        "unsolved": 'lessons.check("00_add")',
        "solved": f"%%cuda --check 00_add\n{add_kernel()}",
        "compile": f"%%cuda mine\n{add_kernel()}",
        "launch": "import numpy\nx = numpy.ones(3, 'f')\nmine['add'](1, 4, (x, x, x, 3))\nprint(x)",
        "typo": f"%%cuda mine\n{add_kernel('typo;')}",
        "stale": "print('mine' in globals())",
        "no name": f"%%cuda\n{add_kernel()}",
        "explorer": "from warpbook.lessons.pictures.lesson_00 import photographs\n"
        "lessons.explore(lambda title: photographs(title, {'a': [[0]], 'b': [[1]]}), title='Two')",
    }
    path = write_notebook(tmp_path / "alone.ipynb", *cells.values())
    notebook = nbformat.read(path, as_version=4)
    for name in ("typo", "no name"):
        notebook.cells[list(cells).index(name)].metadata.update(RAISES)
    nbformat.write(notebook, path)

    refresh(path)
    notebook = nbformat.read(path, as_version=4)
    outputs = {name: cell.outputs for name, cell in zip(cells, notebook.cells, strict=True)}
    source, verdict, picture = (output.data for output in outputs["unsolved"])
    assert "(exercises/00_add.cu)" in source["text/markdown"]
    assert "Not yet" in verdict["text/markdown"]
    assert "image/png" in picture
    assert "passes" in outputs["solved"][0].data["text/markdown"]
    assert outputs["launch"][0].text == "[2. 2. 2.]\n"
    assert outputs["typo"][0].evalue.startswith("cell.cu(4): error")
    assert "site-packages" not in "".join(outputs["typo"][0].traceback)
    assert outputs["stale"][0].text == "False\n"
    assert "%%cuda NAME" in outputs["no name"][0].evalue
    assert set(outputs["explorer"][0].data) == {"image/png", "text/plain"}
    assert set(notebook.metadata) == {"kernelspec", "language_info"}
    assert all(cell.metadata in ({}, RAISES) for cell in notebook.cells)


def test_a_bad_magic_fails_under_papermill(tmp_path, write_notebook):
    path = write_notebook(tmp_path / "bad.ipynb", SET_UP, "%%cuda --chek 00_add\n// nothing")
    with pytest.raises(NotebookFailed, match=r"cell \[2\]:\n +%%cuda"):
        execute(path, tmp_path / "executed.ipynb", {})


def test_a_failed_refresh_leaves_the_file_alone(tmp_path, write_notebook):
    path = write_notebook(tmp_path / "bad.ipynb", "print('first')", "1 / 0")
    before = path.read_bytes()
    with pytest.raises(NotebookFailed):
        refresh(path)
    assert path.read_bytes() == before


def test_the_starter_is_written_once(tmp_path, monkeypatch, capsys, add_kernel):
    monkeypatch.chdir(tmp_path)
    answer = tmp_path / "exercises" / "00_add.cu"
    check("00_add")
    assert answer.read_bytes() == exercises.find("00_add").starter.read_bytes()
    for content, words in ((add_kernel().encode(), "passes"), (b"PK\3\4\0", "not a text file")):
        answer.write_bytes(content)
        check("00_add")
        assert words in capsys.readouterr().out
        assert answer.read_bytes() == content
