"""The results in brief: each published claim with its verdict, and the headline ratios."""

import pandas as pd

from warpbook.bench.claims import judge, load_claims
from warpbook.bench.paper import PAPER_CASES
from warpbook.bench.ratios import geometric_mean, speedup
from warpbook.bench.rows import PROXY_ROW
from warpbook.bench.runs import Run
from warpbook.ops.winograd import PAPER_LAYOUTS
from warpbook.views.findings import published
from warpbook.views.section import Captioned, NotMeasured, Section

HEADLINE_ROWS = "Kernel, against the best float32 vendor path"


def times(ratio: float) -> str:
    return "–" if pd.isna(ratio) else f"{ratio:.2f}×"


def claims_table(run: Run) -> pd.DataFrame:
    findings = [(claim, judge(claim, run)) for claim in load_claims()]
    return pd.DataFrame(
        {
            "Claim": f"{claim.source}: {claim.statement}",
            "Published": published(claim),
            "Found": times(finding.value),
            "Verdict": finding.verdict,
            "Why": finding.why,
            "Figure": claim.figure,
        }
        for claim, finding in findings
    )


def headline_table(run: Run) -> pd.DataFrame:
    """Speed-ups over the vendor's best float32 path, of any library, algorithm or data format."""
    ratios = {
        f"`{name}`": speedup(run.timings, name, cases=PAPER_CASES)
        for name in ("auto", *PAPER_LAYOUTS)
    }
    ratios["`auto`, both sides in NCHW"] = speedup(
        run.timings, "auto", data_format="NCHW", baseline_format="NCHW", cases=PAPER_CASES
    )
    ratios["`auto` without `wgmma`"] = speedup(run.timings, PROXY_ROW, cases=PAPER_CASES)
    rows = [
        {
            HEADLINE_ROWS: name,
            "Geometric mean": times(geometric_mean(found)),
            "Worst shape": times(found.min()),
            "Best shape": times(found.max()),
            "Shapes won": f"{(found > 1).sum()} of {len(found)}",
        }
        for name, found in sorted(ratios.items(), key=lambda item: "auto" not in item[0])
        if not found.empty
    ]
    if not rows:
        raise NotMeasured("No shape has both a time of ours and a vendor path known to be float32.")
    return pd.DataFrame(rows)


SECTION = Section(
    order=0,
    title="What reproduces",
    text=(
        "Each verdict is computed from the run and from the tolerances in `data/claims.toml`. A "
        "claim holds if the value found lies within the tolerance of the published one. Outside "
        "it, in either direction, the claim fails if the card is one of the paper's, and otherwise "
        "only differs on this card. SparseRT's claims are judged by `no_overlap`, our generated "
        "kernel with an ordinary launch, as overlapping launches owes nothing to sparsity."
    ),
    needs=lambda run: True,
    tables={
        "claims": Captioned(claims_table, "Each published speed-up, beside the value found."),
        "headline": Captioned(
            headline_table,
            "Speed-up over the fastest cuDNN or PyTorch path of float32 accuracy, on the paper's "
            "shapes. `auto` is our tuned kernel, and the others are the paper's design.",
        ),
    },
)
