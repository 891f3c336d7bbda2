"""Draw the sections from some runs: into a notebook, and if asked into figures/ and report.html."""

import base64
from collections.abc import Sequence
from dataclasses import dataclass, field
from importlib import resources
from pathlib import Path

import jinja2
import pandas as pd
from IPython.display import HTML, display
from matplotlib.figure import Figure

from warpbook.bench import claims
from warpbook.bench.provenance import warnings
from warpbook.bench.runs import Run
from warpbook.bench.verification import Check
from warpbook.views import sections, style
from warpbook.views.section import NotMeasured, Section
from warpbook.views.tables import Table, with_code


def joined_table(section: Section, name: str, runs: Sequence[Run]) -> Table:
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
        return Table(table.drop(columns="Run"))
    subject = pd.factorize(table.iloc[:, 1])[0]
    return Table(table.iloc[subject.argsort(kind="stable")])


@dataclass
class Chapter:
    """What has been drawn of one section. A string in place of a figure or table says why not."""

    title: str
    text: str
    notes: list[str] = field(default_factory=list)
    figures: dict[str, bytes | str] = field(default_factory=dict)  # SVG
    tables: dict[str, Table | str] = field(default_factory=dict)


class Report:
    """Each figure is drawn once. With a folder `out`, it is also saved there as SVG and PNG."""

    def __init__(self, runs: Sequence[Run], out: str | Path | None = None) -> None:
        self.runs = runs
        self.out = Path(out) if out else None
        self.sections = sections.discover()
        self.chapters = {key: Chapter(s.title, s.text) for key, s in self.sections.items()}
        self.drawn_from: dict[str, list[Run]] = {}
        for key, section in self.sections.items():
            self.drawn_from[key] = [run for run in runs if section.needs(run)]
            self.chapters[key].notes = [
                f"The run on {name} lacks the measurements for this section."
                for run, name in zip(runs, style.run_names(runs), strict=True)
                if run not in self.drawn_from[key]
            ]

    def figure(self, name: str) -> None:
        """Show the figure of this name, from whichever section has it."""
        key = self._owner(name, "figures")
        chapter = self.chapters[key]
        try:
            if not self.drawn_from[key]:
                raise NotMeasured(" ".join(chapter.notes))
            self._keep(chapter, name, self.sections[key].figures[name](self.drawn_from[key]))
        except NotMeasured as why:
            chapter.figures[name] = f"No figure {name}. {why}"
            print(chapter.figures[name])

    def table(self, name: str) -> None:
        """Show the table of this name."""
        table = self._table(self._owner(name, "tables"), name)
        if isinstance(table, str):
            print(table)
        else:
            display(table)

    def further_sections(self) -> None:
        """Show the figures of each section that is still untouched. Tables go to report.html."""
        for key, chapter in self.chapters.items():
            if chapter.figures or chapter.tables:
                continue
            heading = f"<h3>{with_code(chapter.title)}</h3><p>{with_code(chapter.text)}</p>"
            display(HTML(heading))
            for note in chapter.notes:
                print(f"{chapter.title}: {note}")
            if self.drawn_from[key]:
                for name in self.sections[key].figures:
                    self.figure(name)

    def add(self, title: str, text: str, name: str, figure: Figure) -> None:
        """Show a figure that comes from no run, and give it a chapter at the report's end."""
        self.chapters[name] = Chapter(title, text)
        self._keep(self.chapters[name], name, figure)

    def write(self, checks: Sequence[Check] = ()) -> None:
        """Finish report.html, which holds its figures and needs no other file."""
        if self.out is None:
            return
        for key, section in self.sections.items():
            if self.drawn_from[key]:
                for name in section.figures:
                    if name not in self.chapters[key].figures:
                        self.figure(name)
                for name in section.tables:
                    self._table(key, name)
        environment = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined)
        environment.filters |= {"with_code": with_code, "base64": _base64}
        template = resources.files(__package__).joinpath("report.html.jinja")
        page = environment.from_string(template.read_text(encoding="utf-8")).render(
            runs=[(run, style.provenance(run), warnings(run)) for run in self.runs],
            chapters=self.chapters,
            checks=checks,
            sources=claims.sources(),
        )
        self.out.mkdir(parents=True, exist_ok=True)
        (self.out / "report.html").write_bytes(page.encode("utf-8", "replace"))

    def _owner(self, name: str, kind: str) -> str:
        owners = {
            known: key for key, section in self.sections.items() for known in getattr(section, kind)
        }
        if name not in owners:
            raise ValueError(f"{name!r} is not one of the {kind}: {', '.join(owners)}.")
        return owners[name]

    def _table(self, key: str, name: str) -> Table | str:
        tables = self.chapters[key].tables
        if name not in tables:
            try:
                tables[name] = joined_table(self.sections[key], name, self.runs)
            except NotMeasured as why:
                tables[name] = f"No table {name}. {why}"
        return tables[name]

    def _keep(self, chapter: Chapter, name: str, figure: Figure) -> None:
        png = style.render(figure, "png")
        small, size = style.preview(png)
        bundle = {"image/png": _base64(small), "text/plain": f"<figure {name}>"}
        display(bundle, metadata={"image/png": size}, raw=True)
        chapter.figures[name] = svg = style.render(figure, "svg") if self.out else b""
        if self.out:
            folder = self.out / "figures"
            folder.mkdir(parents=True, exist_ok=True)
            (folder / f"{name}.png").write_bytes(png)
            (folder / f"{name}.svg").write_bytes(svg)
            print(f"Drawn as figures/{name}.svg and .png")


def _base64(data: bytes) -> str:
    return base64.b64encode(data).decode("ascii")
