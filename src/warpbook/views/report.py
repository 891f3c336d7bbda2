"""Draw the sections from some runs: into a notebook, and if asked into figures/ and report.html."""

import base64
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from importlib import resources
from pathlib import Path
from typing import NamedTuple

import jinja2
import pandas as pd
from IPython.display import display
from markupsafe import Markup
from matplotlib.figure import Figure

from warpbook.bench import claims
from warpbook.bench.provenance import origin, warnings
from warpbook.bench.runs import Run
from warpbook.bench.verification import Check
from warpbook.views import findings, sections, style
from warpbook.views.section import Captioned, NotMeasured, Section
from warpbook.views.tables import Link, Table, with_code

PAPERS_OWN = ("verdicts", "paper")  # the sections that notebook 11 goes through one by one


def joined_rows(section: Section, name: str, runs: Sequence[Run]) -> pd.DataFrame:
    """A section's table. With several runs, the rows about one thing are next to each other."""
    found, why = {}, "No run has the experiment."
    for run, run_name in zip(runs, style.run_names(runs), strict=True):
        try:
            if section.needs(run):
                found[run_name] = section.tables[name](run).reset_index(drop=True)
        except NotMeasured as absent:
            why = str(absent)
    if not found:
        raise NotMeasured(why)
    table = pd.concat(found, names=["Run", None]).reset_index("Run")
    if len(runs) == 1:
        return table.drop(columns="Run")
    subject = pd.factorize(table.iloc[:, 1])[0]
    return table.iloc[subject.argsort(kind="stable")]


class Drawn(NamedTuple):
    """A figure as SVG, laid out for a desk and for a phone."""

    wide: bytes
    narrow: bytes


class Caption(NamedTuple):
    label: str  # such as "Figure 3"
    text: str


@dataclass
class Chapter:
    """What has been drawn of one section. A string in place of a figure or table says why not."""

    title: str
    text: str
    notes: list[str] = field(default_factory=list)
    figures: dict[str, Drawn | str] = field(default_factory=dict)
    tables: dict[str, Table | str] = field(default_factory=dict)


