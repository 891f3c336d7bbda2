"""Fill the marked blocks of the README and the docs from the recorded run.

    python -m warpbook.views.summary

A block lies between `<!-- generated: NAME -->` and `<!-- end -->`, each on a line of its own. NAME
is a table of one of the sections, `run` for the card and what it reached, or `effort` for what each
claim takes to check.
"""

import re
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import pandas as pd

from warpbook import paths
from warpbook.bench import claims
from warpbook.bench.runs import Run, default_run
from warpbook.files import replace_file
from warpbook.views import sections, style
from warpbook.views.report import joined_table
from warpbook.views.section import NotMeasured, Section
from warpbook.views.tables import Table, markdown_text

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
    """For each claim: the figure, the command, and the time and memory of its experiment."""
    rows = []
    for claim in claims.load_claims():
        workspaces = run.timings.loc[
            run.timings["experiment"] == claim.experiment, "workspace_bytes"
        ]
        rows.append(
            {
                "Claim": claim.statement,
                "Command": "`warpbook reproduce`",
                "Figure": f"`figures/{claim.figure}.svg`",
                "Experiment": f"`{claim.experiment}`",
                "Its time (s)": run.meta.get("experiment_seconds", {}).get(claim.experiment),
                "Its largest workspace (MB)": workspaces.max() / 1e6,
            }
        )
    return Table(pd.DataFrame(rows)).markdown()


def section_table(section: Section, name: str, run: Run) -> str:
    return joined_table(section, name, [run]).markdown()


def block(name: str, run: Run) -> str:
    """The Markdown for one block, and under it the card, the libraries and the date."""
    writers: dict[str, Callable[[Run], str]] = {
        table: partial(section_table, section, table)
        for section in sections.discover().values()
        for table in section.tables
    }
    writers |= {"run": about_the_run, "effort": effort}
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
