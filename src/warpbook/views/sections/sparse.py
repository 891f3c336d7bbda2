"""Generated sparse 1×1 convolution: MobileNet's layers in turn and alone, and the break-even."""

from collections.abc import Mapping, Sequence
from functools import partial
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from warpbook.bench import claims, mobilenet
from warpbook.bench.ratios import fastest, geometric_mean, select, speedup, times, versus
from warpbook.bench.runs import Run
from warpbook.views import shapes, style
from warpbook.views.ladder import SPREAD_NOTE, WHISKERS, ladder, time_whiskers
from warpbook.views.section import Captioned, NotMeasured, Section, has_experiment

RIVALS = {
    "cublas": "dense cuBLAS",
    "cusparse": "cuSPARSE's best algorithm",
    "cusparse_default": "cuSPARSE's default",
}
NOTE = "The weights are seeded random numbers in the shapes of MobileNet v1's layers."
ALONE_NOTE = "Each layer is replayed alone, and so finds its code in the caches."


def _rows(run: Run, **wanted: str | Sequence[str]) -> pd.DataFrame:
    return select(run.timings, experiment="sparse", **wanted)


def _layer_cases(zeros: int = mobilenet.ZEROS) -> list[str]:
    return [mobilenet.case_name(number, zeros) for number in range(len(mobilenet.LAYERS))]


def _describe(number: int) -> str:
    k, c, side = mobilenet.LAYERS[number]
    return f"layer {number}: K={k}, C={c}, {side}×{side}"


def against_sparsity(run: Run, implementation: str) -> pd.DataFrame:
    """The speed-up over dense cuBLAS and its spread, by per cent of zeros."""
    cases = {mobilenet.case_name(mobilenet.SWEEP_LAYER, z): z for z in range(100)}
    dense, sparse = (
        fastest(_rows(run, implementation=name, case=[*cases]))
        for name in ("cublas", implementation)
    )
    return versus(sparse, dense).rename(index=cases).sort_index()


def break_even(ratios: pd.Series) -> str:
    """From where on the ratios stay above 1, by interpolation between the two nearest points."""
    losses = np.flatnonzero(ratios <= 1)
    if not len(losses):
        return f"is ahead even at {ratios.index[0]}% zeros, the fewest measured"
    if losses[-1] == len(ratios) - 1:
        return f"has not broken even at {ratios.index[-1]}% zeros"
    around = ratios.iloc[losses[-1] : losses[-1] + 2]
    return f"breaks even near {np.interp(0, np.log(around), around.index):.0f}% zeros"


def _draw_in_turn(run: Run, *panels: Axes) -> None:
    for axes, batch in zip(panels, mobilenet.IN_TURN_BATCHES, strict=True):
        ladder(axes, _rows(run, case=mobilenet.in_turn_case(batch)))
        axes.set_title(f"batch of {batch}, {mobilenet.ZEROS}% zeros")


def _draw_ladders(run: Run, *panels: Axes) -> None:
    for axes, number in zip(panels, mobilenet.LADDER_LAYERS, strict=True):
        ladder(axes, _rows(run, case=mobilenet.case_name(number)))
        axes.set_title(_describe(number))


def _draw_layers(run: Run, axes: Axes) -> str:
    cases, findings = _layer_cases(), []
    for offset, name in zip((-0.27, 0, 0.27), ("auto", "cusparse", "cublas"), strict=True):
        rows = fastest(_rows(run, implementation=name, case=cases))
        if rows.empty:
            continue
        places, middle = [cases.index(case) + offset for case in rows.index], rows["median_us"]
        spread = time_whiskers(rows)
        looks: dict[str, Any] = {"color": style.colour(name), "label": RIVALS.get(name, name)}
        axes.bar(places, middle, 0.27, yerr=spread, error_kw=WHISKERS | {"capsize": 0}, **looks)
        ratios = speedup(run.timings, "auto", name, "sparse", cases=cases)
        if name in RIVALS and len(ratios):
            findings.append(f"{geometric_mean(ratios):.2f}× {RIVALS[name]}")
    if not axes.has_data():
        style.not_measured(axes, "This run has none of MobileNet's layers.")
        return ""
    axes.set_xticks(range(len(cases)))
    axes.set(xlabel=f"layer, at {mobilenet.ZEROS}% zeros", ylabel="time (µs), shorter is faster")
    axes.margins(x=0.02)
    axes.grid(axis="y")
    style.legend_above(axes, columns=2)
    return f"In the geometric mean auto is {' and '.join(findings)}." if findings else ""


