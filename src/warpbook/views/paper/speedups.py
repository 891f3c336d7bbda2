"""The layouts against cuDNN's two Winograd algorithms, and against each other."""

from collections.abc import Sequence

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from warpbook.bench.ratios import fastest, geometric_mean
from warpbook.bench.runs import Run
from warpbook.ops.winograd import PAPER_LAYOUTS
from warpbook.views import findings, shapes, style

FUSED = "cudnn_winograd"


def over_winograd(runs: Sequence[Run]) -> Figure:
    def draw(run: Run, fused: Axes, non_fused: Axes) -> str:
        panels = {FUSED: fused, "cudnn_winograd_nonfused": non_fused}
        if not _has_times(run, FUSED):
            _explain_the_gap(panels.pop(FUSED), run)
        said = []
        for baseline, axes in panels.items():
            found = _panel(axes, run, PAPER_LAYOUTS, baseline)
            if "sts64" in found:
                ratios = found["sts64"].values["middle"]
                span = f"{ratios.min():.2f}× to {ratios.max():.2f}×"
                said.append(f"sts64 runs at {span} the speed of {style.label(baseline)}.")
        return " ".join(said)

    has_fused = any(_has_times(run, FUSED) for run in runs)
    return style.per_run(
        "Fused and non-fused Winograd are two different baselines",
        runs,
        draw,
        columns=2,
        size=(9.6, 3.6),
        note=f"The paper's headline is {_headline()} over the fused one. {shapes.RATIO_NOTE}",
        width_ratios=(1, 1 if has_fused else 1.7),
    )


def _headline() -> str:
    return f"up to {findings.published(findings.claim_against(FUSED))}"


def _explain_the_gap(axes: Axes, run: Run) -> None:
    paragraphs = (
        f"{_why_no_baseline(run, FUSED)}.",
        f"So this run neither confirms nor refutes the paper's headline, {_headline()}.",
        "If you own one of those cards, run “warpbook reproduce” on it, and the bars appear here.",
        "Should your cuDNN refuse too, run the authors' benchmark with cuDNN 8.2, and name its CSV "
        "file after the card: “warpbook reproduce --run rtx3090.csv”.",
    )
    text = "\n\n".join(style.wrapped(paragraph, 48) for paragraph in paragraphs)
    axes.set_axis_off()
    axes.set_title("The fused baseline is missing", loc="left", weight="bold")
    axes.text(0, 0.97, text, va="top", size=8.5, transform=axes.transAxes)


def _why_no_baseline(run: Run, baseline: str) -> str:
    rows = shapes.paper_rows(run, baseline)
    reasons = "".join(f" ({note})" for note in rows["note"].unique()[:1] if note)
    return f"{style.label(baseline)}: {shapes.why_absent(rows)}{reasons}"


def over_base(runs: Sequence[Run]) -> Figure:
    def draw(run: Run, *panels: Axes) -> str:
        said = []
        for axes, baseline in zip(panels, ("base", "base_local"), strict=False):
            found = _panel(
                axes, run, [name for name in PAPER_LAYOUTS if name != baseline], baseline
            )
            means = [
                f"{name} {geometric_mean(bars.values['middle']):.2f}×"
                for name, bars in found.items()
            ]
            if means:
                said.append(f"Geometric means over {baseline}: {', '.join(means)}.")
        return " ".join(said)

    with_local = any(_has_times(run, "base_local") for run in runs)
    local_note = "base_local is base with its accumulators in local memory. " if with_local else ""
    return style.per_run(
        "What the output layout alone is worth",
        runs,
        draw,
        columns=2 if with_local else 1,
        size=(9.6, 3.4),
        note=local_note + shapes.RATIO_NOTE,
    )


def _has_times(run: Run, implementation: str) -> bool:
    return not fastest(shapes.paper_rows(run, implementation)).empty


def _panel(axes: Axes, run: Run, names: Sequence[str], baseline: str) -> dict[str, shapes.Bars]:
    """Draw each implementation's speed-up over the baseline, and return what was drawn."""
    ratios = {name: shapes.paper_ratio(run, name, baseline) for name in names}
    found = {
        name: shapes.Bars(style.label(name), style.colour(name), values)
        for name, values in ratios.items()
        if not values.empty
    }
    if not _has_times(run, baseline):
        style.not_measured(axes, _why_no_baseline(run, baseline))
    elif not found:
        style.not_measured(axes, f"This run has no layout to set against {style.label(baseline)}.")
    else:
        cases = shapes.paper_cases(run)
        shapes.grouped_bars(axes, cases, list(found.values()), origin=1)
        shapes.legend_above(axes, list(found.values()), cases, columns=2 if style.on_phone() else 4)
        axes.set_ylabel(f"speed-up (×) over\n{style.label(baseline)}")
    return found
