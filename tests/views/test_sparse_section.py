"""The sparse section, drawn from obviously made-up times."""

from pathlib import Path

import pandas as pd
import pytest
from matplotlib.text import Text

from warpbook.bench.rows import Row, as_table
from warpbook.bench.runs import Run
from warpbook.views.section import NotMeasured
from warpbook.views.sections import sparse

TIMES = {
    "layer0_z90": {"auto": 100, "no_overlap": 200, "cublas": 200},
    "layer4_z90": {"auto": 100, "no_overlap": 200, "cublas": 800},
    "layer4_z70": {"auto": 400, "cublas": 800},
    "layer4_z50": {"auto": 1600, "cublas": 800},
}
IN_TURN = {
    "layers_in_turn": {"auto": 100, "no_overlap": 200, "cublas": 300, "cusparse": 400},
    "layers_in_turn_N32": {"auto": 1000, "no_overlap": 1500, "cublas": 500, "cusparse": 7000},
}


def made_up(times):
    rows = [
        Row("sparse", case, name, status="ok", median_us=us, p10_us=us, p90_us=us)
        for case, timed in times.items()
        for name, us in timed.items()
    ]
    rows.append(Row("sparse", "layer0_z90", "cusparse", status="missing"))
    return Run(Path(), {"gpu": "Made-up 1", "date": "2000-01-01", "versions": {}}, as_table(rows))


def drawn(draw, times):
    texts = draw([made_up(times)]).findobj(Text)
    return " ".join(" ".join(text.get_text() for text in texts).split())


@pytest.mark.parametrize(
    ("ratios", "words"),
    [
        ([0.25, 0.5, 2], "breaks even near 80%"),
        ([2, 0.5, 8], "breaks even near 75%"),
        ([1.1, 2, 3], "ahead even at 50%"),
        ([0.5, 2, 0.9], "not broken even at 90%"),
    ],
)
def test_the_break_even_point(ratios, words):
    assert words in sparse.break_even(pd.Series(ratios, index=[50, 70, 90]))


def test_the_figures_state_what_the_times_show():
    text = drawn(sparse.layers_figure, TIMES)
    assert "auto is 4.00× dense cuBLAS." in text
    assert "breaks even near 60% zeros" in text
    assert "library not installed" in drawn(sparse.ladder_figure, TIMES)


def test_the_headline_is_the_layers_in_turn_at_each_batch():
    run = made_up(TIMES | IN_TURN)
    assert sparse.in_turn_table(run).to_numpy().tolist() == [
        ["batch of 1", 100, 200, 300, 400, 3, 4],
        ["batch of 32", 1000, 1500, 500, 7000, 0.5, 7],
    ]
    means = sparse.summary_table(run)["Geometric mean (×)"].tolist()
    assert means == pytest.approx([3, 4, 0.5, 7, 4])
    assert sparse.alone_table(run)["Timed"].tolist() == ["Each layer alone, 90% zeros"]
    assert "7,000" in drawn(sparse.in_turn_figure, IN_TURN)


def test_the_headline_marks_what_a_run_lacks():
    times = {"layers_in_turn": {"auto": 100, "no_overlap": 200, "cublas": 300}}
    assert sparse.in_turn_table(made_up(times)).to_numpy().tolist() == [
        ["batch of 1", 100, 200, 300, "not measured", 3, "not measured"],
        ["batch of 32", *["not measured"] * 6],
    ]
    assert "did not measure it" in drawn(sparse.in_turn_figure, times)


def test_the_tables_leave_out_what_was_not_measured():
    (row,) = sparse.summary_table(made_up(TIMES)).to_numpy().tolist()
    assert row[1:] == ["dense cuBLAS", 2, pytest.approx(4), 2, pytest.approx(2)]
    assert sparse.layers_table(made_up(TIMES))["Over cuBLAS (×)"].dropna().tolist() == [2, 8]


def test_a_run_of_other_cases_says_so():
    other = {"mine_z80": {"auto": 100}}
    assert "did not vary the share of zeros" in drawn(sparse.layers_figure, other)
    with pytest.raises(NotMeasured):
        sparse.summary_table(made_up(other))
