"""The notebooks as they are committed. nbval is what runs them."""

import builtins
import json
import re

import nbformat
import pytest
from IPython.core.inputtransformer2 import TransformerManager

from warpbook.lessons.explorer import WIDGET_MIME_TYPE
from warpbook.lessons.timing import NO_SUCH_ROW
from warpbook.paths import NOTEBOOKS

MACHINE_PATH = re.compile(r"(?<![\w.])/(?:home|root|tmp|work|Users|var|usr|opt)/|\b[A-Z]:\\\\")


@pytest.fixture(params=sorted(NOTEBOOKS.glob("*.ipynb")), ids=lambda path: path.stem)
def path(request):
    return request.param


@pytest.fixture
def code_cells(path):
    notebook = nbformat.read(path, as_version=4)
    nbformat.validate(notebook)
    return [cell for cell in notebook.cells if cell.cell_type == "code"]


@pytest.fixture
def outputs(code_cells):
    return [output for cell in code_cells for output in cell.outputs]


def test_it_is_small_enough_for_a_code_host(path):
    assert path.stat().st_size < 1_000_000


def test_it_was_run_from_top_to_bottom_and_holds_pictures(code_cells, outputs):
    assert [cell.execution_count for cell in code_cells] == list(range(1, len(code_cells) + 1))
    assert any("image/png" in output.get("data", ()) for output in outputs)


def test_no_output_is_an_error_a_dead_widget_or_a_path(outputs):
    for output in outputs:
        assert output.output_type != "error"
        assert output.get("name") != "stderr", output.text
        data = output.get("data", {})
        assert WIDGET_MIME_TYPE not in data
        text = json.dumps([output.get("text"), *(data[kind] for kind in data if "text" in kind)])
        assert not MACHINE_PATH.search(text), text
        assert NO_SUCH_ROW not in output.get("text", "")


def test_a_cell_that_students_do_not_get_holds_nothing_else(code_cells):
    for cell in code_cells:
        if "reveal" in cell.source:
            assert re.fullmatch(r'lessons\.reveal\("\w+"\)', cell.source)


def test_without_the_package_the_first_cell_says_what_to_run(code_cells):
    def without_warpbook(name, *rest):
        if name.startswith("warpbook"):
            raise ModuleNotFoundError(name)
        return __import__(name, *rest)

    first = next(cell for cell in code_cells if "parameters" not in cell.metadata.get("tags", []))
    names = {"__builtins__": {**vars(builtins), "__import__": without_warpbook}}
    with pytest.raises(ImportError, match="%pip install"):
        exec(TransformerManager().transform_cell(first.source), names)
