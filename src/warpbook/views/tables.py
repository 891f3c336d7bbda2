"""One table, written out for a notebook, a web page or a Markdown file. Text stays text."""

import numbers
import re
from collections.abc import Mapping
from typing import Any, NamedTuple

import pandas as pd
from markupsafe import Markup, escape

from warpbook.views import style

SIDES = {False: "left", True: "right"}
NUMBER = re.compile(r"[-+−]?[\d.,]+(e[-+]\d+)?[×%]?")


class Link(NamedTuple):
    text: str
    target: str


def cell(value: Any) -> str:
    if pd.isna(value):
        return "–"
    if isinstance(value, numbers.Integral) and not isinstance(value, bool):
        return f"{int(value):,}"
    if isinstance(value, numbers.Real) and not isinstance(value, bool):
        return style.number(float(value))
    return " ".join(str(value).split())


def with_code(text: str) -> Markup:
    """Text as HTML, in which only `backticks` mean anything."""
    return Markup(re.sub(r"`([^`]+)`", r"<code>\1</code>", str(escape(text))))


class Table:
    """The cells as text, headings first. As a cell's value, it shows itself in a notebook.

    `figures` has a link for each name that a column "Figure" may hold.
    """

    def __init__(self, table: pd.DataFrame, figures: Mapping[str, Link] | None = None) -> None:
        self.targets = dict(figures.values()) if figures else {}
        if figures is not None and "Figure" in table:
            texts = {name: link.text for name, link in figures.items()}
            table = table.assign(Figure=table["Figure"].map(texts))
        body = table.itertuples(index=False, name=None)
        self.rows = [[cell(value) for value in row] for row in (tuple(table.columns), *body)]
        columns = zip(*self.rows, strict=True)
        self.numeric = [any(map(NUMBER.fullmatch, column[1:])) for column in columns]

    def html(self, headed_cells: bool = False) -> Markup:
        """With `headed_cells`, each cell carries its column's heading for a style sheet to show."""

        def one(tag: str, text: str, heading: str, right: bool) -> str:
            content = with_code(text)
            if target := self._target(text, heading):
                content = Markup('<a href="{}">{}</a>').format(target, content)
            carried = f' data-heading="{escape(heading)}"' if headed_cells else ""
            return f'<{tag} style="text-align:{SIDES[right]}"{carried}>{content}</{tag}>'

        def line(tag: str, row: list[str]) -> str:
            cells = zip(row, self.rows[0], self.numeric, strict=True)
            return f"<tr>{''.join(one(tag, *each) for each in cells)}</tr>"

        head, body = line("th", self.rows[0]), "".join(line("td", row) for row in self.rows[1:])
        # The classes keep Jupyter from reading dollar signs as formulas.
        opening = '<table class="mathjax_ignore tex2jax_ignore">'
        return Markup(f"{opening}<thead>{head}</thead><tbody>{body}</tbody></table>")

    def markdown(self) -> str:
        def one(text: str, heading: str) -> str:
            target = self._target(text, heading)
            return f"[{markdown_text(text)}]({target})" if target else markdown_text(text)

        rule = ["---:" if right else "---" for right in self.numeric]
        head, *body = (list(map(one, row, self.rows[0])) for row in self.rows)
        return "\n".join(f"| {' | '.join(row)} |" for row in (head, rule, *body))

    def _target(self, text: str, heading: str) -> str | None:
        return self.targets.get(text) if heading == "Figure" else None

    def _repr_html_(self) -> str:
        return str(self.html())

    def __repr__(self) -> str:
        widths = [max(map(len, column)) for column in zip(*self.rows, strict=True)]
        return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in self.rows)


def markdown_text(text: str) -> str:
    return re.sub(r"[\\|<\[$*]", r"\\\g<0>", " ".join(text.split()))
