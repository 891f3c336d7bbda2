"""The figures, tables and report, drawn from runs whose times are made up."""

import dataclasses
from pathlib import Path

import pandas as pd
import pytest
from matplotlib.text import Text

from warpbook.bench.claims import load_claims
from warpbook.bench.opencnn_csv import HEADER
from warpbook.bench.paper import PAPER_CASES
from warpbook.bench.rows import Row, as_table
from warpbook.bench.runs import Run, load_run
from warpbook.ops.winograd import PAPER_LAYOUTS
from warpbook.views import sections, style, summary
from warpbook.views.ladder import ladder
from warpbook.views.paper import heat_map, speedups, throughput
from warpbook.views.report import Report, joined_rows
from warpbook.views.section import Section, has_experiment
from warpbook.views.sections import tuned, verdicts
from warpbook.views.tables import Table

HOSTILE = r"<script>alert(1)</script> $\nosuchcommand$ a|b"
QUICK = [case for case in PAPER_CASES if case.startswith("N32_")]


def timed(case, name, time, data_format="NCHW", math="fp32", error=1e-6):
    return Row("conv3x3", case, name, data_format, math, "", "ok", "", time, time, time, error, 0)


def synthetic_run(gpu="Synthetic card", cases=QUICK, note="refused"):
    rows = []
    for case in cases:
        rows += [timed(case, name, 100.0, "CHWN") for name in PAPER_LAYOUTS]
        rows += [
            timed(case, "auto", 400.0),
            timed(case, "auto", 25.0, "NHWC"),
            timed(case, "cudnn_winograd_nonfused", 200.0),
            timed(case, "cudnn_winograd_nonfused", 50.0, "NHWC"),
            timed(case, "cudnn_tf32", 1.0, math="tf32", error=3e-4),
            Row("conv3x3", case, "cudnn_winograd", "NCHW", status="unsupported", note=note),
        ]
    meta = {"gpu": gpu, "date": "2000-01-02T03:04:05", "versions": {"cudnn": "0.1"}}
    return Run(Path("synthetic"), meta, as_table(rows))


def words(figure):
    return " ".join(" ".join(text.get_text() for text in figure.findobj(Text)).split())


def test_an_unlisted_name_has_a_lasting_colour_and_vendors_are_grey():
    assert style.colour("my_kernel") == "#117733"
    assert style.colour("cublas_lt") in style.GREYS
    assert (
        len({style.colour(name) for name in (*PAPER_LAYOUTS, "auto", "base_local", "direct")}) == 7
    )
    assert style.label("cudnn_fft_tiling") == "cuDNN FFT tiling"


def test_the_ladder_draws_rates_and_gives_no_bar_to_a_row_without_a_time():
    axes = style.new_figure("Ladder").subplots()
    rows = [timed("case", "tiled", 4.0), Row("conv3x3", "case", "naive", status="wrong")]
    ladder(axes, as_table(rows), "GB/s", lambda us: 100 / us)
    assert [bar.get_width() for bar in axes.patches] == [25]
    assert [text.get_text() for text in axes.texts] == ["25.0", "wrong result"]


def test_a_refused_algorithm_is_named_and_has_no_bars():
    run = synthetic_run()
    figure = speedups.over_winograd([run])
    fused, non_fused = figure.axes
    assert not fused.patches
    assert "cuDNN fused Winograd: unsupported (refused)" in words(figure)
    assert {bar.get_y() + bar.get_height() for bar in non_fused.patches} == {2}  # cuDNN in NCHW
    assert "cuDNN fused Winograd: unsupported" in words(throughput.figure([run]))
    assert "Synthetic card · cuDNN 0.1 · 2000-01-02" in words(figure)


def test_both_rates_are_given():
    conv5 = throughput.table(synthetic_run()).set_index("Shape").loc["Conv5 N=32"]
    assert conv5["sts64, paper's TFLOP/s"] == pytest.approx(2 * 32 * 512 * 81 * 512 * 4 / 1e8)
    assert conv5["sts64, true TFLOP/s"] == pytest.approx(2 * 32 * 512 * 49 * 512 * 4 / 1e8)


def test_the_heat_map_has_the_published_means_beside_ours():
    means = heat_map.figure([synthetic_run()]).axes[1]
    assert [text.get_text() for text in means.texts][-3:] == ["2.00", "0.93", "0.97"]


