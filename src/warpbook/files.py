"""Bytes to text, and files that are replaced whole or not at all."""

import io
import math
from pathlib import Path

import charset_normalizer

# The first that fits is taken. UTF-16 needs its byte-order mark, and Latin-1 fits anything.
_ENCODINGS = ["ascii", "utf_8", "utf_16", "cp1252", "latin_1"]


def decode(data: bytes) -> str:
    """The text that an editor or a spreadsheet saved, with plain line ends and no BOM."""
    readings = charset_normalizer.from_bytes(data, cp_isolation=_ENCODINGS, threshold=math.inf)
    text = min(readings, key=lambda each: min(map(_ENCODINGS.index, each.could_be_from_charset)))
    return io.StringIO(str(text), newline=None).read()


def replace_file(file: Path, content: bytes) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    partial = file.with_name(f".{file.name}.partial")
    partial.write_bytes(content)
    partial.replace(file)
