import ast
import re

import nbformat
import pytest
from IPython.core.inputtransformer2 import TransformerManager

import warpbook
from warpbook import lessons
from warpbook.paths import CHECKOUT, NOTEBOOKS

PAGES = [CHECKOUT / "README.md", *sorted((CHECKOUT / "docs").glob("*.md"))]
PUBLIC = {
    *("warpbook", "warpbook.lessons", "warpbook.torch"),
    *(f"warpbook.{name}" for name in warpbook.__all__),
    *(f"warpbook.lessons.{name}" for name in lessons.__all__),
}
ALSO_PUBLIC = re.compile(r"warpbook\.(lessons\.pictures\.(lesson_\d+|primer)|torch)(\.[^_]\w*)?")
each_text = pytest.mark.parametrize(
    "page", PAGES + sorted(NOTEBOOKS.glob("*.ipynb")), ids=lambda page: page.name
)


def examples(page):
    return re.findall(r"^```python\n(.*?)^```", page.read_text(encoding="utf-8"), re.M | re.S)


def cells(notebook):
    code = [cell for cell in nbformat.read(notebook, 4).cells if cell.cell_type == "code"]
    return [TransformerManager().transform_cell(cell.source) for cell in code]


def internal_names(code):
    """What it imports, or reaches through `wb` or `lessons`, that is ours and not public."""
    aliases = {"wb": "warpbook", "warpbook": "warpbook", "lessons": "warpbook.lessons"}
    names = set()
    for node in ast.walk(ast.parse(code)):
        match node:
            case ast.Import():
                names |= {each.name for each in node.names}
            case ast.ImportFrom():
                names |= {f"{node.module}.{each.name}" for each in node.names}
            case ast.Attribute(value=ast.Name(id=alias)) if alias in aliases:
                names.add(f"{aliases[alias]}.{node.attr}")
    ours = {name for name in names if name.startswith("warpbook")}
    return {name for name in ours - PUBLIC if not ALSO_PUBLIC.fullmatch(name)}


def prose(page):
    if page.suffix != ".ipynb":
        return page.read_text(encoding="utf-8")
    cells = nbformat.read(page, 4).cells
    return "\n".join(cell.source for cell in cells if cell.cell_type == "markdown")


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.M)
    if page.suffix == ".ipynb":
        return {heading.replace(" ", "-") for heading in headings}
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", [page for page in PAGES if examples(page)], ids=lambda p: p.name)
def test_the_examples_run(page, tmp_path, monkeypatch, capsys):
    if page.name == "pytorch.md":
        pytest.importorskip("torch")
    monkeypatch.chdir(tmp_path)
    names = {}  # a page's examples build on one another
    for example in examples(page):
        exec(compile(example, page.name, "exec"), names)
    printed = " ".join(capsys.readouterr().out.split())
    for shown in re.findall(r"^```\n\n```text\n(.*?)^```", page.read_text("utf-8"), re.M | re.S):
        assert " ".join(shown.split()) in printed


@each_text
def test_the_links_lead_somewhere(page):
    for link in re.findall(r"\]\((?!https?:)([^)\s]+)\)", prose(page)):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        assert target.exists(), link
        assert not anchor or anchor in anchors(target), link


@each_text
def test_examples_and_notebooks_use_only_public_names(page):
    for code in examples(page) if page in PAGES else cells(page):
        assert not internal_names(code)


@pytest.mark.parametrize(
    "code",
    [
        "import warpbook.paths",
        "from warpbook import bench",
        "from warpbook.lessons.source import fenced",
        "wb.ops.conv3x3",
        "lessons.timing",
    ],
)
def test_an_internal_name_is_noticed(code):
    assert internal_names(code)


def test_the_interface_page_has_every_public_name():
    page = (CHECKOUT / "docs" / "interface.md").read_text(encoding="utf-8")
    names = {*warpbook.__all__, *lessons.__all__} - {"load_ipython_extension"}  # IPython's hook
    assert not {name for name in names if not re.search(rf"`(with )?(wb\.)?{name}\b", page)}
