"""Hold a run against the published claims in data/claims.toml."""

import re
import statistics
import tomllib
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from fnmatch import fnmatchcase
from math import nan
from typing import Any, NamedTuple

import pandas as pd

from warpbook.bench.paper import PAPER_CASES
from warpbook.bench.ratios import fastest, geometric_mean, select, versus
from warpbook.bench.runs import Run
from warpbook.paths import DATA

HOLDS = "holds"
DIFFERS = "differs on this card"
FAILS = "fails on the paper's card"
UNTESTABLE = "cannot be tested"
ANY = "any"  # in place of a card that is not recorded

STATISTICS: dict[str, Callable[[Iterable[float]], float]] = {
    "max": max,
    "mean": statistics.fmean,
    "geometric mean": geometric_mean,
}


@dataclass(frozen=True)
class Claim:
    """One entry of the claims file, whose opening comment explains the fields."""

    source: str
    statement: str
    figure: str
    experiment: str
    cases: str
    count: int
    implementation: str
    baseline: str
    statistic: str
    published: dict[str, float]
    tolerance: float
    baseline_format: str | None = None


class Finding(NamedTuple):
    value: float  # NaN if no case has both times
    verdict: str
    why: str
    side: str = ""  # of the tolerance, if it was tested: "within", "above" or "below"


def load_claims() -> list[Claim]:
    return [Claim(**entry) for entry in _claims_file()["claims"]]


def sources() -> dict[str, str]:
    """The citation of each paper, by its short name."""
    return _claims_file()["sources"]


def _claims_file() -> dict[str, Any]:
    return tomllib.loads((DATA / "claims.toml").read_text(encoding="utf-8"))


def is_card(gpu: str, card: str) -> bool:
    """Whether a name such as "NVIDIA GeForce RTX 3090" or "rtx3090" is that card, and no Ti."""

    def words(name: str) -> str:
        return " ".join(re.findall(r"[a-z]+|\d+", name.lower()))

    model = words(card).removeprefix("rtx ")
    return bool(re.search(rf"\b{model}\b(?! (ti|super)\b)", words(gpu)))


def judge(claim: Claim, run: Run) -> Finding:
    """The claim's statistic in this run, and what it says of the published value."""
    rows = select(run.timings, experiment=claim.experiment, math="fp32")
    if claim.cases == "paper":
        rows = select(rows, case=PAPER_CASES)
    else:
        rows = _matching(rows, "case", claim.cases)
    ours = select(rows, implementation=claim.implementation)
    theirs = _matching(rows, "implementation", claim.baseline)
    if claim.baseline_format:
        theirs = select(theirs, data_format=claim.baseline_format)

    ratios = versus(fastest(ours), fastest(theirs))["middle"]
    if ratios.empty:
        why = _why_no_time("our kernel", ours) or _why_no_time("the baseline", theirs)
        return Finding(nan, UNTESTABLE, why or "no case has both times")
    value = STATISTICS[claim.statistic](ratios)

    # A case that the baseline refuses was tried, and cannot be had. Any other gap is the run's.
    refused = set(select(theirs, status="unsupported")["case"]) - set(ratios.index)
    coverage = f"{len(ratios)} of the {claim.count} cases"
    if len(ratios) + len(refused) < claim.count:
        return Finding(value, UNTESTABLE, f"the run has only {coverage}")
    low, high = band(claim, run.gpu)
    if low <= value <= high:
        verdict, side = HOLDS, "within"
    else:
        verdict = FAILS if _on_this_card(claim, run.gpu) else DIFFERS
        side = "below" if value < low else "above"
    why = f"{side} {low:.2f} to {high:.2f}"
    return Finding(
        value, verdict, f"{why}; the baseline takes {coverage}" if refused else why, side
    )


def band(claim: Claim, gpu: str) -> tuple[float, float]:
    """The values between which the claim holds on this card."""
    published = _on_this_card(claim, gpu) or list(claim.published.values())
    return min(published) * (1 - claim.tolerance), max(published) * (1 + claim.tolerance)


def _on_this_card(claim: Claim, gpu: str) -> list[float]:
    return [value for card, value in claim.published.items() if card != ANY and is_card(gpu, card)]


def _matching(rows: pd.DataFrame, column: str, pattern: str) -> pd.DataFrame:
    return select(rows, **{column: {name for name in rows[column] if fnmatchcase(name, pattern)}})


def _why_no_time(who: str, rows: pd.DataFrame) -> str:
    if rows.empty:
        return f"the run has no row for {who}"
    if (rows["status"] == "ok").any():
        return ""
    if (rows["status"] == "unsupported").all():
        return f"{who} is unsupported on this card"
    return f"{who} is recorded as {' or '.join(sorted(set(rows['status'])))}"