def test_the_tuned_kernel_meets_the_best_accurate_rival_and_its_losses_show():
    run = synthetic_run(cases=[*QUICK, "N8_C3_H224_W224_K64"])
    said = words(tuned.on_paper_figure([run]))
    assert "auto wins 4 of 4, geometric mean 2.00×" in said
    assert "NCHW against NCHW: auto wins 0 of 4, geometric mean 0.50×" in said
    assert "0.50×, behind cuDNN non-fused Winograd" in words(tuned.off_paper_figure([run]))


def test_several_runs_are_told_apart_and_their_rows_interleaved():
    runs = [synthetic_run(), synthetic_run()]
    first, second = style.run_names(runs)
    assert first != second
    rows = Table(joined_rows(verdicts.SECTION, "headline", runs)).rows
    assert [row[:2] for row in rows[1:3]] == [[first, "`auto`"], [second, "`auto`"]]
    assert f"{second}: " in words(speedups.over_base(runs))


def test_an_imported_file_is_drawn_as_far_as_it_goes(tmp_path):
    file = tmp_path / "rtx3090.csv"
    lines = [",".join(HEADER), "32,64,56,64,3,1,1,2,1", "32,16,10,64,3,1,1,3,1"]
    file.write_text("\n".join(lines), encoding="utf-8")
    Report([load_run(file)], tmp_path).write()
    drawn = {figure.stem for figure in (tmp_path / "figures").glob("*.svg")}
    assert {"tflops", "speedup_winograd"} <= drawn
    assert not drawn & {"workspace", "error_against_time", "tuned_speedup"}
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "No workspace sizes are recorded." in page
    assert "The run on rtx3090 lacks the measurements for this section." in page


def test_a_new_section_reaches_the_report_and_text_from_a_run_stays_text(tmp_path, monkeypatch):
    new = Section(
        order=1,
        title="New",
        text="About `it`.",
        needs=has_experiment("conv3x3"),
        figures={"new_figure": speedups.over_winograd},
        tables={"new_table": lambda run: pd.DataFrame({"Card": [run.gpu]})},
    )
    absent = dataclasses.replace(new, needs=has_experiment("other"), figures={"never": None})
    monkeypatch.setattr(sections, "discover", lambda: {"new": new, "absent": absent})
    Report([synthetic_run(HOSTILE, note=HOSTILE)], tmp_path).write()

    assert {file.name for file in tmp_path.glob("figures/*")} == {
        "new_figure.png",
        "new_figure.svg",
    }
    assert "<script" not in (tmp_path / "figures/new_figure.svg").read_text(encoding="utf-8")
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "<script" not in page
    assert "&lt;script&gt;alert(1)" in page
    assert "About <code>it</code>." in page
    assert page.count("src=") == page.count('src="data:') == 1


def test_names_of_figures_and_tables_are_unique_and_the_claims_point_at_figures():
    found = sections.discover().values()
    figures = [name for section in found for name in section.figures]
    tables = [name for section in found for name in section.tables]
    assert len(set(figures)) == len(figures)
    assert len(set(tables)) == len(tables)
    assert {claim.figure for claim in load_claims()} <= set(figures)


def test_a_table_in_markdown():
    table = pd.DataFrame({"Name": ["a|<b>", "c"], "µs": [1234.5, None], "Count": [1000, 2]})
    assert Table(table).markdown().splitlines() == [
        "| Name | µs | Count |",
        "| --- | ---: | ---: |",
        r"| a\|\<b> | 1,234 | 1,000 |",
        "| c | – | 2 |",
    ]


def test_only_the_marked_blocks_of_a_page_are_rewritten():
    page = "Before\n<!-- generated: headline -->\nstale\n<!-- end -->\nAfter\n"
    filled = summary.filled(page, synthetic_run())
    assert filled.startswith("Before\n<!-- generated: headline -->\n|")
    assert filled.endswith("2000-01-02.\n<!-- end -->\nAfter\n")
    assert "| `auto` | 2.00× | 2.00× | 2.00× | 4 of 4 |" in filled
    assert "stale" not in filled
    assert summary.filled(filled, synthetic_run()) == filled


@pytest.mark.parametrize(
    ("page", "message"),
    [
        ("<!-- generated: nonsense -->\n<!-- end -->", "no table 'nonsense'"),
        (
            "<!-- generated: run -->\nProse\n<!-- generated: run -->\n<!-- end -->",
            "has no <!-- end",
        ),
    ],
)
def test_a_mistaken_block_is_refused(page, message):
    with pytest.raises(ValueError, match=message):
        summary.filled(page, synthetic_run())