class Report:
    """With a folder `out`, each figure is also saved there as SVG and PNG.

    A figure or table has the same number in the notebook and in report.html.
    """

    def __init__(self, runs: Sequence[Run], out: str | Path | None = None) -> None:
        self.runs = runs
        self.out = Path(out) if out else None
        self.sections = sections.discover()
        self.chapters = {key: Chapter(s.title, s.text) for key, s in self.sections.items()}
        self.drawn_from: dict[str, list[Run]] = {}
        self.captions: dict[str, dict[str, Caption]] = {"Figure": {}, "Table": {}}
        for key, section in self.sections.items():
            self.drawn_from[key] = [run for run in runs if section.needs(run)]
            self.chapters[key].notes = [
                f"The run on {name} lacks the measurements for this section."
                for run, name in zip(runs, style.run_names(runs), strict=True)
                if run not in self.drawn_from[key]
            ]
            if self.drawn_from[key]:
                for kind, makers in (("Figure", section.figures), ("Table", section.tables)):
                    for name, make in makers.items():
                        text = make.caption if isinstance(make, Captioned) else section.title
                        self._number(kind, name, text)

    def figure(self, name: str) -> None:
        """Show the figure of this name, from whichever section has it."""
        self._figure(self._owner(name, "figures"), name, show=True)

    def table(self, name: str, only: str = "") -> None:
        """Show the table of this name, or `only` the rows whose first cell starts so."""
        key = self._owner(name, "tables")
        if isinstance(table := self._table(key, name), str):
            print(table)
            return
        if only:
            rows = joined_rows(self.sections[key], name, self.runs)
            subjects = rows.drop(columns="Run", errors="ignore").iloc[:, 0]
            table = Table(rows[subjects.str.startswith(only)], self._links())
        _say("{}. {}".format(*self.captions["Table"][name]))
        display(table)

    def answer(self) -> None:
        """Say in words what each run makes of the paper's claim."""
        for run in self.runs:
            _say(*findings.answer(run))

    def further_sections(self) -> None:
        """Show the figures that go beyond the paper. Their tables go to report.html."""
        for key, section in self.sections.items():
            if key in PAPERS_OWN:
                continue
            _say(section.text, *self.chapters[key].notes, heading=section.title)
            if self.drawn_from[key]:
                for name in section.figures:
                    self.figure(name)

    def add(self, title: str, text: str, name: str, figure: Figure | Callable[[], Figure]) -> None:
        """Show a figure that comes from no run, and give it a chapter at the report's end.

        Given a function that draws it, the report can also lay it out for a phone.
        """
        self.chapters[name] = Chapter(title, "")
        self._number("Figure", name, text)
        draw: Callable[[], Figure] = (lambda: figure) if isinstance(figure, Figure) else figure
        self._keep(self.chapters[name], name, draw(), draw, True)

    def write(self, checks: Sequence[Check] = ()) -> None:
        """Finish report.html, which holds its figures and needs no other file."""
        if self.out is None:
            return
        for key, section in self.sections.items():
            if self.drawn_from[key]:
                for name in section.figures:
                    if name not in self.chapters[key].figures:
                        self._figure(key, name, show=False)
                for name in section.tables:
                    self._table(key, name)
        environment = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined)
        environment.filters |= {"with_code": with_code, "base64": _base64}
        environment.globals |= {
            "origin": origin,
            "warnings": warnings,
            "provenance": style.provenance,
            "in_short": findings.in_short,
        }
        template = resources.files(__package__).joinpath("report.html.jinja")
        page = environment.from_string(template.read_text(encoding="utf-8")).render(
            runs=self.runs,
            chapters=self.chapters,
            captions=self.captions,
            added=[key for key in self.chapters if key not in self.sections],
            checks=checks,
            sources=claims.sources(),
        )
        self.out.mkdir(parents=True, exist_ok=True)
        (self.out / "report.html").write_bytes(page.encode("utf-8", "replace"))

    def _number(self, kind: str, name: str, text: str) -> None:
        captions = self.captions[kind]
        label = captions[name].label if name in captions else f"{kind} {len(captions) + 1}"
        captions[name] = Caption(label, text)

    def _links(self) -> dict[str, Link]:
        figures = self.captions["Figure"]
        return {name: Link(caption.label, f"#figure-{name}") for name, caption in figures.items()}

    def _owner(self, name: str, kind: str) -> str:
        owners = {
            known: key for key, section in self.sections.items() for known in getattr(section, kind)
        }
        if name not in owners:
            raise ValueError(f"{name!r} is not one of the {kind}: {', '.join(owners)}.")
        return owners[name]

    def _figure(self, key: str, name: str, show: bool) -> None:
        chapter = self.chapters[key]
        draw = partial(self.sections[key].figures[name], self.drawn_from[key])
        try:
            if not self.drawn_from[key]:
                raise NotMeasured(" ".join(chapter.notes))
            self._keep(chapter, name, draw(), draw, show)
        except NotMeasured as why:
            chapter.figures[name] = str(why)
            print(f"No figure {name}. {why}")

    def _table(self, key: str, name: str) -> Table | str:
        tables = self.chapters[key].tables
        if name not in tables:
            try:
                rows = joined_rows(self.sections[key], name, self.runs)
                tables[name] = Table(rows, self._links())
            except NotMeasured as why:
                tables[name] = f"No table {name}. {why}"
        return tables[name]

    def _keep(
        self, chapter: Chapter, name: str, figure: Figure, draw: Callable[[], Figure], show: bool
    ) -> None:
        png = style.render(figure, "png")
        if show:
            small, size = style.preview(png)
            bundle = {"image/png": _base64(small), "text/plain": f"<figure {name}>"}
            display(bundle, metadata={"image/png": size}, raw=True)
            _say("{}. {}".format(*self.captions["Figure"][name]), anchor=f"figure-{name}")
        if self.out:
            svg = style.render(figure, "svg")
            with style.for_phones():
                chapter.figures[name] = Drawn(svg, style.render(draw(), "svg"))
            folder = self.out / "figures"
            folder.mkdir(parents=True, exist_ok=True)
            (folder / f"{name}.png").write_bytes(png)
            (folder / f"{name}.svg").write_bytes(svg)
            print(f"Drawn as figures/{name}.svg and .png")


def _say(*paragraphs: str, heading: str = "", anchor: str = "") -> None:
    """Show text in a notebook, where it wraps as prose does."""
    parts = [Markup("<h3>{}</h3>").format(with_code(heading))] if heading else []
    parts += [Markup("<p>{}</p>").format(with_code(text)) for text in paragraphs]
    name = Markup(' id="{}"').format(anchor) if anchor else ""
    html = f'<div class="mathjax_ignore tex2jax_ignore"{name}>{"".join(parts)}</div>'
    display({"text/html": html, "text/plain": "\n".join(paragraphs)}, raw=True)


def _base64(data: bytes) -> str:
    return base64.b64encode(data).decode("ascii")