def _draw_sweep(run: Run, axes: Axes) -> str:
    names = ("auto", "no_overlap", "csr", "cusparse")
    lines = {name: against_sparsity(run, name) for name in names}
    if len(lines["auto"]) < 2:
        style.not_measured(axes, "This run did not vary the share of zeros.")
        return ""
    for name, line in lines.items():
        if not line.empty:
            looks: dict[str, Any] = {
                "color": style.colour(name),
                "label": style.label(name),
                "markersize": 4,
            }
            spread = shapes.whiskers(line)
            axes.errorbar(line.index, line["middle"], spread, fmt="o-", **looks, **WHISKERS)
    axes.axhline(1, color=style.INK, linewidth=0.8)
    axes.set(xlabel=f"zeros (%) in {_describe(mobilenet.SWEEP_LAYER)}", ylim=(0, None))
    axes.set_ylabel("speed-up (×) over dense cuBLAS")
    axes.grid(axis="y")
    style.legend_above(axes, columns=2)
    finding = f"Against dense, auto {break_even(lines['auto']['middle'])}."
    if len(plain := lines["no_overlap"]["middle"]) > 1:
        finding += f" Without its overlapped launches, it {break_even(plain)}."
    return finding


def _draw_claim(run: Run, claim: claims.Claim, axes: Axes) -> str:
    zeros = int(claim.cases.rpartition("_z")[2])
    cases = _layer_cases(zeros)
    ours, dense = (
        fastest(_rows(run, implementation=name, case=cases))
        for name in (claim.implementation, claim.baseline)
    )
    if (ratios := versus(ours, dense)).empty:
        style.not_measured(axes, f"This run has no layer at {zeros}% zeros.")
        return ""
    found, published = claims.judge(claim, run), claim.published[claims.ANY]
    places, shade = [cases.index(case) for case in ratios.index], style.colour(claim.implementation)
    spread = shapes.whiskers(ratios)
    axes.bar(places, ratios["middle"], 0.7, color=shade, yerr=spread, error_kw=WHISKERS)
    axes.axhspan(*claims.band(claim, run.gpu), color=style.RULE, zorder=0, label="tolerance")
    axes.axhline(published, color=style.INK, linestyle="--", label=f"published, {published:g}×")
    axes.axhline(found.value, color=style.BLUE, label=f"found, {found.value:.2f}×")
    axes.set_xticks(range(len(cases)))
    axes.set(xlabel=f"layer, at {zeros}% zeros", ylabel="speed-up (×) over dense cuBLAS")
    style.legend_above(axes, columns=3)
    return f"At {zeros}% zeros the claim {found.verdict} ({found.why})."


def claims_figure(runs: Sequence[Run]) -> Figure:
    tested = [claim for claim in claims.load_claims() if claim.figure == "sparse_claims"]

    def draw(run: Run, *panels: Axes) -> str:
        return " ".join(map(partial(_draw_claim, run), tested, panels)).strip()

    title = "SparseRT's published speed-ups, beside ours with no overlap of launches"
    note = (
        f"Bars are no_overlap, and lines geometric means. {NOTE} {ALONE_NOTE} {shapes.RATIO_NOTE}"
    )
    return style.per_run(title, runs, draw, len(tested), (9, 3.3), note, sharey=True)


def in_turn_figure(runs: Sequence[Run]) -> Figure:
    title = "What generated code gains on all the layers in turn, as a network runs them"
    note = f"{NOTE} {SPREAD_NOTE}"
    return style.per_run(title, runs, _draw_in_turn, columns=2, size=(9, 2.2), note=note)


def ladder_figure(runs: Sequence[Run]) -> Figure:
    title = "From reading the matrix as data to writing it into the code"
    note = f"{NOTE} {ALONE_NOTE} {SPREAD_NOTE}"
    return style.per_run(title, runs, _draw_ladders, columns=2, size=(9, 2.8), note=note)


def layers_figure(runs: Sequence[Run]) -> Figure:
    def draw(run: Run, layers: Axes, sweep: Axes) -> str:
        return f"{_draw_layers(run, layers)} {_draw_sweep(run, sweep)}".strip()

    title = "What generated code gains on each layer alone, and how many zeros it takes"
    note = f"{NOTE} {ALONE_NOTE} {SPREAD_NOTE}"
    return style.per_run(title, runs, draw, 2, (9, 3.8), note, width_ratios=(3, 2))


