"""What a run shows, in sentences. Each is plain text with `code` in backticks, or is empty."""

from collections.abc import Iterable
from typing import NamedTuple

import pandas as pd

from warpbook.bench import claims
from warpbook.bench.paper import PAPER_CASES
from warpbook.bench.ratios import (
    auto_versus_vendor,
    fastest,
    geometric_mean,
    select,
    speedup,
    versus,
)
from warpbook.bench.rows import PROXY_ROW, is_vendor, option
from warpbook.bench.runs import Run


class Algorithm(NamedTuple):
    what: str
    fp16_parts: bool


# What `auto` can choose, by the name that a run's rows give as `algorithm=`.
ALGORITHMS = {
    "direct_wgmma": Algorithm("no Winograd, and for Hopper cards only", fp16_parts=True),
    "f4x4": Algorithm("Winograd F(4×4) in three passes", fp16_parts=True),
    "fused_mma": Algorithm("fused Winograd", fp16_parts=True),
    "fused_wgmma": Algorithm("fused Winograd, for Hopper cards only", fp16_parts=True),
    "few_channels": Algorithm("no Winograd, for up to four channels", fp16_parts=False),
    "fused": Algorithm("the paper's design", fp16_parts=False),
    "direct": Algorithm("one thread for each output", fp16_parts=False),
}
FP16_PARTS = "each float32 value is split into two fp16 parts, which tensor cores multiply"


def listed(words: Iterable[str]) -> str:
    *others, last = words
    return f"{', '.join(others)} and {last}" if others else last


def published(claim: claims.Claim) -> str:
    return listed(
        f"{value:g}×" if card == claims.ANY else f"{value:.2f}× ({card})"
        for card, value in claim.published.items()
    )


def claim_against(baseline: str) -> claims.Claim:
    return next(claim for claim in claims.load_claims() if claim.baseline == baseline)


def answer(run: Run) -> list[str]:
    """Does the paper's kernel beat cuDNN in this run? The headline first, and then the rest."""
    sentences = (_headline(run), _means(run), _against_the_best(run))
    return [sentence for sentence in sentences if sentence]


def in_short(run: Run) -> list[str]:
    return [*answer(run), *filter(None, [winner(run)])]


def _headline(run: Run) -> str:
    claim = claim_against("cudnn_winograd")
    found = claims.judge(claim, run)
    subject = f"The paper's headline, up to {published(claim)} over cuDNN's fused Winograd,"
    if found.verdict == claims.UNTESTABLE:
        so_far = "" if pd.isna(found.value) else f" On those, `sts64` reaches {found.value:.2f}×."
        return f"{subject} cannot be tested by the run on the {run.gpu}: {found.why}.{so_far}"
    return f"{subject} {found.verdict}: on the {run.gpu}, `sts64` reaches {found.value:.2f}×."


def _means(run: Run) -> str:
    judged = {
        claim.baseline: claims.judge(claim, run)
        for claim in claims.load_claims()
        if claim.source == "openCNN" and claim.statistic == "mean"
    }
    tested = [found for found in judged.values() if found.verdict != claims.UNTESTABLE]
    if not tested:
        return ""
    counts = pd.Series([found.side for found in tested]).value_counts()
    outcomes = {"within": "within the tolerance", "above": "above it", "below": "below it"}
    tally = listed(f"{counts.get(side, 0) or 'none'} {words}" for side, words in outcomes.items())
    sentence = f"Of its mean speed-ups over cuDNN's other algorithms, this run finds {tally}."
    non_fused = judged["cudnn_winograd_nonfused"]
    if non_fused.verdict == claims.UNTESTABLE:
        return sentence
    return (
        f"{sentence} To the non-fused Winograd the paper itself lost, at "
        f"{published(claim_against('cudnn_winograd_nonfused'))}, and this run gives "
        f"{non_fused.value:.2f}×."
    )


def _against_the_best(run: Run) -> str:
    if (ratios := speedup(run.timings, "sts64", cases=PAPER_CASES)).empty:
        return ""
    return f"The paper's design, `sts64`, {_score(ratios)}."


def _score(ratios: pd.Series) -> str:
    return (
        f"runs at {geometric_mean(ratios):.2f}× the speed of the fastest float32 path of cuDNN or "
        f"PyTorch in the geometric mean, and wins {(ratios > 1).sum()} of {len(ratios)} shapes"
    )


def winner(run: Run) -> str:
    """What `auto` gains on the paper's shapes, by which algorithms, and how it fares with TF32."""
    rows = select(run.timings, experiment="conv3x3", case=PAPER_CASES)
    if (both := auto_versus_vendor(rows, "conv3x3")).empty:
        return ""
    sentences = [
        f"On the {run.gpu}, our tuned `auto` {_score(both['middle'])}.",
        algorithms(both),
        f"Its largest error against float64 is {both['rel_error'].max():.1e}.",
    ]
    proxy = auto_versus_vendor(rows, "conv3x3", PROXY_ROW)
    if not proxy.empty and algorithm_names(both).str.endswith("wgmma").any():
        sentences.append(
            f"Without Hopper's own kernels it runs at {geometric_mean(proxy['middle']):.2f}×, "
            "which is a proxy for other cards, and no measurement of one."
        )
    tf32 = select(rows, math="tf32", implementation=filter(is_vendor, set(rows["implementation"])))
    if not (rival := versus(both[rows.columns.drop("case")], fastest(tf32))).empty:
        mean = geometric_mean(rival["middle"])
        sentences.append(
            f"With TF32 allowed, the vendor's error reaches {rival['rel_error_theirs'].max():.1e}, "
            f"and `auto` {'is ahead' if mean > 1 else 'loses'}, at {mean:.2f}× its speed."
        )
    return " ".join(sentences)


def algorithm_names(rows: pd.DataFrame) -> pd.Series:
    """The algorithm that `auto` chose in each row, or "" where the run does not say."""
    return rows["options"].map(lambda options: option(options, "algorithm"))


def algorithms(rows: pd.DataFrame) -> str:
    """Which algorithms `auto` ran in these rows, the commonest first, and what they multiply."""
    counts = algorithm_names(rows).value_counts().drop("", errors="ignore")
    if counts.empty:
        return f"The run does not say what `auto` ran. In its tuned kernels, {FP16_PARTS}."
    uses, split = [], []
    for name, count in counts.items():
        known = ALGORITHMS.get(str(name))
        uses.append(f"`{name}` ({known.what}) on {count}" if known else f"`{name}` on {count}")
        if known and known.fp16_parts:
            split.append(f"`{name}`")
    products = f" In {listed(split)}, {FP16_PARTS}." if split else ""
    return f"`auto` runs {listed(uses)} of the shapes.{products}"
