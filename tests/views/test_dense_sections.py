"""The matmul, GEMV, 1×1 and roofline sections, drawn from obviously made-up times."""

from pathlib import Path

import pytest
from matplotlib.text import Text

from warpbook.bench.rows import Row, as_table
from warpbook.bench.runs import Run
from warpbook.views.section import NotMeasured
from warpbook.views.sections import conv1x1, gemv, matmul, roofline

CONV = "N1_C1000_H10_W10_K1000"
GEMV = "row_b1_N1000_K1000"
CEILINGS = {"copy_bytes_per_s": 1e12, "sgemm_flops_per_s": 1e13}


def timed(experiment, case, name, us, options="", error=1e-7):
    times = {"median_us": us, "p10_us": 0.9 * us, "p90_us": 1.1 * us, "rel_error": error}
    return Row(experiment, case, name, options=options, status="ok", **times)


ROWS = [
    timed("matmul", "M1000_N1000_K1000", "auto", 100),
    timed("matmul", "M1000_N1000_K1000", "cupy", 300),
    Row("matmul", "M1000_N1000_K1000", "byte_planes", status="unsupported"),
    timed("gemv", GEMV, "auto", 8),
    timed("gemv", GEMV, "cublas_gemv", 4),
    timed("gemv", GEMV, "numpy_cpu", 1),
    timed("conv1x1", CONV, "splitk", 800, "splits=1"),
    timed("conv1x1", CONV, "splitk", 200, "splits=4"),
    timed("conv1x1", CONV, "auto", 100),
    timed("conv1x1", CONV, "cublas", 200),
    timed("conv3x3", CONV, "sts64", 1000),
    timed("conv3x3", CONV, "cudnn_tf32", 100, error=3e-4),
    timed("sparse", "layer4_z90", "auto", 10),
]


def made_up(rows=ROWS, meta=CEILINGS):
    about = {"gpu": "Made-up 1", "date": "2000-01-01", "versions": {}}
    return Run(Path("made-up"), about | meta, as_table(rows))


def words(figure):
    return " ".join(text.get_text().replace("\n", " ") for text in figure.findobj(Text))


@pytest.mark.parametrize(
    ("draw", "expected"),
    [
        (matmul.ladder_figure, ["auto is 3.00× as fast as CuPy", "unsupported", "10,000"]),
        (gemv.ladder_figure, ["0.50× as fast as cuBLAS", "NumPy CPU", "no column-major case"]),
        (conv1x1.ladder_figure, ["auto is 2.00× as fast as cuBLAS", "splitk, splits=4"]),
        (conv1x1.splits_figure, ["4.0× with splits=4", "no further shape"]),
        (roofline.figure, ["1.00 TB/s", "cuBLAS float32: 10.0", "sparse 1×1", "sts64"]),
    ],
)
def test_figures_state_what_the_rows_say(draw, expected):
    shown = words(draw([made_up()]))
    assert [phrase for phrase in expected if phrase not in shown] == []


def test_the_gemv_table_gives_the_share_of_a_copy_and_ignores_the_cpu():
    (row,) = gemv.table(made_up()).to_dict("records")
    assert (row["Speed-up"], row["auto (GB/s)"], row["Of a copy's rate (%)"]) == ("0.50×", 500, 50)


def test_the_int8_product_is_shown_and_marked_but_is_not_the_rival():
    run = made_up([*ROWS, timed("matmul", "M1000_N1000_K1000", "cublas_int8", 10, error=0)])
    shown = words(matmul.ladder_figure([run]))
    assert "3.00× as fast as CuPy" in shown and "cuBLAS int8 (8-bit values only)" in shown
    (row,) = matmul.table(run).to_dict("records")
    assert (row["Speed-up"], row["cuBLAS int8, 8-bit values only (µs)"]) == ("3.00×", 10)


def test_a_run_without_the_int8_product_does_not_mention_it():
    assert "int8" not in words(matmul.ladder_figure([made_up()]))
    assert "int8" not in " ".join(matmul.table(made_up()).columns)


def test_without_a_vendor_there_is_a_ladder_but_no_table():
    run = made_up(ROWS[:1])
    assert "as fast as" not in words(matmul.ladder_figure([run]))
    with pytest.raises(NotMeasured):
        matmul.SECTION.tables["matmul"](run)


def test_the_roofline_has_each_kernels_best_float32_time_on_the_gpu():
    rates = roofline.points(made_up()).set_index(["experiment", "name"])["rate"]
    assert rates["conv1x1"].to_dict() == pytest.approx({"splitk": 1, "cublas": 1, "auto": 2})
    assert set(rates["gemv"].index) == {"auto", "cublas"}
    assert set(rates["conv3x3"].index) == {"sts64"}


def test_the_roofline_needs_ceilings_and_points():
    needs = roofline.SECTION.needs
    assert [needs(run) for run in (made_up(), made_up(meta={}), made_up([]))] == [
        True,
        False,
        False,
    ]


def test_labels_move_only_where_they_would_touch():
    assert roofline.spread([0, 5, 5, 5, 9], gap=1) == [0, 4, 5, 6, 9]