def _comparison(run: Run, cases: Sequence[str], ours: Sequence[str]) -> pd.DataFrame:
    """By case: our times, the vendor's, and what `auto` gains over each library."""
    table = pd.DataFrame(index=pd.Index(cases))
    for name in (*ours, "cublas", "cusparse"):
        table[f"{style.label(name)} (µs)"] = times(run.timings, name, "sparse")
    for name in ("cublas", "cusparse"):
        table[f"Over {style.label(name)} (×)"] = speedup(run.timings, "auto", name, "sparse")
    return table


def in_turn_table(run: Run) -> pd.DataFrame:
    """The headline: all the layers, one after another, at each batch size."""
    batches = mobilenet.IN_TURN_BATCHES
    table = _comparison(run, [*map(mobilenet.in_turn_case, batches)], ("auto", "no_overlap"))
    table = table.astype(object).where(table.notna(), "not measured")
    table.insert(0, "All layers in turn", [f"batch of {batch}" for batch in batches])
    return table


def layers_table(run: Run) -> pd.DataFrame:
    table = _comparison(run, _layer_cases(), ("auto",))
    table.insert(0, "Layer", [_describe(number) for number in range(len(table))])
    return table.assign(Timed="replayed alone")


def alone_table(run: Run) -> pd.DataFrame:
    return _means(run, _alone_groups())


def summary_table(run: Run) -> pd.DataFrame:
    """The layers in turn, and under them the means of the layers alone."""
    in_turn = {
        f"All layers in turn, {mobilenet.ZEROS}% zeros, batch of {n}": [mobilenet.in_turn_case(n)]
        for n in mobilenet.IN_TURN_BATCHES
    }
    return _means(run, in_turn | _alone_groups())


def _alone_groups() -> dict[str, list[str]]:
    return {f"Each layer alone, {zeros}% zeros": _layer_cases(zeros) for zeros in (90, 95)}


def _means(run: Run, groups: Mapping[str, Sequence[str]]) -> pd.DataFrame:
    records = []
    for (group, cases), (name, title) in product(groups.items(), RIVALS.items()):
        ratios, plain = (
            speedup(run.timings, ours, name, "sparse", cases=cases)
            for ours in ("auto", "no_overlap")
        )
        if len(ratios):
            means = geometric_mean(ratios), ratios.min(), geometric_mean(plain)
            records.append((group, title, len(ratios), *means))
    if not records:
        raise NotMeasured("No layer has both our time and a vendor's.")
    columns = [
        "Timed",
        "auto against",
        "Cases",
        "Geometric mean (×)",
        "Worst (×)",
        "With no overlap (×)",
    ]
    return pd.DataFrame(records, columns=columns)


SECTION = Section(
    order=80,
    title="Generated sparse 1×1 convolution",
    text=(
        "The result that counts is the time of all the layers in turn, as a network runs them. A "
        "layer that is replayed alone finds its code in the instruction caches, which flatters it. "
        "`csr` reads the pruned matrix as data, as cuSPARSE does. The generated kernels have it "
        "written into their instructions: `one_group` with the blocking of SparseRT's reference "
        "case, and `no_overlap` with ours. `auto` is that kernel, launched while the one before "
        "it finishes, on cards that can. cuBLAS multiplies by every zero. cuSPARSE is given its "
        "matrix preprocessed, and the best of its CSR algorithms on each layer."
    ),
    needs=has_experiment("sparse"),
    figures={
        "sparse_in_turn": Captioned(
            in_turn_figure, "The time of all MobileNet's 1×1 layers in turn, at each batch size."
        ),
        "sparse_ladder": Captioned(
            ladder_figure,
            "The time of each sparse kernel and library on two layers, each replayed alone.",
        ),
        "sparse": Captioned(
            layers_figure,
            "The time of each layer replayed alone, and one layer's speed-up against its share of"
            " zeros.",
        ),
        "sparse_claims": Captioned(
            claims_figure,
            "Speed-up of `no_overlap` over dense cuBLAS on each layer, at the two shares of zeros"
            " for which SparseRT gives a mean.",
        ),
    },
    tables={
        "sparse_headline": Captioned(
            in_turn_table, "All the layers in turn, and what `auto` gains over each library."
        ),
        "sparse_summary": Captioned(
            alone_table,
            "Mean speed-ups of the layers replayed alone, with and without overlapped launches.",
        ),
        "sparse_layers": Captioned(layers_table, "Each layer replayed alone, at a batch of one."),
    },
)
