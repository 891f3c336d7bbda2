import math
from pathlib import Path

import pytest

from warpbook.bench import claims
from warpbook.bench.paper import PAPER_CASES
from warpbook.bench.rows import Row, as_table
from warpbook.bench.runs import Run

BY_BASELINE = {claim.baseline: claim for claim in claims.load_claims()}
FUSED, FFT = BY_BASELINE["cudnn_winograd"], BY_BASELINE["cudnn_fft"]


def row(case, name, result, data_format="NCHW", experiment="conv3x3"):
    """`result` is a made-up time, or the status of a row that has none."""
    outcome = (
        {"status": result} if isinstance(result, str) else {"status": "ok", "median_us": result}
    )
    return Row(experiment, case, name, data_format, **outcome)


def run_with(claim, ratios, gpu="Synthetic card", extra=()):
    rows = list(extra)
    for case, ratio in zip(PAPER_CASES, ratios, strict=False):
        rows += [row(case, "sts64", 1.0, "CHWN"), row(case, claim.baseline, ratio)]
    return Run(Path("synthetic"), {"gpu": gpu}, as_table(rows))


@pytest.mark.parametrize(
    ("gpu", "ratio", "verdict"),
    [
        ("NVIDIA GeForce RTX 3090", 1.85, claims.HOLDS),
        ("NVIDIA GeForce RTX 3090", 1.62, claims.FAILS),
        ("NVIDIA GeForce RTX 2080 Ti", 1.62, claims.HOLDS),  # each card has its own value
        ("rtx2080ti", 1.0, claims.FAILS),
        ("NVIDIA GeForce RTX 3090 Ti", 1.0, claims.DIFFERS),
        ("NVIDIA GeForce RTX 2080", 1.0, claims.DIFFERS),
        ("NVIDIA H100", 1.62, claims.HOLDS),
        ("NVIDIA H100", 1.5, claims.DIFFERS),
        ("NVIDIA H100", 2.1, claims.DIFFERS),
    ],
)
def test_verdict_follows_the_value_and_the_card(gpu, ratio, verdict):
    finding = claims.judge(FUSED, run_with(FUSED, [0.5] * 15 + [ratio], gpu))
    assert (finding.value, finding.verdict) == (ratio, verdict)


def test_the_mean_is_arithmetic_and_takes_cudnn_in_nchw():
    faster = [row(case, "cudnn_fft", 0.1, "NHWC") for case in PAPER_CASES]
    assert claims.judge(FFT, run_with(FFT, [1.0, 3.0] * 8, extra=faster)).value == 2


def test_no_other_algorithm_stands_in_for_a_refused_one():
    others = [row(case, "cudnn_winograd_nonfused", 1.8) for case in PAPER_CASES]
    finding = claims.judge(FUSED, run_with(FUSED, ["unsupported"] * 16, extra=others))
    assert math.isnan(finding.value)
    assert finding.verdict == claims.UNTESTABLE
    assert "unsupported" in finding.why


@pytest.mark.parametrize("ratios", [[1.8] * 4, [1.8] * 4 + ["out_of_memory"] * 12])
def test_a_run_that_lacks_shapes_shows_its_value_but_tests_nothing(ratios):
    finding = claims.judge(FFT, run_with(FFT, ratios))
    assert finding[:3] == (1.8, claims.UNTESTABLE, "the run has only 4 of the 16 cases")


def test_shapes_that_the_baseline_refuses_are_counted_out_loud():
    finding = claims.judge(FFT, run_with(FFT, [1.8] * 12 + ["unsupported"] * 4))
    assert finding.verdict == claims.HOLDS
    assert "12 of the 16" in finding.why


@pytest.mark.parametrize(("layers", "verdict"), [(13, claims.HOLDS), (9, claims.UNTESTABLE)])
def test_sparse_claim_is_a_geometric_mean_at_its_own_sparsity_and_without_overlap(layers, verdict):
    claim = next(claim for claim in claims.load_claims() if claim.cases.endswith("z90"))
    ratios = {f"layer{number}_z90": 3.4 for number in range(layers)}
    ratios |= {"layer0_z90": 1.7, "layer1_z90": 6.8, "layer0_z95": 99.0}
    rows = [
        row(case, name, time, experiment="sparse")
        for case, dense in ratios.items()
        for name, time in (("auto", 0.5), ("no_overlap", 1.0), ("cublas", dense))
    ]
    finding = claims.judge(claim, run_with(claim, [], extra=rows))
    assert (finding.value, finding.verdict) == (pytest.approx(3.4), verdict)


def test_every_claim_has_a_citation():
    assert {claim.source for claim in claims.load_claims()} == set(claims.sources())
