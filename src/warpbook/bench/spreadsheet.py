"""Read a CSV file, as we wrote it or as a spreadsheet saved it again."""

import csv
import io
import re
from collections.abc import Collection
from pathlib import Path

import pandas as pd

from warpbook.files import decode

MAX_FILE_BYTES = 20_000_000
DELIMITERS = ",;\t|"
NO_VALUE = {"", "-", "–", "—", "nan", "na", "n/a", "#n/a", "null", "none"}


class RunError(ValueError):
    """A stored run cannot be read. The message names the file and the cause."""


def refuse_too_large(path: Path) -> None:
    if (size := path.stat().st_size) > MAX_FILE_BYTES:
        raise RunError(f"{path}: {size:,} bytes is past the limit of {MAX_FILE_BYTES:,}.")


def read_text(path: Path) -> str:
    """The text of a file in any of the encodings that spreadsheets and editors save."""
    if not path.is_file():
        raise RunError(f"{path}: there is no such file.")
    refuse_too_large(path)
    if "\0" in (text := decode(path.read_bytes())):
        raise RunError(f"{path}: this is not a text file. From a spreadsheet, save it as CSV.")
    return text


def read_cells(
    path: Path, required: Collection[str] = (), likely: Collection[str] = ()
) -> tuple[pd.DataFrame, str]:
    """A file's cells as text, indexed by line number, and the delimiter between them.

    The header is the first line with the most `required` or `likely` columns, or with the most
    words if none are given. That finds the delimiter, and skips any title.
    """
    text = read_text(path)
    candidates = []
    for delimiter in DELIMITERS:
        lines = _split(text, delimiter)
        for position, (_, cells) in enumerate(lines[:20]):
            names = {_column_name(cell) for cell in cells} - {""}
            words = sum(not decimal_marks(cell) for cell in cells)
            known = len(names & {*required, *likely}) if required or likely else words
            # In a list of one column, such as "Family, Given", a comma need not be a delimiter.
            fits = len(cells) > 1 or all(len(below) == 1 for _, below in lines[position:])
            score = (known, fits)
            candidates.append((score, names, lines[position:], delimiter))
    if not candidates:
        raise RunError(f"{path}: the file is empty, or its quotation marks do not pair up.")
    _, names, lines, delimiter = max(candidates, key=lambda candidate: candidate[0])
    if absent := [name for name in required if name not in names]:
        raise RunError(f"{path}: the header has no column {', '.join(absent)}.")
    return _under_header(path, lines), delimiter


def _split(text: str, delimiter: str) -> list[tuple[int, list[str]]]:
    """The lines that hold anything, each as its number and its cells."""
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
    try:
        lines = [(reader.line_num, [cell.strip() for cell in cells]) for cells in reader]
    except csv.Error:
        return []
    return [(number, cells) for number, cells in lines if any(cells)]


def _column_name(cell: str) -> str:
    return re.sub(r"[\s-]+", "_", cell.lower())


def _under_header(path: Path, lines: list[tuple[int, list[str]]]) -> pd.DataFrame:
    (_, header), *body = lines
    names = [_column_name(cell) for cell in header]
    if twice := {name for name in names if name and names.count(name) > 1}:
        raise RunError(f"{path}: the column {min(twice)} is there twice. Remove or rename one.")
    records = {}
    for number, cells in body:
        if any(cells[len(names) :]):
            raise RunError(
                f"{path}, line {number}: {len(cells)} cells under {len(names)} columns. "
                "A cell that holds the delimiter, such as a decimal comma, needs quotation marks."
            )
        if cells != header:  # two files pasted together repeat it
            records[number] = (cells + [""] * len(names))[: len(names)]
    table = pd.DataFrame(list(records.values()), index=list(records), columns=names, dtype=str)
    return table[[name for name in names if name]]


def parse_number(cell: str, decimal_mark: str) -> float | None:
    """The cell's value (NaN if it is blank), or None if it is no number with this decimal mark."""
    if cell.lower() in NO_VALUE:
        return float("nan")
    if cell.lower() == "inf":
        return float("inf")
    separator = "[" + ("," if decimal_mark == "." else ".") + r"\s'’]"
    whole = rf"\d*|[1-9]\d{{0,2}}(?:{separator}\d{{3}})+"
    pattern = rf"([+-]?)({whole})(?:[{decimal_mark}](\d*))?([eE][+-]?\d+)?"
    match = re.fullmatch(pattern, cell.replace("−", "-"))
    if not match or not (match[2] or match[3]):
        return None
    return float(f"{match[1]}{re.sub(separator, '', match[2])}.{match[3] or ''}{match[4] or ''}")


def decimal_marks(cell: str) -> set[str]:
    """The marks with which this cell is a number: one for 1,23 but both for 1,234 and for 12."""
    return {mark for mark in ".," if parse_number(cell, mark) is not None}


def with_numbers(
    path: Path, cells: pd.DataFrame, columns: Collection[str], delimiter: str
) -> pd.DataFrame:
    """The table with these columns as floats.

    A cell such as 1,234 is read with the mark that other cells need: those of its own column if
    any does, or else those of the file. Failing that, commas between cells imply decimal points.
    """
    marks = {name: [decimal_marks(cell) for cell in cells[name]] for name in columns}
    needed = {name: {min(each) for each in marks[name] if len(each) == 1} for name in columns}
    in_file = set().union(*needed.values())
    table = cells.copy()
    for name in columns:
        numbers = []
        for (line, cell), possible in zip(cells[name].items(), marks[name], strict=True):
            place = f"{path}, line {line}: {name} is {cell!r}"
            if not possible:
                raise RunError(f"{place}, which is not a number.")
            if len(possible) == 2 and re.search("[.,]", cell):
                implied = {"."} if delimiter == "," and "," not in cell else set()
                possible = needed[name] or in_file or implied
                if len(possible) != 1:
                    raise RunError(
                        f"{place}, and the file does not show whether that is a decimal mark or a "
                        "thousands separator. Save it with two decimals and no separators."
                    )
            numbers.append(parse_number(cell, min(possible)))
        table[name] = pd.Series(numbers, index=cells.index, dtype=float)
    return table


def read_table(path: Path) -> pd.DataFrame:
    """A table whose columns are not known beforehand: those that hold only numbers are numeric."""
    cells, delimiter = read_cells(path)
    numeric = [
        name for name in cells.columns if any(cells[name]) and all(map(decimal_marks, cells[name]))
    ]
    table = with_numbers(path, cells, numeric, delimiter).reset_index(drop=True)
    whole = [name for name in numeric if (table[name] % 1 == 0).all()]
    return table.astype(dict.fromkeys(whole, "int64"))
