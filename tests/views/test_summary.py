from warpbook.bench.runs import Run, default_run
from warpbook.commands.reproduce import NOTEBOOK
from warpbook.paths import CHECKOUT
from warpbook.views import summary


def test_the_committed_docs_match_the_committed_run():
    stale = [page.name for page, _ in summary.outdated(CHECKOUT, default_run())]
    assert not stale, "run `python -m warpbook.views.summary`"


def test_no_generated_block_stands_twice():
    pages = [CHECKOUT / "README.md", *CHECKOUT.glob("docs/*.md")]
    names = [name for page in pages for name in summary.BLOCK.findall(page.read_text("utf-8"))]
    assert "claims" in names
    assert sorted(names) == sorted(set(names))


def test_the_committed_notebook_is_small_and_was_drawn_from_the_committed_run():
    notebook = NOTEBOOK.read_bytes()
    assert len(notebook) < 1_000_000
    run = default_run()
    assert f"They are from {run.gpu}, {run.date}.".encode() in notebook


def test_each_card_gets_a_column_of_its_own_verdicts():
    run = default_run()
    slower = run.timings.copy()
    slower.loc[slower["implementation"] == "sts64", "median_us"] *= 100
    other = Run(run.path.with_name("other"), {**run.meta, "gpu": "Another card"}, slower)
    header, _, *rows = summary.across_cards([run, other]).splitlines()
    assert header.split(" | ")[1:] == [run.gpu, "Another card |"]
    _, first, second = next(row for row in rows if "non-fused" in row).split(" | ")
    assert "holds" in first and second.startswith("0.01×, differs")
