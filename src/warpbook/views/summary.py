"""Fill the marked blocks of the README and the docs from the recorded run.

    python -m warpbook.views.summary

A block lies between `<!-- generated: NAME -->` and `<!-- end -->`, each on a line of its own. NAME
is a table of one of the sections, `in_short` for the findings in words, `run` for the card and what
it reached, `effort` for what the claims take to check, or `cards` for each run's verdicts.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from math import nan
from pathlib import Path

import pandas as pd

from warpbook import paths
from warpbook.bench import claims
from warpbook.bench.runs import Run, default_run, recorded_runs
from warpbook.files import replace_file
from warpbook.views import findings, sections, style
from warpbook.views.report import joined_rows
from warpbook.views.section import NotMeasured, Section
from warpbook.views.sections import verdicts
from warpbook.views.tables import Link, Table, markdown_text

OPENING = r"^<!-- generated: (\S+) -->"
BLOCK = re.compile(rf"{OPENING}(?:(?!<!-- generated:).)*?<!-- end -->", re.DOTALL | re.MULTILINE)

# From run.json: the key, what it is called, and the size of the unit in that name.
FACTS = (
    ("sm_count", "Multiprocessors", 1),
    ("memory_bytes", "Memory of the card (GB)", 1e9),
    ("sm_clock_mhz", "Clock (MHz)", 1),
    ("power_limit_w", "Power limit (W)", 1),
    ("copy_bytes_per_s", "Copy bandwidth (TB/s)", 1e12),
    ("sgemm_flops_per_s", "cuBLAS SGEMM (TFLOP/s)", 1e12),
    ("seconds", "Time taken to measure everything (s)", 1),
    ("peak_memory_bytes", "Most GPU memory in use (GB)", 1e9),
)


def about_the_run(run: Run) -> str:
    facts = [(name, run.meta[key] / unit) for key, name, unit in FACTS if run.meta.get(key)]
    return Table(pd.DataFrame(facts, columns=["The recorded run", "Value"])).markdown()


def effort(run: Run) -> str:
    """The time and memory of each experiment that tests a claim."""
    tested = Counter((claim.experiment, claim.source) for claim in claims.load_claims())
    workspaces = run.timings.groupby("experiment")["workspace_bytes"].max()
    rows = [
        {
            "Claims": f"{count} of {source}",
            "Experiment": f"`{experiment}`",
            "Its time (s)": run.meta.get("experiment_seconds", {}).get(experiment),
            "Its largest workspace (MB)": workspaces.get(experiment, nan) / 1e6,
        }
        for (experiment, source), count in tested.items()
    ]
    return Table(pd.DataFrame(rows)).markdown()


def across_cards(runs: Sequence[Run]) -> str:
    """A column for each run: its verdicts, and its headline."""
    if len(runs) == 1:
        return f"Only one card has a recorded run of these kernels: the {runs[0].gpu}."
    columns = {}
    for run in runs:
        found = verdicts.claims_table(run).set_index("Claim")
        means = verdicts.headline_table(run).set_index(verdicts.HEADLINE_ROWS)["Geometric mean"]
        judged = (found["Found"] + ", " + found["Verdict"]).str.removeprefix("–, ")
        columns[run.name] = pd.concat([judged, means.add_suffix(", against the vendor's best")])
    table = pd.concat(columns, axis=1, sort=False).set_axis([run.gpu for run in runs], axis=1)
    origins = "\n".join(f"- Measured on {markdown_text(style.provenance(run))}." for run in runs)
    return f"{Table(table.rename_axis('Speed-up').reset_index()).markdown()}\n\n{origins}"


def in_short(run: Run) -> str:
    return "\n".join(f"- {markdown_text(finding)}" for finding in findings.in_short(run))


def section_table(section: Section, name: str, run: Run) -> str:
    """For a page in docs/. The headline comes with the algorithms that it is owed to."""
    figures = {
        figure: Link(figure, f"../figures/{figure}.svg")
        for each in sections.discover().values()
        for figure in each.figures
    }
    table = Table(joined_rows(section, name, [run]), figures).markdown()
    beside = findings.winner(run) if name == "headline" else ""
    return f"{table}\n\n{markdown_text(beside)}".strip()


def block(name: str, run: Run) -> str:
    """The Markdown for one block, and under it the card, the libraries and the date."""
    if name == "cards":
        return across_cards(recorded_runs())
    writers: dict[str, Callable[[Run], str]] = {
        table: partial(section_table, section, table)
        for section in sections.discover().values()
        for table in section.tables
    }
    writers |= {"in_short": in_short, "run": about_the_run, "effort": effort}
    if name not in writers:
        raise ValueError(f"There is no table {name!r}. There are: {', '.join(writers)}.")
    try:
        return f"{writers[name](run)}\n\nMeasured on {markdown_text(style.provenance(run))}."
    except NotMeasured:
        return "The recorded run does not have this table."


def filled(text: str, run: Run) -> str:
    if len(BLOCK.findall(text)) != len(re.findall(OPENING, text, re.MULTILINE)):
        raise ValueError("A generated block has no <!-- end -->.")
    return BLOCK.sub(
        lambda match: f"<!-- generated: {match[1]} -->\n{block(match[1], run)}\n<!-- end -->", text
    )


def outdated(checkout: Path, run: Run) -> Iterator[tuple[Path, str]]:
    """Each page whose blocks differ from the run, with the text that it should have."""
    for page in (checkout / "README.md", *sorted((checkout / "docs").glob("*.md"))):
        text = page.read_text(encoding="utf-8")
        try:
            if (wanted := filled(text, run)) != text:
                yield page, wanted
        except ValueError as error:
            raise ValueError(f"{page}: {error}") from error


def rewrite(checkout: Path, run: Run) -> None:
    for page, text in list(outdated(checkout, run)):  # a mistake on any page changes none
        replace_file(page, text.encode("utf-8"))
        print(f"Updated {page.relative_to(checkout)}")


def main() -> None:
    if paths.CHECKOUT is None:
        raise SystemExit("The docs are in a checkout of warpbook, and this is an installed copy.")
    try:
        rewrite(paths.CHECKOUT, default_run())
    except ValueError as error:
        raise SystemExit(str(error)) from None


if __name__ == "__main__":
    main()
