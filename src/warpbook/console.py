"""Printing that cannot fail. On Windows a pipe gets a code page, which lacks most signs."""

import codecs
import io
import sys

_LOOK_ALIKES = str.maketrans({"│": "|", "−": "-", "×": "x", "µ": "u", "…": "...", "ᵀ": "^T"})


def spare_stdout() -> None:
    """From now on, a character that would have raised is printed as a look-alike or an escape."""
    codecs.register_error("warpbook", _substitute)
    out = sys.stdout
    if isinstance(out, io.TextIOWrapper) and (out.errors == "strict" or out.encoding != "utf-8"):
        out.reconfigure(errors="warpbook")


def _substitute(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeEncodeError)
    text = error.object[error.start : error.end].translate(_LOOK_ALIKES)
    return text.encode("ascii", "backslashreplace").decode(), error.end
